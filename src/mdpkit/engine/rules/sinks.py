"""What is done with each outcome of a user's function. A sink takes a tally and an outcome, and gives the next tally.

A sink raises at any fault. Python then runs that state again, to say what is wrong.
"""

# mypy: disable-error-code="attr-defined, untyped-decorator"

from typing import Any, NamedTuple

from numba import uint64
from numba.core import types
from numba.extending import overload

from mdpkit.engine.rules.cells import cell_of
from mdpkit.engine.rules.sequences import INLINED_WITH_LISTS, of_one_type
from mdpkit.kernels.table import Array

RESIDUE = 1e-12  # as in `models.checks`


class Expecting(NamedTuple):
    """Tallies the probability, the expected value, the expected reward and its size, and the outcomes."""

    grid: Any
    values: Array

    def add(self, tally: Any, cell: int, probability: float, reward: float) -> Any:
        total, value, paid, size, count = tally
        term = probability * reward
        value += probability * self.values[uint64(cell)]
        return total + probability, value, paid + term, size + abs(term), count


class Trusting(Expecting):
    """The same, for outcomes that have all been checked once."""


class Marking(NamedTuple):
    """Marks the cells that are new, and pushes them on a stack. Tallies its height, and the outcomes."""

    grid: Any
    marks: Array
    stack: Array

    def add(self, tally: Any, cell: int, probability: float, reward: float) -> Any:
        height, count = tally
        if self.marks[uint64(cell)]:
            return tally
        self.marks[uint64(cell)], self.stack[uint64(height)] = True, cell
        return height + 1, count


class Writing(NamedTuple):
    """Tallies the probability, the expected reward, the next entry, the last cell, and the outcomes.

    With no room for entries it only counts them. If it `merges`, outcomes in a row that share a cell share an entry.
    """

    grid: Any
    merges: bool
    cells: Array
    probabilities: Array
    payoffs: Array

    def add(self, tally: Any, cell: int, probability: float, reward: float) -> Any:
        total, paid, entry, last, count = tally
        if self.merges and cell == last:
            if entry <= len(self.cells):
                self.probabilities[uint64(entry - 1)] += probability
            return total + probability, paid + probability * reward, entry, cell, count
        if entry < len(self.cells):
            self.cells[uint64(entry)], self.probabilities[uint64(entry)] = cell, probability
        if entry < len(self.payoffs):
            self.payoffs[uint64(entry)] = reward
        return total + probability, paid + probability * reward, entry + 1, cell, count


def take(tally: Any, sink: Any, outcome: Any) -> Any:
    """Hand a (next_state, probability, reward) to a sink."""


def take_all(tally: Any, sink: Any, outcomes: Any) -> Any:
    """The same for what a function returns: nothing, some outcomes, or the tally of a function that it called."""


def take_decision(tally: Any, sink: Any, decision: Any) -> Any:
    """The same for a (position, reward) or `None`."""


def _add(sink: Any, tally: Any, cell: int, probability: float, reward: float) -> Any:
    """Calls the sink's own `add`."""


overload(_add, jit_options=INLINED_WITH_LISTS, strict=False)(
    lambda self, tally, cell, probability, reward: self.instance_class.add
)


@overload(take, jit_options=INLINED_WITH_LISTS, strict=False)
def _take(tally: Any, sink: Any, outcome: Any) -> Any:
    checked = sink.instance_class is not Trusting

    def take(tally: Any, sink: Any, outcome: Any) -> Any:
        state, probability, reward = outcome
        tally = tally[:-1] + (tally[-1] + 1,)  # noqa: RUF005 (every tally ends with the count of outcomes)
        if probability > 0:
            cell = cell_of(sink.grid, state, checked)
            if checked and cell < 0:
                raise ValueError
            return _add(sink, tally, cell, float(probability), float(reward))
        if checked and not probability >= -RESIDUE:
            raise ValueError
        return tally

    return take


@overload(take_all, jit_options=INLINED_WITH_LISTS, strict=False)
def _take_all(tally: Any, sink: Any, outcomes: Any) -> Any:
    def take_each(tally: Any, sink: Any, outcomes: Any) -> Any:
        for outcome in of_one_type(outcomes):
            tally = take(tally, sink, outcome)
        return tally

    if outcomes == types.none or outcomes == types.Tuple(()):
        return lambda tally, sink, outcomes: tally
    return (lambda tally, sink, outcomes: outcomes) if outcomes == tally else take_each


@overload(take_decision, jit_options=INLINED_WITH_LISTS, strict=False)
def _take_decision(tally: Any, sink: Any, decision: Any) -> Any:
    def take_one(tally: Any, sink: Any, decision: Any) -> Any:
        if decision is None:
            return tally
        position, reward = decision
        return take(tally, sink, (position, 1.0, reward))

    return (lambda tally, sink, decision: tally) if decision == types.none else take_one
