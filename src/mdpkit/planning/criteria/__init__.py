"""Which question is asked of a model, and the solver that answers it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mdpkit.errors import ModelError, RoundingError, check_choice, check_count
from mdpkit.kernels.table import Array, Number, largest
from mdpkit.linalg.exact import allowing
from mdpkit.models.builders.packing import number_array
from mdpkit.models.checks import UNIT
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria.horizon import Stages
from mdpkit.planning.driver import optimise
from mdpkit.planning.operators import Answer, Operator
from mdpkit.planning.operators.shared import SharedRows
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.run import Run
from mdpkit.rational import fraction, fractions

DISCOUNTED, TOTAL, AVERAGE, FINITE = CRITERIA = ("discounted", "total", "average", "finite-horizon")
RESCUE_SIZE = 50_000  # up to this many transitions, fractions settle what floats cannot
RESCUE_WORK = 3 * 10**9  # if that takes less than half a minute
POLISH_SIZE = 300  # and up to this many, they also narrow a bound that rounding has left wide
MAX_EXACT_SIZE = 5_000_000

Source = Callable[[bool], StoredRows]  # the problem in fractions, or in floats


@dataclass(frozen=True)
class Criterion:
    name: str
    discount: Number  # None where it is ignored
    horizon: int | None = None

    @classmethod
    def of(cls, mdp: MDP, name: str | None, horizon: Any) -> "Criterion":
        if name is not None:
            check_choice("criterion", name, CRITERIA)
        same, name, horizon = mdp.for_question(name, horizon, exact=False)
        if same is not mdp:
            raise ModelError(f"A model of rates can be solved under the {name} criterion, but not used here.")
        return cls.at(mdp.discount, name, horizon)

    @classmethod
    def at(cls, discount: Number | None, name: str | None, horizon: Any) -> "Criterion":
        """For a plain model with this discount."""
        if name is not None:
            check_choice("criterion", name, CRITERIA)
        if name in (TOTAL, AVERAGE) and horizon is not None:
            raise ModelError(
                f"A horizon is a criterion of its own, so leave out {name!r}. For no discount, set it to 1."
            )
        if name in (TOTAL, AVERAGE):
            return cls(name, None)
        if discount is None:
            otherwise = "" if horizon is not None else ", or choose the criterion 'total' or 'average'"
            raise ModelError(f"The model has no discount. Give one (discount= or --discount){otherwise}.")
        if horizon is not None or name == FINITE:
            return cls(FINITE, discount, check_count("The horizon", horizon))
        if discount < 1:
            return cls(DISCOUNTED, discount)
        if name:
            raise ModelError("The criterion 'discounted' needs a discount below 1. Use 'total' or 'average'.")
        return cls(TOTAL, None)

    def operator(self, mdp: MDP, exact: bool) -> StoredRows:
        """The model at this criterion's discount."""
        discount = 1 if self.discount is None else self.discount
        if exact and mdp.table.size > MAX_EXACT_SIZE:
            raise ModelError(f"Exact solving takes up to {MAX_EXACT_SIZE:,} transitions. Solve this model in floats.")
        if exact:
            return StoredRows(mdp.numbers(exact).table, fraction(discount))
        checked = mdp.checked
        numbers = checked.numbers.table, float(discount), checked.roundoff, checked.reward_error
        return SharedRows(*numbers, sharing=checked.sharing) if checked.sharing else StoredRows(*numbers)

    def state_values(self, values: Array) -> Array:
        """The states' values, from those of an answer."""
        return values

    def stages(self, mdp: MDP, operator: Any, final_values: Any, plan: Array | None = None) -> Stages:
        assert self.horizon is not None
        final = _final_values(mdp, getattr(mdp, "final_values", None) if final_values is None else final_values)
        by_stage = partial(self._stage_operator, mdp, operator.exact) if mdp.stages else None
        return Stages(
            operator, fractions(final) if operator.exact else final.astype(float), self.horizon, plan, by_stage
        )

    def _stage_operator(self, mdp: MDP, exact: bool, left: int) -> Operator:
        return self.operator(mdp.with_left(left), exact)

    def answer(self, mdp: MDP, source: Source, run: Run, exact: bool, start: Array | None = None) -> Answer:
        """Solve over an endless horizon."""
        answer, refusal = None, RoundingError()
        try:
            operator = source(exact)
            answer = self._answer(mdp, operator, run, start)
            if exact or mdp.table.size > POLISH_SIZE or _as_good_as_asked(answer, operator, run):
                return answer
        except RoundingError as error:
            refusal = RoundingError(f"{error} Try a larger tolerance, or solve exactly.")
        if mdp.table.size <= RESCUE_SIZE:
            with suppress(TimeoutError), allowing(RESCUE_WORK):
                answer = self._rescued(mdp, source, run)
        if answer is None:
            raise refusal
        return answer

    def _rescued(self, mdp: MDP, source: Source, run: Run) -> Answer:
        run.route = {"rescued": "floats could not settle it"}
        values, policy, _ = self._answer(mdp, source(True), run, None)
        try:
            rounded = values.astype(float)
        except OverflowError:
            raise ModelError("The values are too large for floats. Solve exactly, or use a lower discount.") from None
        answer = Answer(rounded, policy, 2 * UNIT * _finite_scale(rounded))
        check_answer(answer, source(False), run)
        return answer

    def _answer(self, mdp: MDP, operator: StoredRows, run: Run, start: Array | None) -> Answer:
        if isinstance(operator, SharedRows):
            run.route["shared rows"] = f"the actions share {len(operator.sharing.names):,} distributions"
        if self.name == DISCOUNTED:
            if operator.discount == 1:
                raise RoundingError("The discount is too close to 1 for floats.")
            answer = optimise(operator, run, start)
        elif self.name == AVERAGE:
            from mdpkit.planning.criteria.average import solve_average

            answer = solve_average(operator, run)
        else:
            answer = _solve_total(mdp, operator, run, start)
        check_answer(answer, operator, run)
        return answer


def check_answer(answer: Answer, operator: Operator, run: Run) -> None:
    """Refuse an answer that misses the tolerance."""
    if answer.bound == 0:
        return
    scale = max(operator.all_gather(_finite_scale(answer.values)))
    if scale <= answer.bound:  # the values may be 0, which is believed only if the bound is small beside most rewards
        scale = operator.small_reward if isinstance(operator, StoredRows) else operator.reward_scale
    run.tolerance.check(answer.bound, scale)


def _as_good_as_asked(answer: Answer, operator: StoredRows, run: Run) -> bool:
    scale = _finite_scale(answer.values)
    return bool(answer.bound <= max(run.tolerance.target(scale, operator.reward_scale), 8 * UNIT * scale))


def _finite_scale(values: Array) -> float:
    scale = largest(values)
    return float(scale if scale < np.inf else largest(values[~np.isinf(values)]))


def _solve_total(mdp: MDP, operator: StoredRows, run: Run, start: Array | None) -> Answer:
    from mdpkit.planning.criteria.total import UndefinedError, solve_total

    try:
        return solve_total(operator, run, start)
    except UndefinedError as error:
        states = mdp.states.listing(np.flatnonzero(error.states))
        advice = "Use a discount below 1, a horizon or the criterion 'average'."
        raise ModelError(f"The total is undefined for the states {states}: {error}. {advice}") from None


def _final_values(mdp: MDP, given: Any) -> Array:
    """{state: value} or an array over the states, as rewards to maximise."""
    n = len(mdp.states)
    if given is None:
        return np.zeros(n)
    if isinstance(given, Mapping):
        given, by_state = [0] * n, given
        for state, value in by_state.items():
            given[mdp.states.index(state)] = value
    if np.shape(given) != (n,):
        raise ModelError(f"final_values must be {{state: value}}, or hold one number for each of the {n} states.")
    final = number_array(given, "final value", lambda state: f"State {mdp.states[state]!r}")
    if not (finite := np.isfinite(final.astype(float))).all():
        state = int(finite.argmin())
        raise ModelError(f"State {mdp.states[state]!r}: the final value is {final[state]}; it must be finite.")
    if not mdp.stages and (paid := mdp.terminal & (final != 0)).any():
        state = int(paid.argmax())
        raise ModelError(
            f"State {mdp.states[state]!r} is terminal, so its value is 0. Pay its reward on entry instead."
        )
    return np.asarray(0 + mdp.sign * final)
