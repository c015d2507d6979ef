"""The textbook methods. Each yields steps, and leaves it to the driver to bound their error and to stop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from mdpkit.kernels.table import Array
from mdpkit.planning.operators import Operator, Step

LARGEST_VALUE = 1e300
BATCH_WORK = 3_000_000  # of the sweeps between two steps: a few milliseconds


@dataclass
class Search:
    """What one run of a method is told, and what it reports."""

    policy: Array | None = None  # to begin with
    warm: bool = False  # whether it begins near the optimum
    stride: int | None = None  # the sweeps from one step to the next, if they are fixed
    goal: float = 0.0  # the residual that would end the solve: no method need aim lower
    may_fall: bool = False  # whether only rises count towards that goal, as for an upper bound
    limit: float = LARGEST_VALUE  # a value of this size shows that the search is in vain
    route: dict[str, str] = field(default_factory=dict)  # the name of each thing done, and a sentence about it

    def strides(self, operator: Operator, least: int = 1) -> Iterator[int]:
        """By default ever longer, because on a small model a look at the error costs more than a sweep."""
        done = 0
        while True:
            yield (stride := self.stride or max(least, min(done // 8, BATCH_WORK // operator.work)))
            done += stride


Method = Callable[[Operator, Array, Search], Iterator[Step]]
