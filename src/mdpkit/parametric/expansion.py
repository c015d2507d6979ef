"""The terms by which policies are compared.

Below discount 1 there is one, the value. With no discount there are three: the gain; the bias, which is the total
wherever the gain is 0; and the bias of minus the bias. The third tells when staying in a free loop beats leaving it.
"""

from collections.abc import Iterator
from copy import copy
from itertools import tee
from typing import NamedTuple

from mdpkit.graphs.subtables import chain_of
from mdpkit.kernels.table import Array, Number, largest, pick
from mdpkit.linalg.chains import Chain
from mdpkit.linalg.solver import LinearSolver
from mdpkit.linalg.systems import system_of
from mdpkit.planning.operators.stored import StoredRows, expectations


class Term(NamedTuple):
    values: Array
    advantages: Array  # of each row over the policy
    scale: Number  # of the numbers that went into them

    def moved(self, trend: "Term", distance: Number) -> "Term":
        """In fractions, which have no rounding to scale."""
        return Term(self.values + distance * trend.values, self.advantages + distance * trend.advantages, 0)


class Expansion:
    """One policy's terms, for the problem's rewards plus any multiple of the `slopes`."""

    def __init__(self, problem: StoredRows, slopes: Array, policy: Array, solver: LinearSolver) -> None:
        self.problem, self.slopes, self.policy, self.solver = problem, slopes, policy, solver
        ends = problem.discount < 1 or problem.may_end(policy).all()
        self.chain = None if ends else Chain(chain_of(problem.table, policy))
        self.system = system_of(problem.table, problem.discount, policy)
        self._trends = _remembered(self._terms(slopes))
        self._known: tuple[Number, Iterator[Term]] | None = None  # in fractions, the terms at one multiple

    def at(self, multiple: Number) -> Iterator[tuple[Term, Term]]:
        """Each term with its slopes. Fractions are solved for once; floats would lose digits on a long way."""
        if self._known:
            origin, terms = self._known
            for term, trend in zip(copy(terms), copy(self._trends), strict=True):
                yield term.moved(trend, multiple - origin), trend
            return
        terms = _remembered(self._terms(self.problem.table.rewards + multiple * self.slopes))
        self._known = (multiple, terms) if self.problem.table.exact else None
        yield from zip(copy(terms), copy(self._trends), strict=True)

    def _terms(self, rewards: Array) -> Iterator[Term]:
        table, owners = self.problem.table, self.problem.table.owners()
        gains, values = self._gain_and_bias(rewards)
        if self.problem.discount < 1:
            yield Term(values, self.problem.paying(rewards).action_values(values) - values[owners], largest(values))
            return
        scale = largest(pick(rewards, self.policy, 0))
        yield Term(gains, expectations(table, gains) - gains[owners], scale)
        scale = max(scale, largest(values))
        yield Term(values, rewards + expectations(table, values) - (gains + values)[owners], scale)
        later = self._gain_and_bias(-values[owners])[1]
        yield Term(later, expectations(table, later) - (values + later)[owners], max(scale, largest(later)))

    def _gain_and_bias(self, rewards: Array) -> tuple[Array, Array]:
        paid = pick(rewards, self.policy, 0)
        if self.chain:
            return self.chain.gain_and_bias(paid)
        return self.problem.zeros(), self.solver.solve(self.system, paid)


def _remembered(terms: Iterator[Term]) -> Iterator[Term]:
    """Each copy of this gives all the terms, and none is worked out twice, or before it is needed."""
    return tee(terms, 1)[0]
