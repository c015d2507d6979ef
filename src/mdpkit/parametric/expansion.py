"""The terms by which policies are compared.

Below discount 1 there is one, the value. With no discount there are three: the gain; the bias, which is the total
wherever the gain is 0; and the bias of minus the bias. The third tells when staying in a free loop beats leaving it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mdpkit.kernels.table import Array, Number
from mdpkit.planning import graph
from mdpkit.planning.chains import Chain
from mdpkit.planning.linear import LinearSolver
from mdpkit.planning.problem import Problem, expectations, largest
from mdpkit.planning.subtables import chain_of, pick
from mdpkit.planning.systems import system_of


class Term(NamedTuple):
    values: Array
    advantages: Array  # of each row over the policy
    scale: Number  # of the numbers that went into them


class Expansion:
    """One policy's terms, for any rewards."""

    def __init__(self, problem: Problem, policy: Array, solver: LinearSolver) -> None:
        self.problem, self.policy, self.solver = problem, policy, solver
        ends = problem.discount < 1 or not graph.never_ending(problem.table, policy).any()
        self.chain = None if ends else Chain(chain_of(problem.table, policy))
        self.system = system_of(problem, policy)

    def terms(self, rewards: Array) -> Iterator[Term]:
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
