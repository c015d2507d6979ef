"""Solves a model under the soft maximum."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.models.builders.packing import check_number
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import DISCOUNTED, FINITE, Criterion, check_answer
from mdpkit.planning.criteria.horizon import MAX_KEPT, Stage, Stages
from mdpkit.planning.driver import optimise
from mdpkit.planning.logit.operator import SoftMaximum
from mdpkit.planning.logit.results import LogitSolution
from mdpkit.planning.operators import Answer
from mdpkit.planning.policies import likeliest_rows
from mdpkit.planning.run import Run

MOST_ROUNDS = 50  # of Newton's method, which seldom needs ten


def solve_logit(
    mdp: MDP, criterion: Criterion, run: Run, logit: Any, final_values: Any, start: Array | None
) -> LogitSolution:
    if not (scale := float(check_number("logit", logit))) > 0:
        raise ModelError(f"logit is the scale of the noise, so it must be above 0, not {logit!r}.")
    if mdp.clock:  # the noise would come at every tick, so the answer would depend on the choice of clock
        raise ModelError("logit needs a model with separate decisions, not one of rates.")
    if criterion.name not in (DISCOUNTED, FINITE):
        raise ModelError("logit needs a discount below 1, such as 0.9999, or a horizon.")
    rows = criterion.operator(mdp, False)
    operator = SoftMaximum(rows, scale)
    if criterion.horizon is not None:
        if len(rows.table.rewards) * criterion.horizon > MAX_KEPT // 4:
            raise ModelError(f"With logit, state-action pairs times stages may be up to {MAX_KEPT // 4:,}.")
        hard = criterion.stages(mdp, rows, final_values)
        by_stage = partial(_stage_operator, mdp, criterion, scale) if mdp.stages else None
        stages = _SoftStages(operator, hard.final, criterion.horizon, by_stage=by_stage)
        stage, stages = stages.last(), replace(stages, chances=stages.found)
        run.iterations, run.route = criterion.horizon, {"soft": f"backward induction, with logit {scale:g}"}
        check_answer(answer := Answer(stage.values, stage.policy, stage.bound), operator, run)
        weights = stages.chances.get(criterion.horizon)
        return LogitSolution(mdp, criterion, run, answer, stages, stage.later, weights, logit=scale)
    if final_values is not None:
        raise ModelError("final_values needs a horizon.")
    if run.method == "auto" and operator.is_small:
        start = _newton(operator, operator.zeros() if start is None else start, run)
    check_answer(answer := optimise(operator, run, start), operator, run)
    run.route = {"soft": f"the soft maximum, with logit {scale:g}", **run.route}
    answer, weights = answer._replace(policy=likeliest_rows(rows.table, answer.policy)), answer.policy
    return LogitSolution(mdp, criterion, run, answer, weights=weights, logit=scale)


def _stage_operator(mdp: MDP, criterion: Criterion, scale: float, left: int) -> SoftMaximum:
    return SoftMaximum(criterion.operator(mdp.with_left(left), False), scale)


def _newton(operator: SoftMaximum, values: Array, run: Run) -> Array:
    """Values whose backup changes all by the same amount, up to rounding. The driver then proves their bound."""
    equations, has_ends = operator.policy_operator(), operator.terminal.any()
    for _ in range(MOST_ROUNDS):
        # Without an end, a constant added to all values changes nothing that matters, and values near 0 round less.
        step = operator.backup(values if has_ends else values - values.mean())
        if not step.residual > step.rounding:
            break
        changes = step.backed_up - step.values
        values = step.values + equations.solve(step.policy, changes if has_ends else changes - changes.mean())
        run.iterations += 1
    run.route["newton"] = "Newton's method, as the model is small"
    return step.values


@dataclass(frozen=True)
class _SoftStages(Stages):
    """Each stage has its likeliest rows as its policy, and leaves its probabilities in `found`."""

    found: dict[int, Array] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Stage]:
        for left, stage in enumerate(Stages(self.operator, self.final, self.horizon, by_stage=self.by_stage)):
            if not left:
                yield stage
                continue
            soft = self.by_stage(left) if self.by_stage else self.operator
            assert isinstance(soft, SoftMaximum)
            self.found[left] = stage.policy
            yield stage._replace(policy=likeliest_rows(soft.rows.table, stage.policy))
