"""Value iteration in place."""

from collections.abc import Iterator

from mdpkit.kernels.table import Array
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.value_iteration import next_stride, swept


def gauss_seidel(bellman: Bellman, values: Array, stride: int | None = None) -> Iterator[Step]:
    """Each state's backup uses the newest values of the states before it. Yields every `stride` sweeps."""
    done, sweeps = 0, 0
    while True:
        yield bellman.backup(values)._replace(sweeps=sweeps)
        sweeps = stride or max(4, next_stride(bellman, done))  # each look at the error costs a sweep
        values = swept(bellman, values, sweeps, in_place=True)
        done += sweeps
