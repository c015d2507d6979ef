"""A run over ranks: it saves its steps, and gives up splitting a model where that does not pay."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from mdpkit.distributed.checkpoint import Checkpoint, Saved
from mdpkit.distributed.operator import BlockOperator
from mdpkit.kernels.pace import Pace
from mdpkit.kernels.table import Array
from mdpkit.planning.methods import Search
from mdpkit.planning.methods.modified_policy_iteration import Progress
from mdpkit.planning.operators import Operator, Step
from mdpkit.planning.run import Run

WHOLE = 50_000_000  # transitions, which one rank solves in about 2 GB
EXCHANGES = Pace(40, 40)  # of ghosts; a model that needs more gains less from the ranks than from its graph


@dataclass
class BlockRun(Run):
    checkpoint: Checkpoint | None = None
    refining: bool = False  # then a step holds only corrections to the values

    def steps(self, operator: Operator, values: Array, search: Search) -> Iterator[tuple[Step, bool]]:
        checkpoint, self.refining = None if self.refining else self.checkpoint, True
        for step, last in self._split_while_it_pays(cast(BlockOperator, operator), values, search):
            if checkpoint:
                checkpoint.offer(Saved(step.backed_up, self.iterations))
            yield step, last

    def _split_while_it_pays(
        self, operator: BlockOperator, values: Array, search: Search
    ) -> Iterator[tuple[Step, bool]]:
        """A model that mixes slowly needs the order of its whole graph. If it is small enough, rank 0 takes it over."""
        transitions = sum(operator.all_gather(operator.local.work))
        fits = self.method == "auto" and not operator.stored() and transitions <= WHOLE
        halo, progress = operator.halo, None
        for step, last in super().steps(operator, values, search):
            yield step, last
            progress = progress or Progress(EXCHANGES, step.residual)
            progress.record(halo.exchanges, step.residual)
            halo.exchanges = 0
            if fits and not progress.on_pace:
                values, whole = operator.solved_whole(search.goal)
                self.iterations += whole.iterations
                self.route |= {"whole": "solved whole on rank 0, as it fits there and mixes slowly", **whole.route}
                search.route.clear()
                yield from super().steps(operator, values, Search(warm=True, goal=search.goal))
