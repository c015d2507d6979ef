"""Saves a solve's values as it goes, in one file that any number of ranks can resume from.

The file is a line of JSON, and then a little-endian double for each state.
"""

import json
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from mdpkit.distributed.block import Block
from mdpkit.distributed.checksums import checksum
from mdpkit.errors import ModelError
from mdpkit.formats.archive import refusing_damage
from mdpkit.formats.files import FilePath, check_version, naming, replacing
from mdpkit.kernels.table import Array
from mdpkit.planning.criteria import Criterion

NAME, VERSION = "values.checkpoint", 1
DRAFTS = f".{'[0-9a-f]' * 12}.checkpoint"  # which a killed job leaves behind
MAX_HEADER = 4096
STORED = np.dtype("<f8")
PAUSE = 20  # between saves, in units of the time that the last one took


class Saved(NamedTuple):
    values: Array
    iterations: int = 0
    bound: float = 0.0  # over a finite horizon, the error of the values so far


class Checkpoint:
    def __init__(self, folder: FilePath, block: Block, criterion: Criterion) -> None:
        self.path, self.block, self.team = Path(folder) / NAME, block, block.halo.team
        self.model = {
            "number of states": block.source.n_states,
            "set of transitions and rewards": block.fingerprint,
            "objective": "minimize" if block.mdp.minimize else "maximize",
            "discount": float(criterion.discount),
            "horizon": criterion.horizon,
        }
        self._due = monotonic()

    def load(self) -> Saved | None:
        """This block's part of what was saved, if anything was."""
        if not self.team.all_gather(self.team.rank == 0 and self.path.exists())[0]:
            return None
        with naming(self.path), self.path.open("rb") as file:
            with refusing_damage():
                header = self._accepted(json.loads(file.readline(MAX_HEADER)))
                file.seek(file.tell() + STORED.itemsize * self.block.halo.first)
                values = np.fromfile(file, STORED, self.block.halo.own)
                saved = Saved(values.astype(float, copy=False), int(header["iterations"]), float(header["bound"]))
            if self._checksums(saved) != header.get("checksums"):
                raise ModelError("The file is damaged: it does not match its checksum. Delete it to start afresh.")
        return saved

    def offer(self, saved: Saved) -> None:
        """Save, unless that would take more than a small share of the time."""
        if self.team.all_gather(monotonic() >= self._due)[0]:
            self.save(saved)

    def save(self, saved: Saved) -> None:
        began = monotonic()
        figures = {"iterations": saved.iterations, "bound": saved.bound, "checksums": self._checksums(saved)}
        header = json.dumps({"mdpkit_checkpoint": VERSION, "model": self.model, **figures}) + "\n"
        blocks = self.team.collected(np.ascontiguousarray(saved.values, STORED))
        if self.team.rank == 0:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            for draft in self.path.parent.glob(DRAFTS):
                draft.unlink()
            with replacing(self.path) as draft, draft.open("wb") as file:
                file.write(header.encode())
                file.writelines(blocks)
        self._due = monotonic() + PAUSE * (monotonic() - began)

    def _accepted(self, header: dict[str, Any]) -> dict[str, Any]:
        check_version(header["mdpkit_checkpoint"], VERSION)
        for name, value in self.model.items():
            if header["model"][name] != value:
                raise ModelError(
                    f"The checkpoint is of a different model: the {name} is not the same. Use another folder, or delete"
                    " this file."
                )
        return header

    def _checksums(self, saved: Saved) -> list[int]:
        figures = () if self.team.rank else (saved.iterations, saved.bound)
        return [checksum(self.team, np.asarray(numbers, STORED)) for numbers in (saved.values, figures)]
