"""The result of a solve over MPI."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np

from mdpkit.distributed.block import Block
from mdpkit.distributed.operator import BlockOperator
from mdpkit.distributed.run import BlockRun
from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath
from mdpkit.kernels.table import Array, Number, frozen
from mdpkit.models.labels import Label
from mdpkit.planning.criteria import Criterion
from mdpkit.planning.criteria.horizon import Stages
from mdpkit.planning.driver import optimise
from mdpkit.planning.following import Policy, chain_operator
from mdpkit.planning.operators import Answer
from mdpkit.planning.results.solution import Solution, limit_matters
from mdpkit.planning.run import Run


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class BlockSolution(Solution):
    """The solution of one rank's block: `states`, which stand at the positions `first:last` of the whole model.

    `error_bound`, `start_value`, `measures` and the other single figures are about the whole model, and the same on
    every rank. What follows the policy from block to block, such as `simulate`, is refused.
    """

    block: Block
    start_value: float = 0.0
    values_within_limit: Array | None = None
    start_value_within_limit: float | None = None

    @classmethod
    def of(cls, block: Block, criterion: Criterion, run: Run, answer: Answer, later: Array | None) -> Self:
        """Work out at once all the figures that need the other ranks."""
        mdp, halo, horizon, limit = block.mdp, block.halo, criterion.horizon, block.mdp.time_limit
        operator = BlockOperator(criterion.operator(mdp, exact=False), halo)
        stages = Stages(operator, operator.zeros(), horizon or 0)
        figures: dict[str, Any] = {"start_value": block.from_start(mdp.sign * answer.values), "totals": {}}
        if limit is not None and (horizon is None or limit < horizon):
            policies = answer.policy if horizon is None else stages.policies[-limit:]
            limited = _within_limit(operator, np.broadcast_to(policies, (limit, halo.own)), horizon is None)
            if any(halo.team.all_gather(limit_matters(limited, answer.values, answer.bound))):
                limited = frozen(0 + mdp.sign * limited)
                figures |= {"values_within_limit": limited, "start_value_within_limit": block.from_start(limited)}
        for name in mdp.measures:
            paying = mdp.with_objective(maximize=name)
            if horizon is None:
                chain = BlockOperator(chain_operator(paying, criterion, Policy(answer.policy), exact=False), halo)
                values, _, bound = optimise(chain, BlockRun(tolerance=run.tolerance))
            else:
                operator = BlockOperator(criterion.operator(paying, exact=False), halo)
                values, _, bound, _ = replace(stages, operator=operator, plan=stages.policies).last()
            figures["totals"][name] = block.from_start(values), bound
        answer = Answer(halo.extended(answer.values), answer.policy, float(answer.bound))
        return cls(mdp, criterion, run, answer, later=later, block=block, **figures)

    states = property(lambda self: self.block.states)
    first = property(lambda self: self.block.halo.first)
    last = property(lambda self: self.first + len(self.states))
    n_states = property(lambda self: self.block.source.n_states)

    @cached_property
    def values(self) -> Array:
        """The value of each of this rank's states."""
        return self._reported(self.answer.values[: len(self.states)])

    def value(self, state: Label) -> Number:
        return super().value(self._own(state))

    def action(self, state: Label) -> Label:
        return super().action(self._own(state))

    def q(self, state: Label) -> dict[Label, Number]:
        return super().q(self._own(state))

    def gather(self) -> tuple[Array, Array] | None:
        """The values and policy of the whole model on rank 0, and `None` on the others. All ranks must call this."""
        team = self.block.halo.team
        with team.together():
            whole = team.concatenated(self.values), team.concatenated(self.policy)
        return None if team.rank else whole

    def write(self, path: FilePath) -> None:
        """Write every state to a .csv, .json or .xlsx file, as `mdpkit solve` does. All ranks must call this."""
        from mdpkit.distributed.report import write_records

        with self.block.halo.team.together():
            if (suffix := Path(path).suffix.lower()) not in (".csv", ".json", ".xlsx"):
                raise ModelError(f"{path}: The name of a file of results must end in .csv, .json or .xlsx.")
            write_records(self, suffix[1:], path)

    def _own(self, state: Label) -> Label:
        if state not in self.states:
            held = f"the positions {self.first}:{self.last}"
            raise ModelError(f"This rank holds {held}, and the state {state!r} is not among them. See `gather`.")
        return state

    def _refuse(self, *_: Any) -> NoReturn:
        raise ModelError("This needs the whole model, and a rank holds only its block. See `gather` and `write`.")

    at = save = _refuse  # type: ignore[assignment]
    _behaviour = property(_refuse)
    _repr_html_ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        states = f"states {self.first:,}:{self.last:,} of {self.n_states:,}"
        return f"<BlockSolution: {states}, {self.criterion}, error at most {self.error_bound:.2g}; {self.note}>"


def _within_limit(operator: BlockOperator, policies: Array, stationary: bool) -> Array:
    """What these policies earn from each state, the last being the first decision's."""
    values = operator.zeros()
    for policy in policies:
        later, values = values, operator.follow(policy, values)
        if stationary and operator.largest(values - later) == 0:
            break
    return values
