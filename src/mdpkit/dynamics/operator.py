"""The Bellman operator of compiled rules. It stores no transition: each backup runs the user's functions again."""

import logging
from dataclasses import dataclass
from functools import cached_property
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from mdpkit.dynamics.compiled import ALL, WORTH_TRUSTING, Best
from mdpkit.dynamics.following import DecisionPolicy, StepPolicy
from mdpkit.dynamics.simulator import Simulator, StoredChance
from mdpkit.engine.threads import run_pieces
from mdpkit.kernels.table import INDEX, NONE, Array, Number, largest
from mdpkit.models.checks import UNIT
from mdpkit.planning.operators import Operator, PolicyOperator, Step
from mdpkit.planning.operators.stored import MARGIN, StoredRows
from mdpkit.rational import ULPS

LONG_PASS = 10  # seconds; after each such pass the user is told how far the solve has come


@dataclass
class Extent:
    """What the passes over a rule have shown of its numbers so far."""

    reward_scale: float = 0.0
    cancelled: float = 0.0
    width: int = 1

    def widen(self, best: Best | StoredChance) -> None:
        self.reward_scale = max(self.reward_scale, best.reward_scale)
        self.cancelled = max(self.cancelled, best.cancelled)
        self.width = max(self.width, best.width)


class Leads(NamedTuple):
    """By how much each state's action beat all others, for some values."""

    values: Array
    policy: Array
    leads: Array
    margin: float  # MARGIN times the allowance for rounding in that backup


class RuleOperator(Operator):
    """A policy holds the slot of each state's action, or NONE. With `only`, the states have just those slots.

    States come in the order that is quickest to sweep, unless the `plain` one is asked for.
    """

    def __init__(
        self, simulator: Simulator, discount: float, sign: int, only: Array | None = None, plain: bool = False
    ) -> None:
        self.simulator, self.discount, self.sign = simulator, discount, sign
        self.first, self.cells, self.order = simulator.for_sweeps
        self.covers_grid = len(self.cells) == simulator.grid.size and not (plain and self.order is not None)
        if plain:
            self.cells, self.order = self.in_plain_order(self.cells), None
        self.terminal = self.in_own_order(simulator.terminal)
        self.ends = np.flatnonzero(self.terminal)
        self.only = None if only is None else self.in_own_order(only)
        self.extents = Extent(), Extent()
        n, pairs, outcomes = simulator.size
        per_pair = outcomes / max(pairs, 1)
        shared = 0 if simulator.positions is None else len(simulator.positions) * per_pair
        self.policy_work = int(n * (3 if shared else 2 + per_pair) + shared)
        self.work = self.policy_work if only is not None else int(n + (3 * pairs + shared if shared else outcomes))

    def in_own_order(self, array: Array) -> Array:
        return array if self.order is None else array[self.order]

    def in_plain_order(self, array: Array) -> Array:
        if self.order is None:
            return array
        result = np.empty_like(array)
        result[self.order] = array
        return result

    @property
    def reward_scale(self) -> float:
        return sum(extent.reward_scale for extent in self.extents)

    def backup(self, values: Array, held: Array | None = None, memo: Any = None) -> Step:
        began, margin = monotonic(), MARGIN * self.rounding(largest(values))
        backed_up, policy, memo = self.improve(values, ALL if held is None else held, margin, memo)
        switched = len(policy) - len(self.ends) if held is None else int(np.count_nonzero(policy != held))
        step = self.step(values, backed_up, policy, switched)
        if (seconds := monotonic() - began) > LONG_PASS:
            message = "A pass over the rules took %.0f s and changed %s actions. Its residual is %.2g."
            logging.getLogger("mdpkit").warning(message, seconds, f"{switched:,}", step.residual)
        return step._replace(rounding=step.rounding + margin, memo=memo)

    def improve(
        self, values: Array, held: Array, margin: float, memo: Leads | None
    ) -> tuple[Array, Array, Leads | None]:
        """The best Q of each state, its slot, and the memo for the next backup."""
        window, leads = (ALL, ALL) if self.only is None else (self.only, self.only), None
        if memo and self.only is None:
            # Action elimination: no Q has gained more on another than the values have on each other.
            low, high = self.extremes(values - memo.values)
            leads = memo.leads - (self.discount * (high - low) + 4 * max(margin, memo.margin) / MARGIN)
            sure = leads > 0
            window = memo.policy * sure, np.where(sure, memo.policy, INDEX(NONE))  # one slot, or else all
        best = self.best(self.cells, self.ahead(values, self.sign, self.discount), window, held, margin)
        self.first.trusted |= self.only is None and self.work >= WORTH_TRUSTING
        best.q[self.ends] = 0
        if leads is not None and len(held):
            np.copyto(best.leads, leads, where=sure)
        margin = max(margin, MARGIN * self.rounding(largest(best.q)))
        return best.q, best.slots, Leads(values.copy(), best.slots, best.leads, margin) if len(held) else None

    def best(self, cells: Array, ahead: tuple[Array, tuple[float, float]], *choice: Any) -> Best:
        self.extents[0].widen(best := self.first.best(cells, *ahead, *choice))
        return best

    def ahead(self, values: Array, paid: float, discount: float) -> tuple[Array, tuple[float, float]]:
        """What each cell that an action can lead to is worth, and the weights of the action's reward and of that.

        For a step in two halves, these are the positions: chance is taken once in each, however many lead there.
        """
        values = self.by_cell(values)
        chance, positions = self.simulator.chance, self.simulator.positions
        if chance is None or positions is None:
            return values, (paid, discount)
        if half := self.simulator.stored_chance:
            self.extents[1].widen(half)
            expected = StoredRows(half.table, discount).action_values(values)
            if paid:
                expected += paid * half.rewards
        else:
            self.extents[1].widen(best := chance.best(positions, values, (paid, discount)))
            expected = best.q
        if len(positions) == chance.rule.source.size:
            return expected, (paid, 1)
        worth = np.zeros(chance.rule.source.size)
        worth[positions] = expected
        return worth, (paid, 1)

    def by_cell(self, values: Array) -> Array:
        """The values of the states, in an array over all cells that the next call overwrites."""
        if self.covers_grid:
            return values
        result, places = self._all_cells, self._places

        def place(first: int, last: int) -> None:
            result[places[first:last]] = values[first:last]

        run_pieces(place, len(values), len(values))
        return result

    @cached_property
    def _all_cells(self) -> Array:
        return np.zeros(self.simulator.grid.size)

    @cached_property
    def _places(self) -> Array:
        return self.cells.astype(np.intp)

    def _weighed(self, policy: Array, values: Array, paid: float, discount: float) -> Array:
        result = self.best(self.cells, self.ahead(values, paid, discount), (policy, policy)).q
        result[self.ends] = 0
        return result

    def rewards(self, policy: Array) -> Array:
        return self._weighed(policy, self.zeros(), self.sign, 0)

    def expectation(self, policy: Array, values: Array) -> Array:
        return self._weighed(policy, values, 0, 1)

    def follow(self, policy: Array, values: Array) -> Array:
        return self._weighed(policy, values, self.sign, self.discount)

    def rounding(self, scale: float) -> Number:
        first, chance = self.extents
        roundoff = (3 * (first.width + chance.width) + 6 * ULPS + 16) * UNIT
        # Only an action that can win matters, and its reward is at most twice the scale, unless parts of it cancel.
        return roundoff * (scale + min(self.reward_scale, 2 * scale) + 2 * (first.cancelled + chance.reward_scale))

    def residual(self, low: Number, high: Number) -> Number:
        """At discount 1 this operator serves only the average, to which a constant in the values does not matter."""
        return (high - low) / 2

    def policy_operator(self) -> PolicyOperator:
        return self._policies

    @cached_property
    def _policies(self) -> PolicyOperator:
        kind = StepPolicy if self.simulator.chance is None else DecisionPolicy
        return kind(self, self.policy_work)
