"""Drives a method until its error is guaranteed small enough.

The operator is discounted, or else has a policy that ends while every policy that may not earns minus infinity.
"""

import math
from collections import deque
from contextlib import suppress

from mdpkit import engine
from mdpkit.errors import ConvergenceError, ModelError, RoundingError
from mdpkit.kernels.table import Array
from mdpkit.linalg.solver import TOO_LONG
from mdpkit.models.checks import UNIT
from mdpkit.planning.auto import auto
from mdpkit.planning.bounds.brackets import around_plateaus, between_roundings
from mdpkit.planning.bounds.discounted import DiscountedBound
from mdpkit.planning.bounds.total import TotalBound
from mdpkit.planning.methods import Search
from mdpkit.planning.methods.policy_iteration import policy_iteration
from mdpkit.planning.operators import Answer, Operator, Step
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.run import Run
from mdpkit.planning.tolerance import ABSOLUTE, Tolerance

REFINEMENTS = 3
WIDE = 100  # times the target
LONGEST = 1e12  # steps, beyond which no bracket helps
PASSES = 30  # over the model, which even a quick solve makes


def optimise(operator: Operator, run: Run, start: Array | None = None) -> Answer:
    """The optimum, to the run's tolerance or as near as floats allow. `start` holds values close to it."""
    if operator.exact:
        return _optimise_exactly(_stored(operator), run)
    engine.expect(PASSES * operator.work)
    answer = _refined(operator, run, start)
    if _is_wide(operator, run, answer):
        answer = _narrowed(operator, run, answer)
    if answer.bound == math.inf:
        raise RoundingError("Policies that are all but optimal take too long to end for floats to bound the error.")
    return answer


def _target(operator: Operator, run: Run, answer: Answer) -> float:
    return run.tolerance.target(operator.largest(answer.values), operator.reward_scale)


def _refined(operator: Operator, run: Run, start: Array | None = None, policy: Array | None = None) -> Answer:
    """Iterative refinement: what is left to find is far smaller than the values, so it rounds far less."""
    search = Search(policy, warm=start is not None or policy is not None)
    best = _converge(operator, run, search, start)
    run.route |= search.route
    for _ in range(REFINEMENTS):
        needed = _target(operator, run, best) < best.bound < math.inf
        if not needed or not (remainder := operator.remainder(best.values)):
            break
        try:
            again = _converge(remainder, run, Search(best.policy, warm=True), operator.zeros(), (operator, best.values))
        except RoundingError:
            break
        if not again.bound <= best.bound / 2:
            break
        run.route["refined"] = "then refined, as rounding held the bound up"
        best = again
    return best


def _converge(
    operator: Operator, run: Run, search: Search, start: Array | None, base: tuple[Operator, Array] | None = None
) -> Answer:
    """Run the method. With a `base`, the operator is what remains of that operator once those values are taken off."""
    whole, taken = base or (operator, 0.0)
    certifier = DiscountedBound(operator) if operator.discount < 1 else TotalBound(_stored(operator), auto)
    scale = whole.largest(base[1]) if base else 0.0
    search.goal = 0.9 * run.tolerance.target(scale or whole.reward_scale, whole.reward_scale) / certifier.horizon
    for step, last in run.steps(operator, _first_values(operator, run) if start is None else start, search):
        target = run.tolerance.target(scale or step.scale, whole.reward_scale)
        bound = certifier.bound(step, target, last)
        run.record(bound)
        if last or bound <= (run.tolerance.requested or ABSOLUTE):
            values = certifier.estimate(step) + taken
            scale = whole.largest(values)
            bound += 2 * UNIT * scale
            target = run.tolerance.target(scale - bound, whole.reward_scale)
            if last or bound <= target:
                break
        search.goal = 0.9 * target / certifier.horizon - step.rounding
    return Answer(values, step.policy, bound)


def _first_values(operator: Operator, run: Run) -> Array:
    """At discount 1, the textbook methods are sure to rise to the optimum from the values of a policy that ends."""
    if operator.discount < 1 or run.method == "auto":
        return operator.zeros()
    policy = _stored(operator).ending_policy
    return operator.policy_operator().solve(policy, operator.rewards(policy))


def _is_wide(operator: Operator, run: Run, answer: Answer) -> bool:
    """With no tolerance given, a bound a little over the target is not worth several more solves."""
    scale = operator.largest(answer.values)
    allowed = run.tolerance.target(scale, operator.reward_scale) * (1 if run.tolerance.requested else WIDE)
    return bool(answer.bound > max(allowed, 8 * UNIT * scale))


def _narrowed(operator: Operator, run: Run, wide: Answer, plateaus: bool = True) -> Answer:
    """Bracket the optimum between those of two other problems."""
    if wide.bound == math.inf and _is_hopeless(operator, operator.backup(wide.values)):
        raise RoundingError(TOO_LONG)
    target, found = _target(operator, run, wide), None
    aside = Run(tolerance=Tolerance(target / 4))

    def solve_merged(merged: StoredRows) -> Answer:
        answer = _refined(merged, aside)
        return _narrowed(merged, aside, answer, plateaus=False) if _is_wide(merged, aside, answer) else answer

    if plateaus and operator.discount == 1 and wide.bound > WIDE * target:
        found = around_plateaus(_stored(operator), aside.approach, solve_merged)
    if not found or not found.bound < wide.bound:
        with suppress(RoundingError):
            found = between_roundings(operator, wide, lambda side, policy: _refined(side, aside, None, policy))
    if not found or not found.bound < wide.bound:
        return wide
    run.route["bracketed"] = "then bracketed between a worse problem and a better one"
    return found


def _is_hopeless(operator: Operator, step: Step) -> bool:
    """Whether the values stand for too many steps, or are so far off that the rewards are lost in their residual."""
    return bool(max(step.scale / LONGEST, step.residual) > operator.reward_scale)


def _stored(operator: Operator) -> StoredRows:
    if not (stored := operator.stored()):
        raise ModelError("Discount 1 and exact solving need a model that is small enough to write out in rows.")
    return stored


def _optimise_exactly(operator: StoredRows, run: Run) -> Answer:
    """Policy iteration in fractions, from the policy that floats find best."""
    search = Search()
    with suppress(ConvergenceError, ModelError):  # the floats only save time
        if (rough := operator.in_floats()).discount < 1 or operator.discount == 1:
            search.policy = _converge(rough, Run(run.method, max_iterations=1000), Search(), None).policy
    run.route["exact"] = "policy iteration in fractions, from the best policy in floats"
    (count, step), *_ = deque(enumerate(policy_iteration(operator, operator.zeros(), search), 1), maxlen=1)
    run.iterations += count
    return Answer(step.values, step.policy, 0)
