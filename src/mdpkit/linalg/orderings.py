"""Orders in which to eliminate a system's unknowns. The hubs come last, as they would link all that follows them."""

import numpy as np

from mdpkit.graphs.graph import Graph
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import INDEX, Array, Table, boundaries

HUB = 20  # times the usual number of links


def multilevel(system: System) -> Array:
    """A random half of the unknowns, then half of the rest, and so on.

    Those that are left always form a coarser copy of the whole chain. So incomplete factors carry values across it in
    a few iterations, however wide it is, as multigrid does.
    """
    levels = np.random.default_rng(0).geometric(0.5, len(system.diagonal)).astype(np.uint8)
    return _hubs_last(np.argsort(levels, kind="stable").astype(INDEX), _hubs(system))


def cuthill_mckee(system: System) -> Array:
    """Breadth first. Elimination then adds few entries if the system is long and thin."""
    n, hubs = len(system.diagonal), _hubs(system)
    rows, columns = np.repeat(np.arange(n, dtype=INDEX), np.diff(system.starts)), system.columns
    plain = ~hubs[rows] & ~hubs[columns]
    sources, targets = np.append(rows[plain], columns[plain]), np.append(columns[plain], rows[plain])
    starts, nothing = boundaries(np.bincount(sources, minlength=n)), np.empty(0)
    both_ways = Graph(Table.of(np.arange(n + 1), starts, targets[np.argsort(sources)], nothing, nothing))
    return _hubs_last(both_ways.thin_layers(), hubs)


def _hubs(system: System) -> Array:
    links = np.diff(system.starts) + np.bincount(system.columns, minlength=len(system.diagonal))
    return np.asarray(links > HUB * links.mean())


def _hubs_last(order: Array, hubs: Array) -> Array:
    return np.append(order[~hubs[order]], order[hubs[order]])
