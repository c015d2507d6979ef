"""Well-posed models that tend to make a solver crash, refuse, hang or crawl. Each stands for a whole kind."""

import numpy as np
from scipy import sparse, spatial

import mdpkit as mk


def queue(n: int, speeds: dict[int, float], arrivals: int = 35) -> tuple[mk.MDP, float]:
    """The least cost of emptying a queue, and that cost from the top. `speeds` is {percent served: price}.

    Slow speeds drift away from the goal, so an early policy may take extremely long to end.
    """
    rows = [
        (length, served, following, percent / 100, length + price)
        for length in range(1, n)
        for served, price in speeds.items()
        for following, percent in (
            (min(length + 1, n - 1), arrivals),
            (length - 1, served),
            (length, 100 - arrivals - served),
        )
    ]
    difference = total = 0.0  # V(s) - V(s - 1), from the top down
    for length in range(n - 1, 0, -1):
        difference = min((100 * (length + price) + arrivals * difference) / served for served, price in speeds.items())
        total += difference
    return mk.MDP.from_transitions(rows, discount=1, minimize=True, states=range(n)), total


def mixed_scales(n: int, seed: int, ends: bool = False) -> mk.MDP:
    """Short random moves, with costs from 1e-9 to 1e9."""
    random, states = np.random.default_rng(seed), np.arange(n)
    moves = [
        (3 * states + action, np.clip(states + random.integers(-4, 6, n), 0, n - 1), random.integers(1, 5, n))
        for action in range(3)
        for _ in range(3)
    ]
    rows, columns, weights = map(np.concatenate, zip(*moves, strict=True))
    transitions = sparse.csr_array((weights.astype(float), (rows, columns)), shape=(3 * n, n))
    transitions.data /= np.repeat(transitions.sum(axis=1), np.diff(transitions.indptr))
    rewards, kept = -(10.0 ** random.integers(-9, 10, 3 * n)), 3 * (n - ends)
    return mk.MDP.from_sparse(transitions[:kept], rewards[:kept], np.minimum(3 * np.arange(n + 1), kept), 1)


def hub(n: int = 20_000) -> mk.MDP:
    """One long row, whose rounding must not widen the bound of every state."""
    cost = np.random.default_rng(0).integers(1, 100, (n, 2)) / 4
    rows = [(0, "spread", state, 1 / n, -1) for state in range(n)]
    for s in range(1, n):
        rows += [
            (s, "on", (s + 1) % n, 0.75, -cost[s, 0]),
            (s, "on", s - 1, 0.25, -cost[s, 0]),
            (s, "reset", 0, 1, -cost[s, 1]),
        ]
    return mk.MDP.from_transitions(rows, discount=0.9999)


def roads(n: int, seed: int = 0) -> mk.MDP:
    """Slippery ways to one depot, between places in no order."""
    places = np.random.default_rng(seed).random((n, 2))
    lengths, near = spatial.cKDTree(places).query(places, 7)
    staying = np.repeat(np.arange(n)[:, None], 6, axis=1)
    successors, rows = np.stack([near[:, 1:], np.roll(near[:, 1:], -1, axis=1), staying], axis=2)[1:], 6 * (n - 1)
    transitions = sparse.csr_array(
        (np.tile([0.8, 0.1, 0.1], rows), successors.ravel(), 3 * np.arange(rows + 1)), shape=(rows, n)
    )
    return mk.MDP.from_sparse(transitions, -100 * lengths[1:, 1:].ravel(), np.r_[0, 6 * np.arange(n)], 1)


def corridor(n: int = 500) -> mk.MDP:
    """Many policies tie, and most of them take extremely long to reach an end of the corridor."""
    pays = {0: 1, n - 1: 2}
    return mk.MDP.from_transitions(
        (state, action, min(max(state + way * sign, 0), n - 1), chance, pays.get(state, -1))
        for state in range(n)
        for action, way in (("left", -1), ("right", 1), ("stay", 0))
        for sign, chance in ((1, 0.8), (-1, 0.2))
    )


def ladder(n: int = 3888) -> mk.MDP:
    """A slip leads back to the last landing."""
    cost = np.random.default_rng(0).integers(1, 10, (n, 2)).tolist()
    rows = [
        (s, action, min(max(following, 0), n - 1), chance, -cost[s][action])
        for s in range(n - 1)
        for action, following, chance in (
            (0, s + 1, 0.9),
            (0, s // 50 * 50, 0.1),
            (1, s + 1, 0.5),
            (1, s - 1, 0.4),
            (1, s + 3, 0.1),
        )
    ]
    return mk.MDP.from_transitions(rows, discount=0.999)
