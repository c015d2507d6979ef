"""Value iteration in place."""

from collections.abc import Iterator

from mdpkit.kernels.table import Array
from mdpkit.planning.methods import Search
from mdpkit.planning.operators import Operator, Step


def gauss_seidel(operator: Operator, values: Array, search: Search) -> Iterator[Step]:
    """Each state's backup uses the newest values of the states before it."""
    yield (step := operator.backup(values)._replace(sweeps=0))
    for sweeps in search.strides(operator, least=4):  # each look at the error costs one more sweep
        values = operator.sweep(values, sweeps, in_place=True)
        yield (step := operator.backup(values, step.policy, step.memo)._replace(sweeps=sweeps))
