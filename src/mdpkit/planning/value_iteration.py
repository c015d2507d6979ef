"""Value iteration."""

from collections.abc import Iterator

from mdpkit import engine
from mdpkit.kernels.bellman import sweep_repeatedly
from mdpkit.kernels.table import Array
from mdpkit.planning.bellman import Bellman, Step

BATCH_WORK = 3_000_000  # of the sweeps in one call: a few milliseconds


def value_iteration(bellman: Bellman, values: Array, stride: int | None = None) -> Iterator[Step]:
    """V(k+1) = T V(k). Yields every `stride` sweeps; by default less and less often, as small models need."""
    done, sweeps = 0, 0
    while True:
        step = bellman.backup(values)
        yield step._replace(sweeps=sweeps)
        sweeps = stride or next_stride(bellman, done)
        values = swept(bellman, step.backed_up, sweeps - 1, in_place=False)
        done += sweeps


def next_stride(bellman: Bellman, done: int) -> int:
    return max(1, min(done // 8, BATCH_WORK // bellman.table.size))


def swept(bellman: Bellman, values: Array, sweeps: int, in_place: bool) -> Array:
    """The values after some sweeps."""
    if not sweeps:
        return values
    table, even = bellman.table, values.copy()
    odd = even if in_place else values.copy()
    engine.run(sweep_repeatedly, table, bellman.discount, even, odd, sweeps, work=sweeps * table.size)
    return odd if sweeps % 2 else even
