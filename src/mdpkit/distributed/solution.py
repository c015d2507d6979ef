"""The result of a solve over MPI."""

from pathlib import Path

import numpy as np

from mdpkit.distributed.block import Block
from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath
from mdpkit.kernels.table import Array, frozen
from mdpkit.models.labels import Label
from mdpkit.planning.criteria import Criterion
from mdpkit.planning.operators import Answer
from mdpkit.planning.results.solution import Solution, limit_matters
from mdpkit.planning.run import Run


class BlockSolution:
    """The solution of one rank's block: `states`, which stand at the positions `first:last` of the whole model.

    `error_bound`, `start_value` and the other single figures are about the whole model, and the same on every rank.
    """

    def __init__(
        self, block: Block, criterion: Criterion, run: Run, answer: Answer, later: Array | None, limited: Array | None
    ) -> None:
        """`later` has the values after the first decision of a horizon, and `limited` those within a step limit."""
        halo = block.halo
        later = None if later is None else halo.extended(later)
        answer = answer._replace(values=halo.extended(answer.values))
        self.block, self.local = block, Solution(block.mdp, criterion, run, answer, later=later)
        self.states, self.n_states = block.states, block.source.n_states
        self.first, self.last = block.first, block.first + halo.own
        self.criterion, self.discount, self.horizon = criterion.name, criterion.discount, criterion.horizon
        self.method, self.iterations, self.history, self.note = run.method, run.iterations, run.history, self.local.note
        self.route = self.local.route
        self.error_bound = float(answer.bound)
        self.start_value = self._from_start(self.values)
        self.values_within_limit = self.start_value_within_limit = None
        if limited is not None:
            limited = frozen(0 + block.mdp.sign * limited)
            if any(block.team.all_gather(limit_matters(limited, self.values, self.error_bound))):
                self.values_within_limit, self.start_value_within_limit = limited, self._from_start(limited)

    @property
    def values(self) -> Array:
        """The value of each of this rank's states."""
        return self.local.values[: len(self.states)]

    @property
    def policy(self) -> Array:
        """The action of each of this rank's states; `None` if it is terminal."""
        return self.local.policy

    def value(self, state: Label) -> float:
        return float(self.local.value(self._own(state)))

    def action(self, state: Label) -> Label:
        return self.local.action(self._own(state))

    def q(self, state: Label) -> dict[Label, float]:
        return self.local.q(self._own(state))

    def gather(self) -> tuple[Array, Array] | None:
        """The values and policy of the whole model on rank 0, and `None` on the others. All ranks must call this."""
        team = self.block.team
        with team.together():
            whole = team.concatenated(self.values), team.concatenated(self.policy)
        return None if team.rank else whole

    def columns(self) -> dict[str, Array]:
        """What a table lists for each of this rank's states."""
        limited = {} if self.values_within_limit is None else {"value_within_limit": self.values_within_limit}
        return {"value": self.values, "action": self.policy, **limited}

    def write(self, path: FilePath) -> None:
        """Write every state to a .csv, .json or .xlsx file, as `mdpkit solve` does. All ranks must call this."""
        from mdpkit.distributed.report import write_records

        with self.block.team.together():
            if (suffix := Path(path).suffix.lower()) not in (".csv", ".json", ".xlsx"):
                raise ModelError(f"{path}: The name of a file of results must end in .csv, .json or .xlsx.")
            write_records(self, suffix[1:], path)

    def _own(self, state: Label) -> Label:
        if state not in self.states:
            held = f"the positions {self.first}:{self.last}"
            raise ModelError(f"This rank holds {held}, and the state {state!r} is not among them. See `gather`.")
        return state

    def _from_start(self, values: Array) -> float:
        if (start := self.block.start) is not None:
            weights, values = np.array(list(start.values()), float), values[list(start)]
        else:
            weights = ~self.block.table.terminal
        total, weight = self.block.team.meet((weights * values).sum(), weights.sum()).sum(axis=1)
        return float(total / weight) if weight else 0.0

    def __repr__(self) -> str:
        states = f"states {self.first:,}:{self.last:,} of {self.n_states:,}"
        return f"<BlockSolution: {states}, {self.criterion}, error at most {self.error_bound:.2g}; {self.note}>"
