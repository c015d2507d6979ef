"""A two-level preconditioner: Gauss-Seidel for the fine detail, and a chain of clusters for what drifts slowly."""

from typing import NamedTuple

from mdpkit.kernels.hints import any_order
from mdpkit.kernels.linear import System, dot, solve_lower
from mdpkit.kernels.parts import Callback, call, takes_parts
from mdpkit.kernels.table import NONE, Array


def cluster(system: System, size: int, group: Array, queue: Array) -> int:
    """Grow clusters of `size` linked states, breadth first, and count them. A stunted one joins a neighbour."""
    count = 0
    for seed in range(len(group)):
        if group[seed] != NONE:
            continue
        queue[0], group[seed] = seed, count
        head, found, neighbour = 0, 1, count
        while head < found < size:
            for entry in range(system.starts[queue[head]], system.starts[queue[head] + 1]):
                state = system.columns[entry]
                if group[state] == NONE and found < size:
                    queue[found], group[state] = state, count
                    found += 1
                elif group[state] < count == neighbour:
                    neighbour = group[state]
            head += 1
        if 3 * found < size and neighbour != count:
            for member in range(found):
                group[queue[member]] = neighbour
        else:
            count += 1
    return count


def lump(system: System, group: Array, diagonal: Array, sources: Array, targets: Array, weights: Array) -> int:
    """Add up the equations and the unknowns of each cluster. Lists the links between clusters, and gives how many."""
    count = 0
    for i in range(len(group)):
        diagonal[group[i]] += system.diagonal[i]
        for entry in range(system.starts[i], system.starts[i + 1]):
            if group[system.columns[entry]] == group[i]:
                diagonal[group[i]] -= system.weights[entry]
            else:
                sources[count], targets[count] = group[i], group[system.columns[entry]]
                weights[count] = system.weights[entry]
                count += 1
    return count


class Clusters(NamedTuple):
    """Preconditions BiCGSTAB from the right."""

    group: Array  # the cluster of each state
    coarse: Array  # a number for each cluster
    solve_coarse: Callback  # replaces the residuals in `coarse` with corrections

    def pooled_sum(self, term: float) -> float:
        return term

    def multiply(
        self, system: System, inverses: Array, vector: Array, upper: Array, lower: Array, result: Array
    ) -> None:
        precondition(system, inverses, self, vector, upper, lower)
        # After a backward sweep, the residual is what the earlier columns have changed by since it read them.
        for i in range(len(vector)):
            result[i] = vector[i] + lower[i] - dot(system, system.starts[i], system.lows[i], upper)


@takes_parts
@any_order
def precondition(
    system: System, inverses: Array, clusters: Clusters, vector: Array, result: Array, read: Array
) -> None:
    """Sweep forwards, correct each cluster, and sweep back. Keeps in `read` that sweep's sums over earlier columns."""
    group, coarse = clusters.group, clusters.coarse
    solve_lower(system, inverses, vector, result)
    for name in range(len(coarse)):
        coarse[name] = 0
    for i in range(len(vector)):
        coarse[group[i]] += dot(system, system.highs[i], system.starts[i + 1], result)
    call(clusters.solve_coarse, 0)
    for i in range(len(vector)):
        result[i] += coarse[group[i]]
    for i in range(len(vector) - 1, -1, -1):
        read[i] = dot(system, system.starts[i], system.lows[i], result)
        result[i] = inverses[i] * (vector[i] + read[i] + dot(system, system.highs[i], system.starts[i + 1], result))
