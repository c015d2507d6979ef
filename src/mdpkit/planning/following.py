"""What a given policy earns, with a guaranteed bound."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mdpkit.graphs.subtables import chain_of
from mdpkit.kernels.table import Array, Number
from mdpkit.models.checks import check_numbers
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import Criterion, check_answer
from mdpkit.planning.criteria.horizon import Stages
from mdpkit.planning.operators import Answer
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.policies import mixed, normalised
from mdpkit.planning.run import Run


class Policy(NamedTuple):
    """A policy as rows of a model's table."""

    rows: Array  # of each state, or its likeliest; with a plan, at the first decision
    weights: Array | None = None  # the probability of each row, if it is given that way
    plan: Array | None = None  # the rows with 1, 2, ... decisions left, if they vary
    chances: Mapping[int, Array] = {}  # {decisions left: weights}, where a plan randomises


def chain_operator(mdp: MDP, criterion: Criterion, policy: Policy, exact: bool) -> StoredRows:
    """The model with one row in each state, for a policy that does not vary in time."""
    operator, weights = criterion.operator(mdp, exact), policy.weights
    if weights is None or np.count_nonzero(weights) == np.count_nonzero(~mdp.table.terminal):
        return operator.on(chain_of(operator.table, policy.rows))
    chain = mixed(mdp.numbers(exact), normalised(mdp.table, weights, exact))
    if exact:
        return operator.on(chain.table)
    checked = check_numbers(chain, mdp.place, mdp.sign)
    roundoff, error = checked.roundoff + operator.roundoff, 2 * checked.reward_error + operator.reward_error
    return StoredRows(checked.numbers.table, operator.discount, roundoff, error)


def total_from_start(
    mdp: MDP, measure: str, criterion: Criterion, policy: Policy, run: Run, exact: bool
) -> tuple[Number, Number]:
    """One measure's total, without any final values, and its bound: finer than the run's, as limits rest on it."""
    final = None if criterion.horizon is None else np.zeros(len(mdp.states))
    aside = Run(tolerance=replace(run.tolerance, share=0.01))
    values, _, bound = earnings(mdp.with_objective(maximize=measure), criterion, policy, aside, exact, final)[0]
    start = mdp.start_weights(exact)
    with np.errstate(invalid="ignore"):
        total = 0 + start[start != 0] @ values[start != 0]
    return total if exact else float(total), bound


def earnings(
    mdp: MDP, criterion: Criterion, policy: Policy, run: Run, exact: bool, final_values: Any = None
) -> tuple[Answer, Stages | None, Array | None]:
    """The policy's values and, with a horizon, its stages and the values after its first decision."""
    if criterion.horizon is None:
        answer = criterion.answer(mdp, lambda exact: chain_operator(mdp, criterion, policy, exact), run, exact)
        return answer._replace(policy=policy.rows), None, None
    operator = chain_operator(mdp, criterion, policy, exact) if policy.plan is None else criterion.operator(mdp, exact)
    stages = criterion.stages(mdp, operator, final_values, policy.plan).randomising(policy.chances)
    stage = stages.last()
    check_answer(answer := Answer(stage.values, policy.rows, stage.bound), operator, run)
    return answer, stages, stage.later
