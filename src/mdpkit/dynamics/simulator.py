"""A model's compiled rules, with the states that they apply to."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from time import thread_time
from typing import Any, NamedTuple

import numpy as np

from mdpkit.dynamics.compiled import ALL, WORTH_TRUSTING, CompiledRule, NotCompiledError, Pairs, Rows
from mdpkit.dynamics.grid import Grid, GridStates
from mdpkit.dynamics.reach import reachable, successors
from mdpkit.dynamics.rules import Rule
from mdpkit.dynamics.sampling import Sample, Trial, take_sample
from mdpkit.dynamics.sizes import Size, check_states, check_stored, most_stored
from mdpkit.engine import using_threads
from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array, Table, boundaries, frozen, spans
from mdpkit.models.builders.packing import Parts
from mdpkit.models.checks import Numbers, row_sums
from mdpkit.models.labels import Labels

AGREEMENT = 1e-9  # relative: two libraries' logarithms may differ in their last digits
TIMED_OUTCOMES = 200_000
CHUNK = 5_000_000  # pairs or outcomes that are listed at once


class StoredChance(NamedTuple):
    """The post-decision half: a row for each position, whose successors are cells."""

    table: Table  # with no rewards
    rewards: Array
    reward_scale: float
    cancelled: float
    width: int


@dataclass(frozen=True, eq=False)
class Simulator:
    """Arrays over the states follow `states`, which is their plain order."""

    first: CompiledRule  # the step, or the decision
    chance: CompiledRule | None
    states: GridStates
    positions: Array | None  # the cells in which chance is taken
    size: Size
    fastest: int  # the axis that sweeps should run along, so that an action's outcomes lie close together

    @classmethod
    def of(cls, rules: Sequence[Rule], starts: Array | None) -> "Simulator":
        """Raises a NotCompiledError if the rules must be left to Python."""
        grid, compiled = rules[0].source, list(map(_compiled, rules))
        cells, *reached = [np.arange(grid.size, dtype=INDEX)] if starts is None else reachable(compiled, starts)
        check_states(len(cells))
        adopt(compiled[0], sample := take_sample(rules[0], cells))
        size = Size(len(cells), len(cells) * sample.rows_per_state, len(cells) * sample.outcomes_per_state)
        compiled[0].trusted = len(cells) < grid.size and size.outcomes >= WORTH_TRUSTING  # the search has tried all
        if len(rules) == 1:
            return cls(compiled[0], None, GridStates(grid, cells), None, size, sample.liveliest_axis(len(grid.axes)))
        positions = reached[0] if reached else _positions(compiled[0], compiled[1], cells)
        if len(positions):
            if not (counts := compiled[1].count(positions).rows).all():
                rules[1].outcomes(rules[1].source.states(positions[counts == 0])[0], 0)  # which says what is wrong
            adopt(compiled[1], sample := take_sample(rules[1], positions))
        size = size._replace(outcomes=size.pairs * sample.outcomes_per_state)
        return cls(compiled[0], compiled[1], GridStates(grid, cells), positions, size, grid.fastest)

    @property
    def grid(self) -> Grid:
        return self.states.grid

    @cached_property
    def _first_rows(self) -> tuple[Array, Array]:
        counts = self.first.count(self.states.cells, most=1)
        return frozen(counts.rows == 0), counts.origins.copy() if callable(self.first.rule.actions) else ALL

    @property
    def terminal(self) -> Array:
        return self._first_rows[0]

    @property
    def origins(self) -> Array:
        """Each state's first action, where a function gives a range of them. Empty if all states have the same."""
        return self._first_rows[1]

    @cached_property
    def for_sweeps(self) -> tuple[CompiledRule, Array, Array | None]:
        """The first rule on a grid in the best order; the states' cells there, rising; and which states those are."""
        if self.fastest == self.grid.fastest:
            return self.first, self.states.cells, None
        grid = replace(self.grid, fastest=self.fastest)
        cells = grid.from_plain(self.states.cells)
        order = np.argsort(cells)
        return self.first.on(grid, grid), cells[order], order

    def seconds_per_outcome(self) -> float:
        """What the first rule takes for each outcome that can happen, on a sample of the states."""
        cells = self.states.cells[:: 1 + int(self.size.outcomes) // TIMED_OUTCOMES]
        with using_threads(1):
            began, outcomes = thread_time(), self.first.count(cells).entries.sum()
            return float((thread_time() - began) / max(outcomes, TIMED_OUTCOMES / 2))

    @cached_property
    def stored_chance(self) -> StoredChance | None:
        """If it takes little memory, as it usually does."""
        if self.chance is None or self.positions is None:
            return None
        if (counts := self.chance.count(self.positions)).entries.sum() > most_stored() / 8:
            return None
        rows = self.chance.write(self.positions, counts=counts)
        table = Table.of(rows.offsets, rows.starts, rows.cells, rows.probabilities, np.zeros(len(self.positions)))
        scale = float(row_sums(rows.starts, rows.probabilities * abs(rows.payoffs)).max(initial=0))
        return StoredChance(table, rows.pairs.rewards, scale, scale, int(counts.entries.max(initial=1)))

    def parts(self, states: Array | slice, only: Array = ALL, purpose: str = "This") -> Parts:
        """The rows of some states, or of `only` one slot in each. Successors are numbered as in the whole model."""
        rows = write(self.first, self.chance, self.states.cells[states], only, False, purpose)
        codes, actions = self.coded(rows.pairs)
        successors = rows.cells if len(self.states) == self.grid.size else self.numbers[rows.cells]
        table = Table.of(rows.offsets, rows.starts, successors, rows.probabilities, rows.pairs.rewards)
        return Parts(self.states, actions, frozen(codes), Numbers(table, frozen(rows.payoffs)))

    @cached_property
    def numbers(self) -> Array:
        """The position among the states of each cell."""
        return numbering(self.states.cells, self.grid.size)

    def absorbing_among(self, states: Array) -> Array:
        """Whether each state is terminal, or is one of these and is never left and pays nothing."""
        table, payoffs = self.parts(states).numbers
        owners, absorbing = np.repeat(states, np.diff(table.starts[table.offsets])), self.terminal.copy()
        absorbing[states] = True
        absorbing[owners[(table.successors != owners) | (payoffs != 0)]] = False
        return frozen(absorbing)

    def coded(self, pairs: Pairs) -> tuple[Array, Labels]:
        """The position of each row's action among some labels, and those labels, which rise."""
        if not callable(actions := self.first.rule.actions):
            return pairs.slots, Labels(actions, "action")
        codes, distinct = _distinct(pairs.actions)
        return codes, Labels(tuple(map(self.first.action, distinct.tolist())), "action")

    def chosen(self, slots: Array) -> tuple[Array, Labels]:
        """The same for a policy, in the states that act."""
        if not callable(actions := self.first.rule.actions):
            return slots[slots != NONE], Labels(actions, "action")
        return self.coded(self.first.pairs(self.states.cells, slots)[1])

    def all_actions(self) -> Labels:
        """As `coded` gives them for the whole model."""
        if not callable(actions := self.first.rule.actions):
            return Labels(actions, "action")
        found = [_distinct(pairs.actions)[1] for _, pairs in self._chunks() if len(pairs.slots)]
        distinct = _distinct(np.concatenate(found))[1].tolist() if found else []
        return Labels(tuple(map(self.first.action, distinct)), "action")

    def all_pairs(self, labels: Labels) -> Iterator[tuple[Array, Array, Array]]:
        """The state, the slot and the position among the labels of every row, some at a time."""
        for owners, pairs in self._chunks():
            codes, own = self.coded(pairs)
            yield owners, pairs.slots, np.array(list(map(labels.find, own)), INDEX)[codes]

    def in_chunks(self, amount: float) -> list[Array]:
        """All the states, in runs that each hold a moderate part of some amount."""
        return np.array_split(np.arange(len(self.states)), 1 + int(amount) // CHUNK)

    def _chunks(self) -> Iterator[tuple[Array, Pairs]]:
        for states in self.in_chunks(self.size.pairs):
            offsets, pairs = self.first.pairs(self.states.cells[states])
            yield np.repeat(states, np.diff(offsets)), pairs


def actions_in(parts: Parts) -> list[Any]:
    """The action of each row."""
    assert parts.action_codes is not None
    return [parts.actions[code] for code in parts.action_codes.tolist()]


def _distinct(rows: Array) -> tuple[Array, Array]:
    """The position of each row among the distinct ones, and those in rising order."""
    codes = np.zeros(len(rows), np.int64)
    for column in rows.T:
        numbers = _dense_ranks(column)
        codes = _dense_ranks(codes * (numbers.max() + 1) + numbers) if codes.any() else numbers
    examples = np.empty(codes.max(initial=-1) + 1, np.int64)
    examples[codes] = np.arange(len(codes))
    return codes.astype(INDEX), rows[examples]


def write(
    first: CompiledRule, chance: CompiledRule | None, cells: Array, only: Array, merge: bool, purpose: str
) -> Rows:
    """The rows of whole steps, unless they would not fit in memory."""
    counts = first.count(cells, only, merge)
    check_stored(counts.entries.sum(), purpose)
    rows = first.write(cells, only, merge, counts)
    if chance is None:
        return rows
    positions, taken = distinct_cells(rows.cells)
    counts = chance.count(positions, merge=merge)
    lengths = counts.entries[taken]
    check_stored(lengths.sum(), purpose)
    later = chance.write(positions, merge=merge, counts=counts)
    entries = spans(later.starts, taken)
    pairs = rows.pairs._replace(rewards=rows.pairs.rewards + later.pairs.rewards[taken])
    payoffs = later.payoffs if merge else np.repeat(rows.payoffs, lengths) + later.payoffs[entries]
    return Rows(rows.offsets, boundaries(lengths), pairs, later.cells[entries], later.probabilities[entries], payoffs)


def distinct_cells(cells: Array) -> tuple[Array, Array]:
    """Those cells in rising order, and the position of each given one among them."""
    ranks = _dense_ranks(cells)
    distinct = np.empty(ranks.max(initial=-1) + 1, INDEX)
    distinct[ranks] = cells
    return distinct, ranks


def numbering(cells: Array, size: int) -> Array:
    """The position among these cells of each cell of a grid. Only the pages that get written take up memory."""
    numbers = np.empty(size, INDEX)
    numbers[cells] = np.arange(len(cells), dtype=INDEX)
    return numbers


def _dense_ranks(numbers: Array) -> Array:
    """0 for the least, 1 for the next that differs, and so on. Whole numbers in a short span need no sorting."""
    if len(numbers) and np.ptp(numbers) < 4 * len(numbers) + 10**5:
        gaps = numbers - numbers.min()
        if ((whole := gaps.astype(np.int64)) == gaps).all():
            return np.asarray((np.cumsum(np.bincount(whole) > 0) - 1)[whole])
    return np.unique(numbers, return_inverse=True)[1]


def _compiled(rule: Rule) -> CompiledRule:
    """With its whole numbers as parameters if that compiles, and otherwise as literals."""
    try:
        (compiled := CompiledRule(rule, literal=False)).count(ALL)
    except NotCompiledError:
        (compiled := CompiledRule(rule, literal=True)).count(ALL)
    return compiled


def _positions(decide: CompiledRule, chance: CompiledRule, cells: Array) -> Array:
    """All positions if chance makes sense in them all, which spares a pass; otherwise those that decisions lead to."""
    if (size := chance.rule.source.size) <= 4 * len(cells):
        with suppress(ModelError):
            if chance.count(positions := np.arange(size, dtype=INDEX)).rows.all():
                return positions
    adopt(decide, take_sample(decide.rule, cells))
    return successors(decide, cells)


def adopt(compiled: CompiledRule, sample: Sample) -> None:
    """Tell a compiled rule what the sample shows. Raises a NotCompiledError if it gives other outcomes than Python."""
    rule, trials = compiled.rule, sample.trials
    compiled.actions_per_state = max(sample.actions_per_state, 1)
    compiled.work_per_action = 2 + sample.outcomes_per_state / compiled.actions_per_state
    compiled.some_action = trials[0].action if trials else 0
    if not _agrees(compiled, trials):
        trial = next(trial for trial in trials if not _agrees(compiled, [trial]))
        place = rule.place(rule.source.states(np.array([trial.cell]))[0], trial.action)
        raise compiled.not_compiled(f"compiled code gives other outcomes than Python. {place} is an example")


def _agrees(compiled: CompiledRule, trials: list[Trial]) -> bool:
    rows = compiled.write(np.array([trial.cell for trial in trials]), np.array([trial.slot for trial in trials]))
    if np.diff(rows.starts[rows.offsets]).tolist() != [len(trial.outcomes) for trial in trials]:
        return False
    if not (allowed := [trial for trial in trials if trial.outcomes]):
        return True
    actions = [trial.action for trial in allowed]
    if callable(compiled.rule.actions) and actions != list(map(compiled.action, rows.pairs.actions.tolist())):
        return False
    states, *numbers = zip(*(outcome for trial in allowed for outcome in trial.outcomes), strict=True)
    firsts, lengths = rows.starts[:-1].astype(int), np.diff(rows.starts.astype(int))
    expected, found = np.array(numbers, float), [rows.probabilities, rows.payoffs]
    expected[0] /= np.add.reduceat(expected[0], firsts).repeat(lengths)
    scales = np.maximum.reduceat(abs(expected), firsts, axis=1).repeat(lengths, axis=1)  # of each row's numbers
    close = abs(expected - found) <= AGREEMENT * scales + 1e-14
    return bool(close.all() and (compiled.rule.target.cells(states) == rows.cells).all())
