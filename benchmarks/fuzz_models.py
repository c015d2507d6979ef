"""Seeded models of 300 to 30,000 states: a shape, some twists and a kind of reward, under one of the four criteria."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

import mdpkit as mk

CRITERIA = ("discounted", "total", "average", "finite-horizon")
SMALLEST, LARGEST = 300, 30_000


class Case(NamedTuple):
    kind: str
    criterion: str
    weights: sparse.csr_array  # whole numbers, with a row for each state and action; a row's shares are its chances
    rewards: np.ndarray  # to be maximised
    offsets: np.ndarray
    discount: float
    horizon: int | None
    minimize: bool  # whether mdpkit is given the rewards as costs

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def mdp(self) -> mk.MDP:
        chances = self.weights.copy()
        chances.data /= np.repeat(chances.sum(axis=1), np.diff(chances.indptr))
        rewards = 0 - self.rewards if self.minimize else self.rewards
        return mk.MDP.from_sparse(chances, rewards, self.offsets, self.discount, minimize=self.minimize)

    def solve(self, **options):
        return mk.solve(self.mdp(), criterion=self.criterion, horizon=self.horizon, **options)


# A shape gives the next states and their weights, as arrays indexed by state, action and outcome. State 0 is the goal.


def _weights(random, shape):
    return random.integers(1, 5, shape)


def _here(n):
    return np.arange(n)[:, None, None]


def line(random, n, actions):
    shape, reach = (n, actions, random.integers(1, 5)), random.integers(2, 6)
    return _here(n) + random.integers(-reach - 1, reach + 1, shape), _weights(random, shape)


def queue(random, n, actions):
    """The slow speeds drift away from the goal."""
    served = np.linspace(random.integers(15, 35), random.integers(36, 60), actions).round()
    weights = np.stack([np.full(actions, 35), served, 65 - served], axis=1)
    return _here(n) + np.tile([1, -1, 0], (actions, 1)), np.tile(weights, (n, 1, 1))


def wells(random, n, actions):
    """The drift changes direction from one stretch to the next, and only some actions can overcome it."""
    drift = np.repeat(random.integers(-3, 4, n), random.integers(5, 200))[:n, None]
    forward = 10 + drift + np.linspace(3, -random.integers(2, 7), actions).round()
    return _here(n) + np.tile([1, -1], (actions, 1)), np.stack([forward, 20 - forward], axis=2)


def grid(random, n, actions):
    width = int(random.integers(4, min(n**0.5, 200_000 / n + 8)))
    turns = np.arange(4)[:, None] + [0, 1, 3]
    across, down = np.array([-1, 0, 1, 0])[turns % 4], np.array([0, -1, 0, 1])[turns % 4]
    row, column = np.divmod(_here(n), width)
    following = np.maximum(row + down, 0) * width + np.clip(column + across, 0, width - 1)
    return following, np.tile([random.integers(1, 19), 1, 1], (n, 4, 1))


def clusters(random, n, actions):
    """Well-mixed groups, with few links between them."""
    size, shape = random.integers(5, 60), (n, actions, random.integers(2, 4))
    link = random.choice([0, -1, 1], shape, p=[0.94, 0.04, 0.02])
    return (_here(n) // size + link) * size + random.integers(0, size, shape), _weights(random, shape)


def layers(random, n, actions):
    """Nearly acyclic."""
    shape = (n, actions, random.integers(1, 4))
    back = random.random(shape) < random.choice([0, 0.002, 0.05])
    return _here(n) + np.where(back, 1, -1) * random.integers(1, 30, shape), _weights(random, shape)


def ladder(random, n, actions):
    """A slip leads back to the last landing."""
    shape, flight = (n, actions, 1), random.integers(5, 80)
    landing = np.broadcast_to((_here(n) // flight + 1) * flight - 1, shape)
    following = np.concatenate([_here(n) - random.integers(1, 4, shape), landing], axis=2)
    return following, np.concatenate([random.integers(5, 40, shape), np.ones(shape, int)], axis=2)


def ring(random, n, actions):
    """Periodic: every move is an odd number of places."""
    shape = (n, actions, random.integers(1, 3))
    return (_here(n) + random.choice([-3, -1, 1], shape)) % (n - n % 2), _weights(random, shape)


def smooth(random, n, actions):
    """Long rows of smoothly varying chances, as in a model of stock."""
    spread = np.arange(-10, 11)
    following = _here(min(n, 3000)) + spread + np.linspace(2, -4, actions).round().astype(int)[:, None]
    return following, np.broadcast_to(np.ceil(1000 * np.exp(-((spread / random.uniform(2, 6)) ** 2))), following.shape)


def scattered(random, n, actions):
    """Any state may follow any other. These are kept small, since the check's elimination fills them in."""
    shape = (min(n, 1000), actions, random.integers(1, 4))
    return random.integers(0, shape[0], shape), _weights(random, shape)


SHAPES = (line, queue, wells, grid, clusters, layers, ladder, ring, smooth, scattered)
TWISTS = ("traps", "rare exits", "long rows", "free moves", "ties", "uneven", "shuffled")
PAYMENTS = ("unit costs", "costs", "rising costs", "mixed scales", "sparse costs", "rewards", "prize", "penalty")


def model(seed: int) -> Case:
    """The case of a seed. `model(seed).mdp()` is its model, and `model(seed).solve()` asks its question."""
    random, criterion = np.random.default_rng(seed), CRITERIA[seed % 4]
    shape, payment = SHAPES[random.integers(len(SHAPES))], str(random.choice(PAYMENTS))
    twists = [twist for twist in TWISTS if random.random() < 0.3]
    size = int(SMALLEST * (LARGEST / SMALLEST) ** (random.random() ** 1.5))
    following, weights = shape(random, size, random.integers(2, 5))
    n, actions, _ = following.shape
    following, weights = np.clip(following, 0, n - 1), weights.astype(float)

    ends = np.zeros(n, bool)
    ends[0] = criterion == "total" or payment in ("prize", "penalty") or random.random() < 0.3
    if payment in ("prize", "penalty"):
        ends[random.integers(1, n, random.integers(0, 10))] = True
    if "traps" in twists:
        for first, length in zip(random.integers(1, n, 3), random.integers(1, 20, 3), strict=True):
            trap = slice(first, first + length)
            following[trap] = np.clip(following[trap], first, first + length - 1)
    if "rare exits" in twists:
        rare = random.random((n, actions, 1)) < random.choice([0.01, 0.3, 1])
        weights = np.concatenate([weights * 10.0 ** random.integers(2, 8), rare], axis=2)
        following = np.concatenate([following, random.choice([0, n // 2, n - 1], rare.shape)], axis=2)

    owners = np.repeat(np.arange(n), actions)
    matrix = _matrix(following, weights)
    if "long rows" in twists:
        hubs = random.integers(1, n, 2)
        matrix, owners = sparse.vstack([matrix, sparse.csr_array(np.ones((2, n)))], "csr"), np.r_[owners, hubs]
    rewards = _rewards(random, payment, matrix, owners, criterion)
    if "free moves" in twists:
        idle = np.flatnonzero(random.random(n) < random.choice([0.01, 0.3, 1]))
        targets = np.clip(idle + random.integers(-1, 3, len(idle)), 1, n - 1)
        matrix = sparse.vstack([matrix, sparse.eye_array(n, format="csr")[targets]], "csr")
        owners, rewards = np.r_[owners, idle], np.r_[rewards, np.zeros(len(idle))]

    rows = np.arange(len(owners))
    if "uneven" in twists:
        rows = rows[(random.random(len(rows)) < 0.7) | (rows % actions == actions - 1)]
    if "ties" in twists:
        rows = np.r_[rows, rows[random.random(len(rows)) < 0.5]]
    rows = rows[~ends[owners[rows]]]
    number = random.permutation(n) if "shuffled" in twists else np.arange(n)
    rows = rows[np.argsort(number[owners[rows]], kind="stable")]
    offsets = np.r_[0, np.cumsum(np.bincount(number[owners[rows]], minlength=n))]
    matrix = matrix[rows][:, np.argsort(number)].sorted_indices()

    discounts = {"discounted": [0.5, 0.9, 0.99, 0.999, 0.9999, 0.999999], "finite-horizon": [0.9, 1, 1]}
    discount = float(random.choice(discounts.get(criterion, [1])))
    horizon = int(random.integers(1, 60)) if criterion == "finite-horizon" else None
    kind = ", ".join([shape.__name__, payment, *twists])
    return Case(kind, criterion, matrix, rewards[rows], offsets, discount, horizon, bool(random.integers(2)))


def _matrix(following, weights):
    n, actions, outcomes = following.shape
    rows = np.repeat(np.arange(n * actions), outcomes)
    matrix = sparse.csr_array((weights.ravel(), (rows, following.ravel())), shape=(n * actions, n))
    matrix.eliminate_zeros()
    return matrix


def _rewards(random, payment, matrix, owners, criterion):
    """Under the total criterion they have one sign, so that every total is defined."""
    count = len(owners)
    if payment in ("prize", "penalty"):
        chance = matrix[:, [0]].toarray().ravel() / matrix.sum(axis=1)
        return chance if payment == "prize" else 0 - chance
    if payment == "rewards":
        return random.integers(0 if criterion == "total" else -20, 21, count) / 4
    costs = {
        "unit costs": np.ones(count),
        "costs": random.integers(1, 100, count) / 4,
        "rising costs": owners + 5.0 * (np.arange(count) - np.searchsorted(np.sort(owners), owners)).clip(0, 4) ** 2,
        "mixed scales": 10.0 ** random.integers(-9, 10, count),
        "sparse costs": 1.0 * (random.random(count) < 0.2),
    }
    return 0 - costs[payment]
