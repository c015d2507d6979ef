"""Value iteration."""

from collections.abc import Iterator

from mdpkit.kernels.table import Array
from mdpkit.planning.methods import Search
from mdpkit.planning.operators import Operator, Step


def value_iteration(operator: Operator, values: Array, search: Search) -> Iterator[Step]:
    """V(k+1) = T V(k), where T V(s) is the greatest R(s, a) + discount * E[V(s')] over the actions a."""
    yield (step := operator.backup(values)._replace(sweeps=0))
    for sweeps in search.strides(operator):
        values = operator.sweep(step.backed_up, sweeps - 1) if sweeps > 1 else step.backed_up
        yield (step := operator.backup(values, step.policy, step.memo)._replace(sweeps=sweeps))
