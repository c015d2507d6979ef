"""A two-level preconditioner: Gauss-Seidel for the fine detail, and a chain of clusters for what drifts slowly."""

from mdpkit.kernels.hints import any_order
from mdpkit.kernels.linear import System, dot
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


@any_order
def restrict(system: System, swept: Array, group: Array, coarse: Array) -> None:
    """Add up by cluster the residual that a forward sweep from zero leaves."""
    for i in range(len(swept)):
        coarse[group[i]] += dot(system, system.highs[i], system.starts[i + 1], swept)


@any_order
def prolong(system: System, inverses: Array, constants: Array, group: Array, coarse: Array, solution: Array) -> None:
    """Add each cluster's correction to its states, then sweep backwards."""
    for i in range(len(solution)):
        solution[i] += coarse[group[i]]
    for i in range(len(solution) - 1, -1, -1):
        earlier = constants[i] + dot(system, system.starts[i], system.lows[i], solution)
        solution[i] = inverses[i] * (earlier + dot(system, system.highs[i], system.starts[i + 1], solution))
