"""A model that each rank builds a block of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from mdpkit.distributed.checksums import check_archive
from mdpkit.distributed.team import Team
from mdpkit.errors import ModelError, check_count
from mdpkit.formats.archive import Archive
from mdpkit.formats.files import FilePath, naming
from mdpkit.formats.npz import ModelFile
from mdpkit.kernels.table import INDEX, Table
from mdpkit.models.builders.packing import Parts, pack_sparse, pack_transitions
from mdpkit.models.checks import MAX_ENTRIES, check_discount
from mdpkit.models.grids.layout import Layout
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP, Discount

SURVEY_PIECES = 16  # in which a rank builds its share of the states to count their transitions


@dataclass
class Builder:
    """A model with the states 0, 1, ..., made by `Builder.from_sparse` or `Builder.from_function`.

    Both take `start` and `minimize` as `MDP` does. The blocks get equal numbers of transitions, which takes one more
    pass of building; `balance=False` spares it, and gives them equal numbers of states.
    """

    n_states: int
    pack: Callable[[range], Parts]
    discount: Discount = None
    _: KW_ONLY
    start: Any = None
    minimize: Any = False
    balance: bool = True
    layout: Layout | None = None
    time_limit: int | None = None
    cuts: Callable[[int], list[int]] | None = None  # where it is known how to cut the model into so many blocks

    def __post_init__(self) -> None:
        self.n_states, self.discount = check_count("n_states", self.n_states, least=1), check_discount(self.discount)
        if self.n_states > MAX_ENTRIES:
            raise ModelError(f"A model may have up to {MAX_ENTRIES:,} states, not {self.n_states:,}.")

    @classmethod
    def from_sparse(
        cls, n_states: int, block: Callable[[int, int], Sequence[Any]], discount: Discount = None, **options: Any
    ) -> Self:
        """From `block(first, last)`, which gives the (transitions, rewards, offsets) of the states `first:last`.

        They are as `MDP.from_sparse` takes them, with `n_states` columns and offsets that start from 0.
        """

        def pack(states: range) -> Parts:
            given = block(states.start, states.stop)
            with naming(f"The block of the states {states.start}:{states.stop}"):
                if not isinstance(given, Sequence) or len(given) != 3:
                    raise ModelError("The function must give (transitions, rewards, offsets).")
                parts = pack_sparse(given[0], given[1], given[2], states, copy=False, block=states)
                if (columns := np.shape(given[0])[1]) != n_states:
                    raise ModelError(f"The matrix must have a column for each of the {n_states} states, not {columns}.")
                if parts.numbers.table.successors.max(initial=0) >= n_states:
                    raise ModelError("The sparse matrix is corrupt: its indices do not fit its shape.")
            return parts

        return cls(n_states, pack, discount, **options)

    @classmethod
    def from_function(
        cls,
        n_states: int,
        step: Callable[[int], Iterable[Sequence[Any]] | None],
        discount: Discount = None,
        **options: Any,
    ) -> Self:
        """From `step(state)`, which yields (action, next_state, probability, reward), or nothing if it is terminal."""

        def pack(states: range) -> Parts:
            rows = (_row(state, outcome, n_states) for state in states for outcome in step(state) or ())
            parts = pack_transitions(rows, states)
            offsets, starts, successors, probabilities, rewards = parts.numbers.table
            successors = np.array(parts.states.items, INDEX)[successors]
            table = Table.of(offsets[: len(states) + 1], starts, successors, probabilities, rewards)
            return parts._replace(states=Labels(states), numbers=parts.numbers._replace(table=table))

        return cls(n_states, pack, discount, **options)

    @classmethod
    def from_dynamics(cls, mdp: MDP) -> Self:
        """From a model of `MDP.from_dynamics`. Each rank runs the rules for its own states alone."""
        mdp.check_stationary()
        n_states, simulator = len(mdp.states), getattr(mdp, "simulator", None)

        def pack(states: range) -> Parts:
            if simulator is None:
                return mdp.as_given()
            own = slice(states.start, states.stop)
            parts: Parts = simulator.parts(own, purpose="Each rank's block")
            return parts._replace(states=mdp.states.part(own))  # type: ignore[attr-defined]

        start = mdp.start and {mdp.states.index(state): weight for state, weight in mdp.start.items()}
        cuts = None if simulator else lambda blocks: [0] + [n_states] * blocks  # written out already, so left whole
        return cls(n_states, pack, mdp.discount, start=start, minimize=mdp.sense, balance=False, cuts=cuts)

    @classmethod
    def from_file(cls, team: Team, path: FilePath) -> Self:
        """From an .npz file, of which each rank reads only its block."""
        if Path(path).suffix.lower() != ".npz":
            raise ModelError('MPI reads only .npz files. Write one with mk.save(mdp, "model.npz").')
        file = ModelFile(path)
        if team.size > 1:  # a rank that reads a whole array checks it anyway
            check_archive(team, Archive(path))
        options = {name: getattr(file, name) for name in ("discount", "start", "minimize", "layout", "time_limit")}
        return cls(file.n_states, lambda states: file.block(states.start, states.stop), cuts=file.cuts, **options)

    def share(self, team: Team) -> tuple[list[int], Parts]:
        """The states at which the blocks begin and end, and this rank's block. That of rank 0 is never empty."""
        cuts = [0, *(max(cut, 1) for cut in self._cuts(team)[1:])]
        return cuts, self._built(*cuts[team.rank : team.rank + 2])

    def _cuts(self, team: Team) -> list[int]:
        if self.cuts:
            return list(team.shared(None if team.rank else self.cuts(team.size))[0])
        even = _even_cuts(0, self.n_states, team.size)
        if team.size == 1 or not self.balance:
            return even
        first, last = even[team.rank : team.rank + 2]
        tables = (self._built(*span).numbers.table for span in pairwise(_even_cuts(first, last, SURVEY_PIECES)))
        counts = np.concatenate([np.diff(table.starts[table.offsets]) for table in tables])
        totals = list(map(int, team.all_gather(counts.sum(dtype=int))))
        before = sum(totals[: team.rank]) + counts.cumsum(dtype=int) - counts
        # A cut comes after all the states that begin below its share.
        below = np.searchsorted(before, _even_cuts(0, sum(totals), team.size)[:-1])
        return [*np.sum(team.shared(below), axis=0).tolist(), self.n_states]

    def _built(self, first: int, last: int) -> Parts:
        return self.pack(range(first, last)) if first < last else pack_transitions([])


def _even_cuts(first: int, last: int, parts: int) -> list[int]:
    return [first + (last - first) * part // parts for part in range(parts + 1)]


def _row(state: int, outcome: Any, n_states: int) -> tuple[Any, ...]:
    match outcome:
        case action, int() | np.integer() as successor, probability, reward if 0 <= successor < n_states:
            return state, action, successor, probability, reward
        case action, _, 0, reward:  # it cannot happen, so it may lead anywhere
            return state, action, state, 0, reward
    raise ModelError(
        f"State {state}: the step function must yield (action, next_state, probability, reward), with a next state"
        f" from 0 to {n_states - 1}, not {outcome!r}."
    )
