"""Solves a model from its rules, or says that it had better be written out."""

import logging
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mdpkit.dynamics.monotone import MonotoneOperator, NotMonotoneError
from mdpkit.dynamics.operator import RuleOperator
from mdpkit.dynamics.simulator import Simulator
from mdpkit.dynamics.sizes import MODERATE, check_stored, most_stored, rough
from mdpkit.dynamics.solution import RuleSolution
from mdpkit.errors import ConvergenceError, ModelError, RoundingError
from mdpkit.kernels.table import Array
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import AVERAGE, TOTAL, Criterion, check_answer, single_gain
from mdpkit.planning.driver import optimise
from mdpkit.planning.operators import Answer
from mdpkit.planning.run import Run

FEW_OUTCOMES = 16  # for each state; then the table is not much larger than the values, and its graph is worth having
DEAR = 25e-9  # seconds for an outcome, from which reading it from a table is far quicker than the rules
LONG = 10**9  # work in a pass, from which the user is told the model's size beforehand
MANY_ACTIONS, LONG_AXIS = 48, 32  # from which it is worth guessing that the policy is monotone
GUESSES = 60  # iterations on that guess
WATCHED, CHECKED = 4, 200  # states tried with all their actions: in each backup on a guess, and at the end on trust
NEED_ROWS = ("linear-programming", "gauss-seidel")


def solve_from_rules(
    mdp: MDP,
    simulator: Simulator,
    criterion: Criterion,
    run: Run,
    final_values: Any,
    start: Array | None = None,
    assume: str | None = None,
    only: Array | None = None,
) -> RuleSolution | None:
    """`None` if the model fits in memory and is better solved there. With `only`, the states have just those slots."""
    size = simulator.size
    fits = size.outcomes <= most_stored()
    if criterion.name == TOTAL or run.method in NEED_ROWS:
        check_stored(size.outcomes, "The total reward" if criterion.name == TOTAL else f"Method {run.method!r}")
        return None
    if fits and not assume and _better_stored(simulator, criterion):
        return None
    discount = 1.0 if criterion.discount is None else float(criterion.discount)
    operator = RuleOperator(simulator, discount, mdp.sign, only, plain=criterion.horizon is not None)
    if operator.work >= LONG and not assume:
        logging.getLogger("mdpkit").warning(f"Solving a model of {size}.")
    run.route["rules"] = "from the compiled rules, with no transition stored"
    if criterion.horizon is not None:
        return _over_horizon(mdp, operator, criterion, run, final_values, assume)
    if final_values is not None:
        raise ModelError("final_values needs a horizon.")
    try:
        answer = _assuming(operator, criterion, run, start) if assume else _proved(operator, criterion, run, start)
        check_answer(answer, operator, run)
    except RoundingError:
        if not fits:
            raise
        run.route.clear()
        return None
    return RuleSolution(mdp, criterion, run, answer, simulator=simulator, evaluated=only is not None)


def _better_stored(simulator: Simulator, criterion: Criterion) -> bool:
    size = simulator.size
    dear = DEAR if size.outcomes > MODERATE else DEAR / 4  # a small table repays a smaller gain
    if simulator.chance is None and simulator.seconds_per_outcome() > dear:
        return True
    return criterion.horizon is None and size.outcomes <= FEW_OUTCOMES * size.states


def _over_horizon(
    mdp: MDP, operator: RuleOperator, criterion: Criterion, run: Run, final_values: Any, assume: str | None
) -> RuleSolution:
    simulator, evaluated = operator.simulator, operator.only is not None
    if assume:
        watched = max(WATCHED, CHECKED // max(criterion.horizon or 0, 1))
        operator = MonotoneOperator(simulator, operator.discount, operator.sign, watched=watched)
        run.route["assumed"] = _assumption(simulator, f"{watched} states of each stage")
    stages = criterion.stages(mdp, operator, final_values)
    stage = stages.last()
    check_answer(answer := Answer(stage.values, stage.policy, stage.bound), operator, run)
    run.iterations, run.route["backward induction"] = stages.horizon, "backward induction"
    return RuleSolution(mdp, criterion, run, answer, stages, stage.later, simulator=simulator, evaluated=evaluated)


def _proved(operator: RuleOperator, criterion: Criterion, run: Run, start: Array | None) -> Answer:
    """By backups over all actions. A guess that the policy is monotone may bring the values close first."""
    simulator = operator.simulator
    promising = simulator.first.actions_per_state >= MANY_ACTIONS and len(simulator.grid.axes[-1]) >= LONG_AXIS
    if promising and run.method == "auto" and operator.only is None:
        guess = MonotoneOperator(simulator, operator.discount, operator.sign, watched=WATCHED)
        aside = Run(tolerance=replace(run.tolerance, share=0.25), max_iterations=GUESSES)
        with suppress(NotMonotoneError, ConvergenceError):
            start = _endless(guess, criterion, aside, start, quickly=True)[1]
            run.route["guess"] = "a guess that the policy is monotone, then proved over all actions"
    return _endless(operator, criterion, run, start)[0]


def _assuming(whole: RuleOperator, criterion: Criterion, run: Run, start: Array | None) -> Answer:
    operator = MonotoneOperator(whole.simulator, whole.discount, whole.sign, watched=0)
    whole.extents = operator.extents
    try:
        answer = _endless(operator, criterion, run, start)[0]
    except ConvergenceError as error:
        raise ConvergenceError(f'{error} The policy may not be monotone: leave out assume="monotone".') from None
    run.route["assumed"] = _assumption(whole.simulator, f"{operator.check(CHECKED):,} states")
    return answer


def _assumption(simulator: Simulator, sample: str) -> str:
    axis = simulator.grid.names[-1]
    return f"the bound rests on the assumption that the policy is monotone in {axis!r}, which held in {sample} tried"


def _endless(
    operator: RuleOperator, criterion: Criterion, run: Run, start: Array | None, quickly: bool = False
) -> tuple[Answer, Array]:
    """The answer, and the values that prove it, in the plain order."""
    start = None if start is None else operator.in_own_order(start)
    if criterion.name == AVERAGE:
        answer, values = _average(operator, run, start, quickly)
    elif operator.discount == 1:
        raise RoundingError("The discount is too close to 1 for floats.")
    else:
        values = (answer := optimise(operator, run, start)).values
    plain = operator.in_plain_order
    return Answer(plain(answer.values), plain(answer.policy), answer.bound), plain(values)


def _average(operator: RuleOperator, run: Run, start: Array | None, quickly: bool) -> tuple[Answer, Array]:
    size = operator.simulator.size
    found = single_gain.by_sweeps(operator, run, start) if run.method == "auto" else None
    if not found and not quickly and (run.method != "auto" or size.outcomes > most_stored()):
        found = single_gain.by_discounting(operator, run)
    if not found:
        raise RoundingError(
            "The states do not seem to share one best average reward. Telling them apart needs the model written out."
            f" It has about {rough(size.outcomes)} outcomes, and this machine can hold about {rough(most_stored())}."
        )
    return found
