"""Large benchmark models as plain arrays, so that every solver is timed on the same work.

Each family has a different structure, and rewards a different algorithm. All maximise reward.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats


class Workload(NamedTuple):
    transitions: sparse.csr_matrix  # one row per (state, action) pair, one column per next state
    rewards: np.ndarray  # expected reward of each pair
    offsets: np.ndarray  # state s owns the rows offsets[s]:offsets[s + 1]
    discount: float


def pack(successors, probabilities, rewards, actions_per_state, discount) -> Workload:
    """Build a workload from fixed-width rows; repeated successors are summed, zeros dropped."""
    n_pairs, width = successors.shape
    offsets = np.concatenate([[0], np.cumsum(actions_per_state)])
    weights = np.broadcast_to(probabilities, successors.shape).astype(float).ravel()
    matrix = sparse.csr_matrix(
        (weights, successors.astype(np.int32).ravel(), np.arange(n_pairs + 1) * width),
        shape=(n_pairs, len(offsets) - 1),
    )
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return Workload(matrix, np.asarray(rewards, float).ravel(), offsets, discount)


def random_sparse(states=200_000, actions=5, branching=20, discount=0.99, seed=0) -> Workload:
    """No structure and fast mixing: bound by memory traffic."""
    rng = np.random.default_rng(seed)
    successors = rng.integers(states, size=(states * actions, branching), dtype=np.int32)
    weights = rng.exponential(size=successors.shape)
    weights /= weights.sum(1, keepdims=True)
    return pack(successors, weights, rng.normal(size=states * actions), np.full(states, actions), discount)


def slippery_maze(side=500, walls=0.2, slip=0.1, discount=0.999, seed=0) -> Workload:
    """Reach one absorbing cell at a cost of 1 a step: values must travel a long way."""
    from scipy import ndimage

    rng = np.random.default_rng(seed)
    regions, _ = ndimage.label(rng.random((side, side)) > walls)
    free = np.pad(regions == np.bincount(regions[regions > 0]).argmax(), 1)
    n = int(free.sum())
    index = np.full(free.shape, -1)
    index[free] = np.arange(n)
    rows, cols = np.nonzero(free)
    moves = np.stack([index[rows + dr, cols + dc] for dr, dc in [(-1, 0), (0, 1), (1, 0), (0, -1)]], 1)
    moves = np.where(moves < 0, np.arange(n)[:, None], moves)
    goal = rng.integers(n)
    moves[goal] = goal
    successors = np.stack([moves, np.roll(moves, 1, 1), np.roll(moves, -1, 1)], 2).reshape(-1, 3)
    rewards = np.full((n, 4), -1.0)
    rewards[goal] = 0
    return pack(successors, [1 - 2 * slip, slip, slip], rewards, np.full(n, 4), discount)


def inventory(capacity=3000, max_order=200, mean_demand=20.0, discount=0.995) -> Workload:
    """Lost sales with a fixed order cost: many actions, and many pairs share one distribution."""
    demand = np.arange(int(mean_demand + 5 * mean_demand**0.5))
    weights = stats.poisson.pmf(demand, mean_demand)
    weights /= weights.sum()
    counts = np.minimum(max_order, capacity - np.arange(capacity + 1)) + 1
    stock = np.repeat(np.arange(capacity + 1), counts)
    order = np.arange(len(stock)) - np.repeat(np.cumsum(counts) - counts, counts)
    level = stock + order
    sales = np.minimum(np.arange(capacity + 1)[:, None], demand) @ weights
    rewards = 4 * sales[level] - 2 * order - 30 * (order > 0) - 0.05 * level
    return pack(np.maximum(level[:, None] - demand, 0), weights, rewards, counts, discount)


def savings(assets=700, incomes=7, discount=0.98) -> Workload:
    """A household picks next year's assets under income risk: hundreds of actions a state."""
    grid = np.linspace(0, 40, assets)
    log_income = np.linspace(-0.9, 0.9, incomes)
    shocks = stats.norm.pdf(log_income[None, :], 0.9 * log_income[:, None], 0.25)
    shocks /= shocks.sum(1, keepdims=True)
    consumption = (1.015 * grid[:, None] + np.exp(log_income)).reshape(-1, 1) - grid
    state, choice = np.nonzero(consumption > 0)
    successors = choice[:, None] * incomes + np.arange(incomes)
    rewards = np.log(consumption[state, choice])
    return pack(successors, shocks[state % incomes], rewards, np.bincount(state), discount)


def tandem_queue(size=300, arrival=0.3, discount=0.999) -> Workload:
    """Two queues in series, each served slowly or fast: a slowly mixing walk with no end state."""
    first, second = np.divmod(np.arange(size * size), size)
    here = first * size + second
    arrive = np.where(first < size - 1, here + size, here)
    pass_on = np.where((first > 0) & (second < size - 1), here - size + 1, here)
    leave = np.where(second > 0, here - 1, here)
    successors = np.repeat(np.stack([arrive, pass_on, leave, here], 1), 4, 0)
    rates = np.array([[a, b] for a in (0.25, 0.345) for b in (0.25, 0.345)])
    weights = np.column_stack([np.full(4, arrival), rates, 1 - arrival - rates.sum(1)])
    rewards = -0.01 * (first + 1.5 * second)[:, None] - 0.4 * (rates > 0.3).sum(1)
    return pack(successors, np.tile(weights, (size * size, 1)), rewards, np.full(size * size, 4), discount)


def replacement(mileages=100_000, reach=30, discount=0.9999) -> Workload:
    """Keep or replace an engine as it wears: one long cycle, and a discount very close to 1."""
    steps = np.arange(reach)
    weights = stats.binom.pmf(steps, reach - 1, 0.4)
    wear = np.arange(mileages)
    starts = np.column_stack([wear, np.zeros_like(wear)]).reshape(-1, 1)
    rewards = np.column_stack([-wear / mileages, np.full(mileages, -800.0)])
    return pack(np.minimum(starts + steps, mileages - 1), weights, rewards, np.full(mileages, 2), discount)


def staged(stages=400, width=1000, actions=4, branching=4, discount=0.999, seed=0) -> Workload:
    """A project in stages, its states numbered at random: acyclic apart from the last stage."""
    rng = np.random.default_rng(seed)
    n = stages * width
    place = rng.permutation(n)
    stage = np.repeat(np.argsort(place) // width, actions)
    successors = place[
        (np.minimum(stage + 1, stages - 1) * width)[:, None] + rng.integers(width, size=(n * actions, branching))
    ]
    last = stage == stages - 1
    successors[last] = np.repeat(np.arange(n), actions)[last, None]
    weights = rng.dirichlet(np.ones(branching), n * actions)
    return pack(successors, weights, np.where(last, 0, rng.random(n * actions)), np.full(n, actions), discount)


FAMILIES = [random_sparse, slippery_maze, inventory, savings, tandem_queue, replacement, staged]
