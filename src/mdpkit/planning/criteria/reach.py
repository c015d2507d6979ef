"""The chance of reaching a goal: the total reward of a model that ends there, and pays 1 for getting there."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from mdpkit import engine
from mdpkit.errors import ModelError, RoundingError
from mdpkit.graphs.subtables import chain_of
from mdpkit.kernels.chances import back_up_chances
from mdpkit.kernels.table import INDEX, NONE, Array, Table, frozen, largest
from mdpkit.models.checks import Numbers
from mdpkit.models.mdp import MDP
from mdpkit.models.state_sets import ending_in, state_set
from mdpkit.planning.criteria import Criterion, check_answer
from mdpkit.planning.criteria.horizon import Stages
from mdpkit.planning.criteria.prize import settle_by_graph
from mdpkit.planning.criteria.rare import solve_relatively
from mdpkit.planning.criteria.total import solve_cycles
from mdpkit.planning.operators import Answer, Step
from mdpkit.planning.operators.stored import StoredRows, expectations
from mdpkit.planning.run import Run
from mdpkit.planning.tolerance import LAST_RESORT, Tolerance

SIX_FIGURES = 1e-6
SMALLEST = 1e-300  # floats hold no six figures of a much smaller chance
# How closely a band of chances is solved, and the relative error of those that are kept. A band then spans a factor
# of 400 or more, and the errors of all bands down to the smallest chance add up to less than SIX_FIGURES.
FIRST_BAND, LATER_BANDS = (Tolerance(share=0.1), 4e-7), (Tolerance(share=1e-3), 4e-9)
BANDS_BEFORE_FACTORS = 2  # where more are needed, there may be a hundred


class ReachModel(MDP):
    """A model in which the goal and the avoided states are terminal, and each row pays its chance of the goal."""

    def __init__(self, mdp: MDP, reach: Any, avoid: Any, minimize: bool) -> None:
        self.original, self.goal = mdp, state_set(reach, mdp.states, mdp.labels)
        self.avoided = frozen(state_set(avoid, mdp.states, mdp.labels) & ~self.goal)
        parts = ending_in(mdp._parts._replace(numbers=Numbers(mdp.table)), self.goal | self.avoided)
        table = parts.numbers.table
        paying = Numbers(table.paying(expectations(table, self.goal.astype(float))))
        super().__init__(parts._replace(numbers=paying), 1, None, minimize, mdp.layout, mdp.time_limit)
        self._start, self._axes = mdp._start, mdp.axes

    @property
    def amount_name(self) -> str:
        return "chance"

    @property
    def clock(self) -> Fraction | None:
        return self.original.clock

    def numbers(self, exact: bool = False) -> Numbers:
        return self._fractions if exact else self._with_payoffs(self.table)

    @cached_property
    def _fractions(self) -> Numbers:
        parts = self._parts._replace(numbers=Numbers(self.original.numbers(exact=True).table), action_codes=None)
        return self._with_payoffs(ending_in(parts, self.goal | self.avoided).numbers.table).expected()

    def _with_payoffs(self, table: Table) -> Numbers:
        """A solve in floats never needs the reward of each outcome, so it is not kept."""
        return Numbers(table, frozen((self.sign * self.goal).astype(table.rewards.dtype)[table.successors]))


def reach_question(
    mdp: MDP, reach: Any, avoid: Any, minimize: Any, criterion: str | None, horizon: Any, exact: bool
) -> tuple[MDP, Criterion]:
    """The model to solve, and what is asked of it. Without `reach`, the model is the one given."""
    if reach is None:
        if not isinstance(avoid, tuple | list | None) or avoid:
            raise ModelError(
                "avoid needs reach. For the least chance of entering some states, reach them and minimize."
            )
        mdp, criterion, horizon = mdp.for_question(criterion, horizon, exact)
        return mdp, Criterion.of(mdp, criterion, horizon)
    mdp.check_stationary()
    mdp = mdp.for_question(None, horizon, exact)[0]
    if criterion is not None:
        raise ModelError(f"The chance of reaching a state is a criterion of its own, so leave out {criterion!r}.")
    if not isinstance(minimize, bool | np.bool_ | None):
        advice = "For a measure's total until some states, solve mdp.with_terminal(states)."
        raise ModelError(f"With reach, minimize is True or False, not {minimize!r}. {advice}")
    model = ReachModel(mdp, reach, () if avoid is None else avoid, bool(minimize))
    total = Criterion.of(model, None, horizon)
    return model, Reach(total.name, total.discount, total.horizon, model.sign * model.goal.view(np.int8))


@dataclass(frozen=True)
class Reach(Criterion):
    """Its answers count only what is still to be won, so a goal's own 1 is added when they are reported."""

    won: Array = field(default_factory=lambda: np.empty(0), compare=False)  # in each state; -1 if it is minimised

    def state_values(self, values: Array) -> Array:
        return np.asarray(values + self.won.astype(values.dtype))

    def stages(self, mdp: MDP, operator: StoredRows, final_values: Any, plan: Array | None = None) -> Stages:
        if final_values is not None:
            raise ModelError("A chance of reaching a state has no final_values.")
        if not operator.exact:
            operator = _Chances(operator.table, 1.0, operator.roundoff, won=self.won)
        return super().stages(mdp, operator, None, plan)

    def _answer(self, mdp: MDP, operator: StoredRows, run: Run, start: Array | None) -> Answer:
        if operator.exact or not (found := settle_by_graph(operator)):
            return super()._answer(mdp, operator, run, start)
        (values, policy, bound), settled = found
        run.route["graph"] = f"the graph settles {np.count_nonzero(settled):,} of {len(settled):,} states"
        values[abs(values) > 1 - operator.roundoff] = mdp.sign
        bound += _solve_in_bands(operator, run, start, np.flatnonzero(~settled).astype(INDEX), values, policy)
        answer = Answer(mdp.sign * (mdp.sign * values).clip(0, 1), policy, bound)
        check_answer(answer, operator, run)
        return answer


def _solve_in_bands(
    operator: StoredRows, run: Run, start: Array | None, states: Array, values: Array, policy: Array
) -> float:
    """Fill in these states' values and actions, and give the bound.

    A bound is one number for all states, so it says little of the small chances. Those states are solved again,
    with the others as their boundary. Relative errors then only add up from band to band.
    """
    asked, ceiling, bound, relative, bands = run.tolerance, 1.0, 0.0, 0.0, 0
    while len(states) and ceiling > SMALLEST:
        tolerance, allowed = LATER_BANDS if bands else FIRST_BAND
        part, rows = operator.isolate(states, values)
        if bands:  # a row that costs more than any of these values is never taken, and would hide their scale
            part = part.paying(part.table.rewards.clip(-2 * ceiling) / ceiling)
        if bands == BANDS_BEFORE_FACTORS and (rest := _at_once(part, SIX_FIGURES - relative)):
            values[states], policy[states] = ceiling * rest.values[: len(states)], rows[rest.policy[: len(states)]]
            run.route["bands"] = "the smallest chances from exact factors"
            return float(bound + ceiling * rest.bound)
        run.tolerance = asked if asked.requested else tolerance
        try:
            band = solve_cycles(part, run, None if start is None or bands else np.append(start[states], 0))
        finally:
            run.tolerance = asked
        found, error = ceiling * band.values[: len(states)], ceiling * band.bound
        values[states], policy[states], bound, bands = found, rows[band.policy[: len(states)]], bound + error, bands + 1
        if asked.requested or not error:
            break
        least = min(error / allowed, ceiling / 10)  # where rounding holds the bound up, the largest are kept anyway
        kept = abs(found) >= least
        relative += error / abs(found[kept]).min(initial=np.inf)
        states, ceiling = states[~kept], largest(found[~kept]) + error
        if relative > LAST_RESORT or (len(states) and error > least):
            raise RoundingError("Rounding forbids even four significant figures of the smaller chances.")
    if bands > 1:
        run.route["bands"] = f"{bands} bands of ever smaller chances"
    if relative > SIX_FIGURES:
        run.route["figures"] = f"rounding allows a relative error of {relative:.1g}"
    return bound


def _at_once(part: StoredRows, allowed: float) -> Answer | None:
    try:
        answer = solve_relatively(part)
    except RoundingError:
        return None
    return answer if answer.bound <= allowed else None


@dataclass(frozen=True, eq=False)
class _Chances(StoredRows):
    """For a finite horizon. Sums of terms of one sign keep their figures however small they are."""

    won: Array = field(kw_only=True)

    def backup(self, values: Array, held: Array | None = None, memo: Any = None) -> Step:
        result, policy = self._best(self.table, values)
        scale = largest(result)
        return Step(values, result, policy, -scale, scale, scale, scale, self.rounding(scale), 0, None)

    def follow(self, policy: Array, values: Array) -> Array:
        return self._best(chain_of(self.table, policy), values)[0]

    def _best(self, table: Table, values: Array) -> tuple[Array, Array]:
        result, policy = np.empty_like(values), np.full(len(values), NONE, INDEX)
        engine.run_split(back_up_chances, table.offsets, table, values + self.won, result, policy, work=table.size)
        return result, policy
