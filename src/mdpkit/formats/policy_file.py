"""A policy without its model: a small file, and quick look-ups that need no solver."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpkit.errors import ModelError, check_count, suggestion
from mdpkit.formats.archive import Archive, refusing_damage
from mdpkit.formats.files import FilePath, naming, replacing
from mdpkit.formats.stored_labels import restored, stored
from mdpkit.kernels.table import Array
from mdpkit.models.labels import Label, Labels, tupled
from mdpkit.models.points import PointLabels, as_whole_points

if TYPE_CHECKING:
    from mdpkit.planning.results.solution import Solution

VERSION = 1
MARK = "mdpkit_policy_version"
MAX_BYTES = 2**32  # of one array, unpacked
NOT_POLICIES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".toml", ".mat")


@dataclass(frozen=True, repr=False, eq=False)
class Policy:
    """What to do in each state. With a horizon, this is the first decision, and `at` gives the later ones."""

    states: Labels
    action_labels: Labels
    codes: Array  # for 1, 2, ... decisions left, each state's action; one past the last action if it is terminal
    mixtures: Array  # a row of (stage, state, action, probability) for each choice of the states that randomise
    horizon: int | None
    axes: tuple[str, ...]

    def action(self, state: Label) -> Any:
        """The action of one state, or `None` if it is terminal. Where the policy randomises, the likeliest."""
        return self._labels[self.codes[-1, self.position(state)]]

    def actions(self, states: Any) -> Any:
        """The action of each state in a list, as a list; in an array or a frame, as an array.

        A state of several numbers is a row. A frame has a column "state", or a column for each of the `axes`.
        """
        if isinstance(states, str) or not hasattr(states, "__iter__"):
            raise ModelError(f"Expected a list, an array or a frame of states, not {states!r}. For one, use action().")
        batch = self._from_frame(states) if hasattr(states, "columns") or isinstance(states, Mapping) else states
        batch = np.asarray(batch) if hasattr(batch, "__array__") else list(batch)
        codes = self.codes[-1, self._positions(batch)]
        if isinstance(batch, list) and not isinstance(states, Mapping):
            return self._labels[codes].tolist()
        are_plain = set(map(type, self.action_labels)) in ({int}, {float}) and (codes < len(self.action_labels)).all()
        return np.array(list(self.action_labels))[codes] if are_plain else self._labels[codes]

    def probabilities(self, state: Label) -> dict[Label, float]:
        """The chance of each action that the policy may take."""
        if mixture := self._mixed.get(self.position(state)):
            return dict(mixture)
        return {} if (action := self.action(state)) is None else {action: 1.0}

    def at(self, decisions_left: int) -> "Policy":
        """Over a finite horizon, the policy with this many decisions left."""
        if self.horizon is None:
            raise ModelError("Only a policy with a horizon has stages.")
        if (left := check_count("decisions_left", decisions_left, least=1)) > self.horizon:
            raise ModelError(f"The horizon is {self.horizon}, so {left} decisions cannot be left.")
        return replace(self, codes=self.codes[:left], horizon=left)

    @property
    def chooses_at_random(self) -> bool:
        """Whether some state has several actions, so that `action` alone does not describe the policy."""
        return bool(self._mixed)

    @property
    def varies(self) -> bool:
        """Whether the policy may change with the decisions left."""
        return self.horizon is not None

    def __call__(self, state: Label) -> dict[Label, float] | None:
        """For `mk.evaluate`, which takes a function of the state."""
        if self.horizon not in (None, 1):
            raise ModelError("This policy changes with the decisions left, so it is not a function of the state alone.")
        return self.probabilities(state) or None

    @cached_property
    def _labels(self) -> Array:
        return np.fromiter([*self.action_labels, None], object)

    @cached_property
    def _mixed(self) -> dict[int, dict[Label, float]]:
        mixed: dict[int, dict[Label, float]] = {}
        for _, state, action, chance in self.mixtures[self.mixtures[:, 0] == len(self.codes) - 1].tolist():
            mixed.setdefault(int(state), {})[self.action_labels[int(action)]] = chance
        return mixed

    def position(self, state: Any) -> int:
        """The place of a state in `states`."""
        try:
            return self.states.loose_index(state)
        except ModelError:
            raise ModelError(f"The policy has no state {state!r}.{suggestion(state, self.states[:2000])}") from None

    def _positions(self, batch: Any) -> Array:
        if isinstance(self.states, PointLabels) and (points := as_whole_points(batch)) is not None:
            positions = self.states.find_all(points)
        elif isinstance(self.states, PointLabels):
            positions = np.full(len(batch), -1)
        else:
            exact = map(self.states.find, batch.tolist() if isinstance(batch, np.ndarray) else batch)
            positions = np.array([-1 if position is None else position for position in exact], int)
        unknown = np.flatnonzero(positions < 0)
        rest = batch[unknown].tolist() if isinstance(batch, np.ndarray) else [batch[at] for at in unknown.tolist()]
        found: dict[Any, int] = {}
        for at, state in zip(unknown.tolist(), map(tupled, rest), strict=True):
            if state not in found:
                with naming(f"Item {at + 1:,}"):
                    found[state] = self.position(state)
            positions[at] = found[state]
        return positions

    def _from_frame(self, frame: Any) -> Array:
        headings = list(frame if isinstance(frame, Mapping) else getattr(frame, "column_names", frame.columns))
        if self.axes and set(self.axes) <= set(headings):
            headings = list(self.axes)
        elif "state" in headings:
            headings = ["state"]
        elif len(headings) != 1 and (self.axes or len(headings) != len(np.atleast_1d(self.states[0]))):
            named = f", or the columns {', '.join(self.axes)}" if self.axes else ""
            raise ModelError(f"A frame of states needs a column 'state'{named}. This one has {Labels(headings)!r}.")
        columns = [np.asarray(frame[heading]) for heading in headings]
        if len(columns) == 1 and headings != list(self.axes):
            return columns[0]
        are_numbers = all(column.dtype.kind in "iuf" for column in columns)
        return np.column_stack([column if are_numbers else column.astype(object) for column in columns])

    def __repr__(self) -> str:
        stages = "" if self.horizon is None else f", {self.horizon:,} decisions left"
        return f"<Policy: {len(self.states):,} states, {len(self.action_labels):,} actions{stages}>"


def save_policy(solution: "Solution", path: FilePath) -> None:
    with naming(path):
        check_policy_name(path)
        if solution.horizon == 0:
            raise ModelError("With no decision left, there is no policy to save.")
        mdp, (actions, codes, mixtures) = solution.mdp, solution.policy_table()
        horizon = solution.horizon if solution.varies else None
        header = {"actions": list(map(stored, actions)), "horizon": horizon, "axes": mdp.axes}
        arrays = {"codes": codes.clip(max=len(actions)).astype(_code_type(actions)), "mixtures": mixtures.astype("<f8")}
        if (points := as_whole_points(mdp.states)) is None:
            header["states"] = list(map(stored, mdp.states))
        else:  # the differences between neighbours repeat, and so pack into almost nothing
            header["shape"], arrays["points"] = points.shape, np.diff(points, axis=0, prepend=0).astype("<i8")
        contents = {"header": json.dumps(header).encode()} | {name: array.tobytes() for name, array in arrays.items()}
        packed: dict[str, Any] = {
            name: np.frombuffer(zlib.compress(data, 3), np.uint8) for name, data in contents.items()
        }
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, mdpkit_policy_version=np.array(VERSION), **packed)


def check_policy_name(path: FilePath) -> None:
    if (suffix := Path(path).suffix.lower()) in NOT_POLICIES:
        raise ModelError(f"A policy file is not {suffix}: name it .npz. For a table, use to_frame() or --output.")


def _code_type(actions: Labels) -> np.dtype[Any]:
    return np.min_scalar_type(len(actions)).newbyteorder("<")


def load_policy(path: FilePath) -> Policy:
    """Read a policy that `solution.save` wrote."""
    with naming(path):
        if not is_policy_file(path):
            raise ModelError("This is not a policy file. `solution.save` and `mdpkit solve --save` write one.")
        archive = Archive(path)
        archive.check_version(MARK, VERSION)
        with refusing_damage():
            header = json.loads(_unpacked(archive, "header"))
            actions, horizon = Labels.of(map(restored, header["actions"]), "action"), header["horizon"]
            states = _states(archive, header)
            codes = np.frombuffer(_unpacked(archive, "codes"), _code_type(actions))
            mixtures = np.frombuffer(_unpacked(archive, "mixtures"), "<f8").reshape(-1, 4)
            if codes.max() > len(actions) or not ((mixtures[:, 2] >= 0) & (mixtures[:, 2] < len(actions))).all():
                raise ValueError("an action is out of range")
            codes = codes.reshape(1 if horizon is None else check_count("The horizon", horizon, 1), len(states))
            return Policy(states, actions, codes, mixtures, horizon, tuple(map(str, header["axes"])))


def is_policy_file(path: FilePath) -> bool:
    with open(path, "rb") as file:
        return MARK.encode() in file.read(100)  # the name of the first array


def _states(archive: Archive, header: Mapping[str, Any]) -> Labels:
    if "states" in header:
        return Labels.of(map(restored, header["states"]))
    shape: Sequence[int] = header["shape"]
    return PointLabels(np.frombuffer(_unpacked(archive, "points"), "<i8").reshape(shape).cumsum(axis=0))


def _unpacked(archive: Archive, name: str) -> bytes:
    unpacker = zlib.decompressobj()
    data = unpacker.decompress(archive.read(name, "u").tobytes(), MAX_BYTES)
    if not unpacker.eof:
        raise ValueError(f"the array {name!r} is incomplete, or over the limit of {MAX_BYTES >> 30} GiB")
    return data
