"""The Bellman operator T: all that the methods, the driver and the bounds know of a model.

An operator has no memory of the run. States are numbers, and rewards are maximised. A policy is an array that only
its operator needs to understand.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mdpkit.errors import RoundingError
from mdpkit.kernels.pace import Pace
from mdpkit.kernels.table import Array, Number, largest
from mdpkit.linalg import krylov
from mdpkit.linalg.solver import ROUNDING, TOO_LONG
from mdpkit.rational import one_minus

if TYPE_CHECKING:
    from mdpkit.planning.operators.stored import StoredRows

STEADY = Pace(100, 100)  # of BiCGSTAB, where nothing else is left to try


class Step(NamedTuple):
    """Some values, and one full backup of them, from which their error follows."""

    values: Array
    backed_up: Array
    policy: Array  # greedy for `values`, within `rounding`
    low: Number  # the least of backed_up - values
    high: Number  # and the greatest
    residual: Number  # the measure of those two that the error is proportional to
    scale: Number  # the greatest size of a value, before or after
    rounding: Number  # the most that rounding may have moved a backup
    switched: int  # the number of states whose action changed
    memo: Any = None  # what may spare the next backup some work
    sweeps: int = 1  # the iterations since the step before
    evaluated: Array | None = None  # the policy whose values these are, if any


class Answer(NamedTuple):
    values: Array
    policy: Array
    bound: Number


class Operator(ABC):
    """A subclass sets these four attributes and writes the four abstract methods. The rest is optional."""

    discount: Number
    terminal: Array  # whether each state is an end, whose value is 0
    reward_scale: Number  # the greatest size of a reward
    work: int  # of a backup, in transitions

    @abstractmethod
    def backup(self, values: Array, held: Array | None = None, memo: Any = None) -> Step:
        """T v and a greedy policy, which keeps the actions of `held` where they tie. `memo` is an earlier step's."""

    @abstractmethod
    def rewards(self, policy: Array) -> Array:
        """What each state pays at once under a policy."""

    @abstractmethod
    def expectation(self, policy: Array, values: Array) -> Array:
        """The expected value of each state's successor under a policy; 0 in a terminal state."""

    @abstractmethod
    def rounding(self, scale: float) -> Number:
        """The most that rounding can move a backup, when values before and after are at most `scale` in size."""

    def step(self, values: Array, backed_up: Array, policy: Array, switched: int) -> Step:
        """Measure a backup."""
        low, high = self.extremes(backed_up - values)
        scale, switched = max(self.largest(values), self.largest(backed_up)), int(sum(self.all_gather(switched)))
        return Step(
            values, backed_up, policy, low, high, self.residual(low, high), scale, self.rounding(scale), switched
        )

    def follow(self, policy: Array, values: Array) -> Array:
        """One backup under a fixed policy."""
        return np.asarray(self.rewards(policy) + self.discount * self.expectation(policy, values))

    def changes(self, policy: Array, values: Array) -> Array:
        """What that backup adds to each value, as accurately as the operator can tell."""
        return np.asarray(self.follow(policy, values) - values)

    def policy_operator(self) -> "PolicyOperator":
        return PolicyOperator(self)

    def sweep(self, values: Array, times: int, in_place: bool = False) -> Array:
        """The values after some backups. An operator that can, does them in place if asked (Gauss-Seidel)."""
        for _ in range(times):
            values = self.backup(values).backed_up
        return values

    def relax(self, values: Array, times: int) -> Array:
        """The same by whatever sweeps carry values furthest."""
        return self.sweep(values, times, in_place=True)

    def proper(self, policy: Array, fallback: Array | None = None) -> Array:
        """At discount 1, the policy with its endless parts replaced by those of a policy that ends."""
        return policy

    def remainder(self, values: Array, side: int = 0) -> "Operator | None":
        """The operator whose optimum is this one's minus `values`. A `side` rounds its rewards down (-1) or up (1)."""
        return None

    def stored(self) -> "StoredRows | None":
        """The same operator as a table, and so with a graph, if it has one."""
        return None

    def all_gather(self, number: Number) -> list[Number]:
        """A number from each process that holds some of the states. Whatever steers a method must pass through here."""
        return [number]

    @property
    def exact(self) -> bool:
        return False

    @property
    def shortfall(self) -> Number:
        """1 - discount."""
        return one_minus(self.discount)

    @cached_property
    def n_states(self) -> int:
        return int(sum(self.all_gather(len(self.terminal))))

    def zeros(self) -> Array:
        return np.zeros(len(self.terminal), object if self.exact else float)

    def largest(self, values: Array) -> Number:
        return max(self.all_gather(largest(values)))

    def extremes(self, values: Array) -> tuple[float, float]:
        return min(self.all_gather(values.min(initial=np.inf))), max(self.all_gather(values.max(initial=-np.inf)))

    def residual(self, low: Number, high: Number) -> Number:
        return (high - low) / 2 if self.discount < 1 else max(high, -low)


class PolicyOperator:
    """x -> constants + discount * P x, where P holds the moves of a policy.

    A method keeps one while it runs, so a subclass may keep what it has prepared for the last policy.
    """

    def __init__(self, operator: Operator, work: int | None = None) -> None:
        self.operator, self.work = operator, work or operator.work  # of a sweep

    def apply(self, policy: Array, constants: Array, values: Array) -> Array:
        return np.asarray(constants + self.operator.discount * self.operator.expectation(policy, values))

    def sweep(self, policy: Array, constants: Array, values: Array, times: int) -> tuple[Array, float]:
        """Apply it some times. Gives the residual of the last as well."""
        for _ in range(times):
            earlier, values = values, self.apply(policy, constants, values)
        return values, self.operator.residual(*self.operator.extremes(values - earlier))

    def solve(
        self, policy: Array, constants: Array, share: float = ROUNDING, damping: float = 0.0, pace: Pace | None = None
    ) -> Array:
        """Its fixed point, up to this share of the residual. `damping` is a further chance to end at each step.

        Raises a RoundingError if that fails or, given a pace, if plain BiCGSTAB cannot keep it.
        """
        zeros = self.operator.zeros()

        def multiply(vector: Array) -> Array:
            vector = self.precondition(policy, vector)
            return np.asarray((1 + damping) * vector - self.apply(policy, zeros, vector))

        def all_reduce(term: float) -> float:
            return float(sum(self.operator.all_gather(term)))

        solution = krylov.matrix_free(multiply, all_reduce, constants, max(share, ROUNDING), pace or STEADY)
        if solution is None:
            raise RoundingError(TOO_LONG)
        return self.precondition(policy, solution)

    def precondition(self, policy: Array, constants: Array) -> Array:
        """A quick, linear guess at the fixed point."""
        return constants
