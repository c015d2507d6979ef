"""A model that each rank builds a block of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from mdpkit.distributed.team import Team
from mdpkit.errors import ModelError, check_count
from mdpkit.formats.files import naming
from mdpkit.kernels.table import INDEX, Table
from mdpkit.models.builders.packing import Parts, pack_sparse, pack_transitions
from mdpkit.models.checks import MAX_ENTRIES, Numbers, check_discount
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
    minimize: bool = False
    balance: bool = True
    layout = time_limit = None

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
        mdp.check_objective()
        mdp.check_stationary()
        simulator = getattr(mdp, "simulator", None)

        def pack(states: range) -> Parts:
            own = slice(states.start, states.stop)
            parts = simulator.parts(own, purpose="Each rank's block") if simulator else _block_of(mdp, states)
            return parts._replace(states=mdp.states.part(own))  # type: ignore[attr-defined]

        start = mdp.start and {mdp.states.index(state): weight for state, weight in mdp.start.items()}
        return cls(len(mdp.states), pack, mdp.discount, start=start, minimize=mdp.minimize, balance=False)

    def share(self, team: Team) -> tuple[list[int], Parts]:
        """The states at which the blocks begin and end, and this rank's block."""
        cuts = self._cuts(team)
        parts = self._built(*cuts[team.rank : team.rank + 2])
        table = parts.numbers.table._replace(successors=parts.numbers.table.successors.copy())  # to be renumbered
        return cuts, parts._replace(numbers=parts.numbers._replace(table=table))

    def _cuts(self, team: Team) -> list[int]:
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


def _block_of(mdp: MDP, states: range) -> Parts:
    """Of a model that is small enough for every rank to have written it out."""
    offsets, starts, successors, probabilities, rewards = mdp.table
    offsets = offsets[states.start : states.stop + 1]
    rows, starts = slice(offsets[0], offsets[-1]), starts[offsets[0] : offsets[-1] + 1]
    entries = slice(starts[0], starts[-1])
    moves = offsets - offsets[0], starts - starts[0], successors[entries], probabilities[entries]
    return Parts(
        mdp.states, mdp.action_labels, mdp.action_codes()[rows], Numbers(Table.of(*moves, mdp.sign * rewards[rows]))
    )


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
