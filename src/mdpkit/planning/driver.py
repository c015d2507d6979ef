"""Drives a method until its error is guaranteed small enough.

The problem is discounted, or else has a policy that ends while every policy that may not earns minus infinity.
"""

import math
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.kernels.table import Array
from mdpkit.models.checks import UNIT
from mdpkit.planning.bellman import Bellman
from mdpkit.planning.bounds import DiscountedBound, TotalBound
from mdpkit.planning.policy_iteration import policy_iteration
from mdpkit.planning.problem import Answer, Problem, RoundingError
from mdpkit.planning.run import SWEEPING, Run
from mdpkit.planning.squeeze import between_roundings, squeeze
from mdpkit.planning.tolerance import ABSOLUTE

REFINEMENTS = 3


class _Attempt(NamedTuple):
    answer: Answer
    met: bool


def optimise(problem: Problem, run: Run, start: Array | None = None) -> Answer:
    """The optimum, to the run's tolerance or as near as floats allow. `start` holds values close to it."""
    if problem.table.exact:
        return _optimise_exactly(problem, run)
    if problem.discount < 1:
        return _refined(problem, run, start)
    answer = Answer(problem.zeros(), problem.table.offsets[:-1], math.inf)
    with suppress(RoundingError):
        answer = _refined(problem, run, start)
    target = run.tolerance.target(problem.largest(answer.values), problem.reward_scale)
    if 100 * target < answer.bound < math.inf:
        with suppress(RoundingError):
            answer = min(answer, between_roundings(problem, run, answer, _refined), key=lambda each: each.bound)
    if answer.bound > 100 * target and (squeezed := squeeze(problem, run, _refined)) and squeezed.bound < answer.bound:
        run.note("then squeezed between two problems that end sooner")
        return squeezed
    if answer.bound == math.inf:
        raise RoundingError("Policies that are all but optimal take too long to end for floats to bound the error.")
    return answer


def _refined(problem: Problem, run: Run, start: Array | None = None) -> Answer:
    best = _converge(problem, run, start)
    for _ in range(REFINEMENTS):
        if best.met or best.answer.bound == math.inf:
            break
        # What is left to find is far smaller than the values, so it rounds far less.
        again = _converge(problem, run, base=best.answer)
        if not again.answer.bound < best.answer.bound / 2:
            break
        run.note("then refined, as rounding held the bound up")
        best = again
    return best.answer


def _converge(problem: Problem, run: Run, start: Array | None = None, base: Answer | None = None) -> _Attempt:
    """Run the method on the problem, or on what remains of it once the values of `base` are taken off."""
    remainder = problem.relative_to(base.values) if base else problem
    bellman = run.operator(remainder, policy=base.policy if base else None)
    bellman.warm |= start is not None
    certifier = DiscountedBound(remainder) if problem.discount < 1 else TotalBound(remainder)
    scale = problem.largest(base.values) if base else 0.0
    for step, last in run.steps(bellman, _first_values(bellman, run) if start is None else start):
        target = run.tolerance.target(scale or step.scale, problem.reward_scale)
        bound = certifier.bound(step, target, last)
        run.record(bound)
        if last or bound <= (run.tolerance.requested or ABSOLUTE):
            values = certifier.estimate(step) + (base.values if base else 0.0)
            scale = problem.largest(values)
            bound += 2 * UNIT * scale
            target = run.tolerance.target(scale - bound, problem.reward_scale)
            if last or bound <= target:
                break
        bellman.goal = 0.9 * target / certifier.horizon - step.noise
    run.note(*([] if base else bellman.notes))
    return _Attempt(Answer(values, step.policy, bound), bound <= target)


def _first_values(bellman: Bellman, run: Run) -> Array:
    """At discount 1, sweeps are sure to rise to the optimum from the values of a policy that ends."""
    if bellman.discount < 1 or run.method not in SWEEPING:
        return bellman.problem.zeros()
    bellman.policy = bellman.ending_policy
    return bellman.evaluate(bellman.policy)


def _optimise_exactly(problem: Problem, run: Run) -> Answer:
    """Policy iteration in fractions, from the policy that floats find best."""
    policy = None
    with suppress(ConvergenceError, ModelError):  # the floats only save time
        if (rough := problem.in_floats()).discount < 1 or problem.discount == 1:
            policy = _converge(rough, Run(run.method, max_iterations=1000)).answer.policy
    run.note("policy iteration in fractions, from the best policy in floats")
    (count, step), *_ = deque(enumerate(policy_iteration(Bellman(problem), problem.zeros(), policy), 1), maxlen=1)
    run.iterations += count
    return Answer(step.values, step.policy, 0)
