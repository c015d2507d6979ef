"""Seven further families, in the same form as those of `workloads`."""

import numpy as np
from more_workloads import interpolate, on_grid
from workloads import Workload, pack


def gene_network(genes=17, rules=4, discount=0.98, seed=0) -> Workload:
    """A probabilistic Boolean network: keep one gene off by flipping either of two others."""
    rng = np.random.default_rng(seed)
    states = np.arange(2**genes)
    bits = (states[:, None] >> np.arange(genes)) & 1
    inputs, tables = rng.integers(genes, size=(rules, genes, 3)), rng.integers(2, size=(rules, genes, 8))
    after = [tables[k][np.arange(genes), bits[:, inputs[k]] @ [1, 2, 4]] @ 2 ** np.arange(genes) for k in range(rules)]
    successors = np.stack(after, 1)[states[:, None] ^ [0, 2, 4]].reshape(-1, rules)
    rewards = -5.0 * bits[:, :1] - [0, 1, 1]
    return pack(successors, rng.dirichlet(np.full(rules, 5)), rewards, np.full(len(states), 3), discount)


def sensor_polling(oldest=50, discount=0.999) -> Workload:
    """Keep three sensors' readings fresh over unreliable links, one of which may be used at a time."""
    shape, reliability = (oldest,) * 3, np.array([0.5, 0.25, 0.1])
    ages = np.indices(shape).reshape(3, -1).T
    older = np.minimum(ages + 1, oldest - 1)[:, None, :]
    after = np.stack([older * (1 - np.eye(3, dtype=int)), older.repeat(3, 1)], 2)
    successors = np.ravel_multi_index(np.moveaxis(after, 3, 0), shape).reshape(-1, 2)
    weights = np.tile(np.column_stack([reliability, 1 - reliability]), (len(ages), 1))
    return pack(successors, weights, -(ages @ [0.03, 0.02, 0.01]).repeat(3), np.full(len(ages), 3), discount)


def market_maker(positions=201, signals=201, discount=0.998) -> Workload:
    """Quote a bid and an offer, each at one of four spreads, while a price signal wanders."""
    position, signal = np.divmod(np.arange(positions * signals)[:, None], signals)
    bid, offer = 1.0 + np.indices((4, 4)).reshape(2, -1)
    held, lean = position - positions // 2, (signal - signals // 2) / signals
    buy, sell = 0.4 * np.exp(-bid / 2) * (position < positions - 1), 0.4 * np.exp(-offer / 2) * (position > 0)
    up, down = (0.2 - 0.1 * lean) * (signal < signals - 1), (0.2 + 0.1 * lean) * (signal > 0)
    weights = np.stack(np.broadcast_arrays(buy, sell, up, down, 1 - buy - sell - up - down), 2).reshape(-1, 5)
    moves = np.clip(position * signals + signal + [signals, -signals, 1, -1, 0], 0, positions * signals - 1)
    rewards = buy * bid + sell * offer + 0.05 * held * lean - 0.0003 * held**2
    return pack(moves.repeat(16, 0), weights, rewards, np.full(len(moves), 16), discount)


def channel_sensing(size=400, discount=0.97) -> Workload:
    """Listen on one of two radio channels, knowing only the chance that each is free: a grid of beliefs."""
    first, second = np.indices((size, size)).reshape(2, -1) / (size - 1)

    def later(belief, heard=None):
        if heard is not None:
            free, busy = (0.8, 0.3) if heard else (0.2, 0.7)
            belief = belief * free / (belief * free + (1 - belief) * busy)
        return 0.04 + 0.93 * belief

    successors, weights = [], []
    for channel, belief in enumerate((first, second)):
        for heard, chance in (True, 0.3 + 0.5 * belief), (False, 0.7 - 0.5 * belief):
            points, shares = on_grid(
                later(first, None if channel else heard), later(second, heard if channel else None), size
            )
            successors.append(points)
            weights.append(shares * chance[:, None])
    rows = np.hstack(successors).reshape(-1, 8), np.hstack(weights).reshape(-1, 8)
    return pack(*rows, np.column_stack([first, 1.1 * second]), np.full(size * size, 2), discount)


def irrigation(levels=240, storage=120, discount=0.99) -> Workload:
    """Water a field from a tank that the rain fills, in weather that tends to last."""
    soil, tank, weather = np.indices((levels, storage, 3)).reshape(3, -1, 1, 1)
    water, coming = np.minimum(np.arange(0, 25, 6)[:, None], tank), np.arange(3)
    moisture, shares = interpolate(np.clip(0.9 * soil + 2 * water + 14 * weather - 4, 0, levels - 1), levels)
    left = np.minimum(tank - water + 5 * weather**2, storage - 1)
    successors = (moisture * storage + left[..., None]) * 3 + coming[:, None]
    chances = np.array([[0.8, 0.15, 0.05], [0.3, 0.5, 0.2], [0.2, 0.4, 0.4]])[weather[..., 0]]
    rewards = np.exp(-(((soil + 2 * water) / levels - 0.6) ** 2) / 0.05) - 0.005 * water
    weights = (shares * chances[..., None]).reshape(-1, 6)
    return pack(successors.reshape(-1, 6), weights, rewards, np.full(len(soil), 5), discount)


def dice_game(goal=100, discount=0.999) -> Workload:
    """Pig, against a rival who gains a random number each turn: roll again, or bank the turn's points."""
    shape, end = (goal, goal, goal // 2), goal * goal * (goal // 2)
    mine, rival, turn = np.indices(shape).reshape(3, -1, 1)

    def place(mine, rival, turn):
        after = np.ravel_multi_index(np.broadcast_arrays(mine, rival, turn), shape, mode="clip")
        return np.where((mine + turn >= goal) | (rival >= goal), end, after)

    gains, pips = np.array([0, 0, 0, 0, 20, 24]), np.arange(2, 7)
    roll = np.hstack([place(mine, rival + 7, 0), place(mine, rival, turn + pips)])
    successors = np.stack([roll, place(mine + turn, rival + gains, 0)], 1).reshape(-1, 6)
    wins = np.column_stack([(mine + turn + pips >= goal).sum(1) / 6, (mine + turn >= goal)[:, 0]])
    return pack(np.vstack([successors, [end] * 6]), 1 / 6, np.append(wins, 0), np.append(np.full(end, 2), 1), discount)


def delivery_drone(side=90, charges=40, discount=0.9995, seed=0) -> Workload:
    """Fly through gusts between a depot and a customer, recharging at the depot."""
    shape, gusts = (side, side, charges, 2), np.random.default_rng(seed).uniform(0.05, 0.3, (side, side))
    row, column, charge, loaded = np.indices(shape).reshape(4, -1, 1, 1)
    steps = 3 * np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])[:, None, :] + [(0, 0), (0, 1), (-1, 0)]
    home, there = (np.hypot(row - side * at, column - side * at) < 4 for at in (0.3, 0.55))
    flat = (charge == 0) & ~home
    rows, columns = (np.where(flat, int(0.3 * side), at + steps[..., k]) for k, at in enumerate((row, column)))
    after = rows, columns, np.where(home, charges - 1, charge - 1), np.where(home, 1, loaded & ~there)
    successors = np.ravel_multi_index(np.broadcast_arrays(*after), shape, mode="clip").reshape(-1, 3)
    gust = gusts[row, column].ravel().repeat(4)
    rewards = (10.0 * (there & (loaded == 1)) - 30 * flat - 0.1).ravel().repeat(4)
    return pack(successors, np.column_stack([1 - gust, gust / 2, gust / 2]), rewards, np.full(row.size, 4), discount)


HELD_OUT = [gene_network, sensor_polling, market_maker, channel_sensing, irrigation, dice_game, delivery_drone]
