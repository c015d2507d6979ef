"""`mk.evaluate`."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from mdpkit import engine
from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, Array
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import Criterion
from mdpkit.planning.criteria.reach import reach_question
from mdpkit.planning.following import Policy, chain_operator
from mdpkit.planning.limits.posing import pose
from mdpkit.planning.policies import likeliest_rows, policy_weights
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.run import Run
from mdpkit.planning.solve import answered, check_model
from mdpkit.planning.tolerance import Tolerance

__all__ = ["evaluate", "policy_weights"]


def evaluate(
    mdp: MDP,
    policy: Any,
    tolerance: float | None = None,
    criterion: str | None = None,
    horizon: int | None = None,
    exact: bool = False,
    *,
    reach: Any = None,
    avoid: Any = (),
    minimize: Any = None,
    maximize: Any = None,
    final_values: Any = None,
    threads: int | None = None,
) -> Solution:
    """What a policy earns in each state, with a guaranteed bound. The other arguments are those of `mk.solve`.

    The policy is {state: action}, {state: {action: probability}}, a function that gives either, `"uniform"`, a
    solution, or a sequence of actions in the order of `mdp.states`. A finite-horizon solution is followed stage by
    stage.
    """
    check_model(mdp)
    if reach is None:
        mdp = pose(mdp, minimize, maximize, None, None)[0]
        if not mdp.objective and mdp.measures and isinstance(policy, Solution) and (own := policy.mdp.objective):
            mdp = mdp.with_objective(**own.arguments) if own.weights.keys() <= mdp.measures.keys() else mdp
    run = Run(tolerance=Tolerance.of(tolerance))
    with engine.using_threads(threads):
        staged = getattr(policy, "varies", False) and criterion is None
        horizon = policy.horizon if staged and horizon is None else horizon
        mdp, asked = reach_question(mdp, reach, avoid, minimize, criterion, horizon, exact)
        if staged or mdp.stages:
            plan, chances = _plan(mdp, policy, staged, asked, exact)
            return answered(mdp, asked, partial(asked.operator, mdp), run, exact, final_values, None, plan, chances)
        from_rules = None if exact else getattr(mdp, "evaluate_from_rules", None)
        if from_rules and (found := from_rules(policy, asked, run, final_values)):
            return cast(Solution, found)
        weights = policy_weights(mdp, policy, exact)
        followed = Policy(likeliest_rows(mdp.table, weights), weights)
        solution = answered(mdp, asked, partial(chain_operator, mdp, asked, followed), run, exact, final_values)
    return replace(solution, answer=solution.answer._replace(policy=followed.rows), weights=weights)


def _plan(mdp: MDP, policy: Any, varies: bool, criterion: Criterion, exact: bool) -> tuple[Array, dict[int, Array]]:
    """The rows that a policy takes with 1, 2, ... decisions left, and their weights where it randomises."""
    assert criterion.horizon is not None
    if varies and criterion.horizon > policy.horizon:
        raise ModelError(f"The policy covers {policy.horizon} decisions, not {criterion.horizon}.")
    plan, chances = np.empty((criterion.horizon, len(mdp.states)), INDEX), {}
    for left in range(1, criterion.horizon + 1):
        stage, choices = mdp.with_left(left), policy.at(left) if varies else policy
        weights = policy_weights(stage, choices.probabilities if varies and callable(choices) else choices, exact)
        plan[left - 1] = likeliest_rows(stage.table, weights)
        if np.count_nonzero(weights) > np.count_nonzero(~stage.table.terminal):
            chances[left] = weights
    return plan, chances
