"""The format for large models: flat arrays, which can be read a block of states at a time."""

import json
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.archive import Archive, refusing_damage
from mdpkit.formats.files import FilePath
from mdpkit.formats.numerals import format_number, parse_number
from mdpkit.formats.stored_labels import restored, stored
from mdpkit.kernels.table import INDEX, Array, Table, frozen
from mdpkit.models.builders.packing import Parts, by_name, compact
from mdpkit.models.checks import MAX_ENTRIES, Numbers, check_discount
from mdpkit.models.grids.layout import Layout
from mdpkit.models.grids.maps import CellLabels
from mdpkit.models.labels import Label, Labels
from mdpkit.models.mdp import MDP
from mdpkit.models.measures import Objective

VERSION = 2  # adds measures; a model without them is written as version 1


def write_npz(mdp: MDP, path: Path) -> None:
    parts = mdp.as_given()
    numbers = mdp.numbers(exact=parts.numbers.table.exact)
    table, payoffs = numbers.negated() if mdp.minimize else numbers
    given = table._asdict() | {"outcome_rewards": payoffs, "action_codes": parts.action_codes}
    paid = parts.numbers.table.rewards if payoffs is None else parts.numbers.payoffs
    given |= {f"measure_{number}": np.asarray(paid)[name] for number, name in enumerate(mdp.measures)}
    arrays: dict[str, Any] = {name: array for name, array in given.items() if array is not None}
    start = {mdp.states.index(state): weight for state, weight in (mdp.start or {}).items()}
    header: dict[str, Any] = {
        "discount": None if mdp.discount is None else format_number(mdp.discount),
        "minimize": mdp.minimize,
        "time_limit": mdp.time_limit,
        "start": [[state, format_number(weight)] for state, weight in start.items()],
        "axes": mdp.axes,
        "notes": parts.notes,
        "actions": [stored(action) for action in mdp.action_labels],
        "fractions": {name: _beyond_floats(array) for name, array in arrays.items() if array.dtype.hasobject},
    }
    if mdp.measures:
        header["measures"] = list(mdp.measures)
        header["objective"] = mdp.objective and {name: format_number(w) for name, w in mdp.objective.weights.items()}
    arrays = {name: array.astype(float) if array.dtype.hasobject else array for name, array in arrays.items()}
    if mdp.labels:
        header["sets"] = list(mdp.labels)
        arrays |= {f"set_{number}": marks.view(np.uint8) for number, marks in enumerate(mdp.labels.values())}
    if layout := mdp.layout:
        arrays["walls"] = layout.walls.ravel().astype(np.uint8)
        header["layout"] = {
            "shape": layout.shape,
            "moves": [[stored(action), step] for action, step in layout.moves.items()],
            "names": list(layout.names.items()),
            "labels": isinstance(mdp.states, CellLabels),
        }
    if not isinstance(mdp.states, CellLabels) and mdp.states.items != range(len(mdp.states)):
        arrays["labels"] = _bytes("".join([json.dumps(stored(state)) + "\n" for state in mdp.states]))
        arrays["label_starts"] = np.flatnonzero(np.concatenate([[True], arrays["labels"] == ord("\n")]))
    header["arrays"] = list(arrays)  # so that the reader notices if an optional array is lost
    with path.open("wb") as file:
        np.savez(
            file, mdpkit_version=np.array(VERSION if mdp.measures else 1), header=_bytes(json.dumps(header)), **arrays
        )


def _bytes(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


def _beyond_floats(exact: Array) -> dict[str, list[int]]:
    """The fractions that a float cannot stand for, and where each one occurs."""
    positions: dict[Any, list[int]] = {}
    for position, number in enumerate(exact.tolist()):
        positions.setdefault(number, []).append(position)
    return {str(number): where for number, where in positions.items() if not isinstance(compact(number), float)}


class ModelFile:
    """A model in an .npz file. Opening it reads only its header."""

    def __init__(self, path: FilePath) -> None:
        self._archive = archive = Archive(path)
        if "mdpkit_policy_version" in archive:
            raise ModelError("This is a policy, not a model. `mk.load_policy` and `mdpkit act` read it.")
        if "mdpkit_version" not in archive:
            raise ModelError("This .npz was not written by `mk.save`. Pass your own arrays to `MDP.from_arrays`.")
        archive.check_version("mdpkit_version", VERSION)
        self.n_states = archive.length("offsets") - 1
        self.n_transitions = archive.length("successors")
        with refusing_damage():
            self._header = header = json.loads(archive.read("header", "u").tobytes())
            for name in header["arrays"]:
                archive.length(name)
            self.discount = check_discount(header["discount"] and parse_number(header["discount"]))
            self.measures = [str(name) for name in header.get("measures", ())]
            weights = {name: parse_number(text) for name, text in dict(header.get("objective") or {}).items()}
            minimize = bool(header["minimize"])
            self.minimize = Objective(weights, minimize) if weights else minimize and not self.measures
            self.sets = [str(name) for name in header.get("sets", ())]
            self.axes, self.notes = (tuple(map(str, header.get(key, ()))) for key in ("axes", "notes"))
            self.time_limit = header["time_limit"] and int(header["time_limit"])
            self.actions = Labels.of(map(restored, header["actions"]), "action")
            self.start = {range(self.n_states).index(state): parse_number(p) for state, p in header["start"]} or None

    def model(self) -> MDP:
        """The whole model, checked."""
        sets = {name: self._indices(f"set_{at}", 0, self.n_states, 2) > 0 for at, name in enumerate(self.sets)}
        parts = self.block(0, self.n_states)._replace(labels={name: frozen(marks) for name, marks in sets.items()})
        start = self.start and {parts.states[s]: p for s, p in self.start.items()}
        return MDP(parts, self.discount, start, self.minimize, self.layout, self.time_limit).with_axes(*self.axes)

    def _paying(
        self, moves: tuple[Array, Array, Array, Array], rows: tuple[int, int], entries: tuple[int, int]
    ) -> Numbers:
        """Some moves with their rewards, which are records if the model has measures."""
        by_outcome = "outcome_rewards" in self._archive
        if not self.measures:
            payoffs = frozen(self._numbers("outcome_rewards", *entries)) if by_outcome else None
            return Numbers(Table.of(*moves, self._numbers("rewards", *rows)), payoffs)
        span = entries if by_outcome else rows
        paid = by_name({name: self._numbers(f"measure_{at}", *span) for at, name in enumerate(self.measures)})
        if by_outcome:
            return Numbers(Table.of(*moves, np.zeros(rows[1] - rows[0], paid.dtype)), paid)
        return Numbers(Table.of(*moves, paid))

    def cuts(self, blocks: int) -> list[int]:
        """The states at which to cut the model into blocks with equal numbers of transitions, from 0 to `n_states`."""

        def transitions_before(state: int) -> int:
            row = self._archive.read("offsets", "iu", state, state + 1).item()
            return int(self._archive.read("starts", "iu", row, row + 1).item())

        shares = (self.n_transitions * block // blocks for block in range(1, blocks))
        return [
            0,
            *(bisect_left(range(self.n_states), share, key=transitions_before) for share in shares),
            self.n_states,
        ]

    def block(self, first: int, last: int) -> Parts:
        """The states `first:last`, unchecked. Their successors are positions in the whole model."""
        offsets, rows = self._runs("offsets", first, last, self._archive.length("starts") - 1)
        starts, entries = self._runs("starts", *rows, self.n_transitions)
        successors = self._indices("successors", *entries, self.n_states)
        numbers = self._paying((offsets, starts, successors, self._numbers("probabilities", *entries)), rows, entries)
        codes = self._indices("action_codes", *rows, len(self.actions)) if "action_codes" in self._archive else None
        if np.diff(offsets).max(initial=0) > len(self.actions):
            raise ModelError("The file is damaged: a state has more actions than the model.")
        return Parts(self.labels(first, last), self.actions, codes, numbers, notes=self.notes)

    def labels(self, first: int, last: int) -> Labels:
        """The labels of the states `first:last`."""
        states: Sequence[Label] = range(first, last)
        if "labels" in self._archive:
            ends = (self._archive.read("label_starts", "iu", state, state + 1).item() for state in (first, last))
            lines = self._archive.read("labels", "u", *ends).tobytes()
            with refusing_damage():
                states = [restored(label) for label in json.loads(b"[%s]" % lines[:-1].replace(b"\n", b","))]
        elif self.layout and self._header["layout"].get("labels"):
            states = CellLabels(self.layout, with_end=self.layout.states.max() + 1 < self.n_states)
            states = states if last - first == len(states) else states[first:last]
        if len(states) != last - first:
            raise ModelError("The file is damaged: its labels do not match its states.")
        return Labels.of(states)

    @cached_property
    def layout(self) -> Layout | None:
        if "layout" not in self._header:
            return None
        with refusing_damage():
            saved = self._header["layout"]
            walls = self._archive.read("walls", "u").reshape(saved["shape"]) > 0
            moves = {restored(action): (int(down), int(right)) for action, (down, right) in saved["moves"]}
            names = {(int(row), int(column)): str(name) for (row, column), name in saved["names"]}
            if not 0 < np.count_nonzero(~walls) <= self.n_states or any(walls[cell] for cell in names):
                raise ValueError("the grid does not match the states")
            return Layout.of(walls, moves, names)

    def _runs(self, name: str, first: int, last: int, total: int) -> tuple[Array, tuple[int, int]]:
        """The boundaries of the runs `first:last`, counted from the first, and the range that they span."""
        bounds = self._indices(name, first, last + 1, total + 1)
        if not len(bounds) or (bounds[1:] < bounds[:-1]).any():
            raise ModelError(f"The file is damaged: the array {name!r} does not rise.")
        if (first == 0 and bounds[0] != 0) or (last + 1 == self._archive.length(name) and bounds[-1] != total):
            raise ModelError(f"The file is damaged: the array {name!r} does not run from 0 to {total}.")
        return bounds - bounds[0], (int(bounds[0]), int(bounds[-1]))

    def _indices(self, name: str, first: int, last: int, bound: int) -> Array:
        array = self._archive.read(name, "iu", first, last)
        if len(array) and (array.max() >= min(bound, MAX_ENTRIES + 1) or (array.dtype.kind == "i" and array.min() < 0)):
            raise ModelError(f"The file is damaged: the array {name!r} holds a position that is out of range.")
        return frozen(array.astype(INDEX, copy=False))

    def _numbers(self, name: str, first: int, last: int) -> Array:
        array = self._archive.read(name, "f", first, last).astype(float, copy=False)
        with refusing_damage():
            for text, positions in self._header["fractions"].get(name, {}).items():
                array = array.astype(object, copy=False)
                array[[at - first for at in positions if first <= at < last]] = parse_number(text)
        return array
