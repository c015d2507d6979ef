"""Families from other fields, in the same form as those of `workloads`."""

import numpy as np
from scipy import ndimage, sparse, spatial, stats
from workloads import Workload, pack, tandem_queue


def interpolate(position, size):
    """The two grid points around each position, and their weights."""
    below = np.clip(np.floor(position).astype(int), 0, size - 2)
    share = np.clip(position - below, 0, 1)
    return np.stack([below, below + 1], -1), np.stack([1 - share, share], -1)


def on_grid(first, second, size):
    """The four points of a square grid over [0, 1] around each pair of coordinates, and their weights."""
    (rows, by_row), (columns, by_column) = (interpolate(axis.ravel() * (size - 1), size) for axis in (first, second))
    points, weights = rows[:, :, None] * size + columns[:, None, :], by_row[:, :, None] * by_column[:, None, :]
    return points.reshape(-1, 4), weights.reshape(-1, 4)


def pendulum(size=300, torques=5, discount=0.995) -> Workload:
    """Continuous control on a grid: swing up a pendulum too heavy to lift directly."""
    angle, speed, torque = np.meshgrid(
        np.linspace(-np.pi, np.pi, size), np.linspace(-8, 8, size), np.linspace(-2, 2, torques), indexing="ij"
    )
    next_speed = np.clip(speed + 0.05 * (15 * np.sin(angle) + 3 * torque), -8, 8)
    next_angle = (angle + 0.05 * next_speed + np.pi) % (2 * np.pi)
    successors, weights = on_grid(next_angle / (2 * np.pi), (next_speed + 8) / 16, size)
    rewards = -0.05 * (angle**2 + 0.1 * speed**2 + 0.001 * torque**2)
    return pack(successors, weights, rewards, np.full(size * size, torques), discount)


def epidemic(people=500, discount=0.9995) -> Workload:
    """Susceptible, infected, recovered, with waning immunity and four levels of distancing; it can die out."""
    healthy, sick = np.nonzero(np.add.outer(np.arange(people + 1), np.arange(people + 1)) <= people)
    index = np.zeros((people + 2, people + 2), int)
    index[healthy, sick] = np.arange(len(sick))
    moves = [index[healthy - 1, sick + 1], index[healthy, sick - 1], index[healthy + 1, sick], index[healthy, sick]]
    contact = np.array([1.0, 0.7, 0.5, 0.3])
    infect = np.outer(0.9 * healthy * sick / people**2, contact)
    recover, wane = (np.outer(rate / people, np.ones(4)) for rate in (0.3 * sick, 0.05 * (people - healthy - sick)))
    weights = np.stack([infect, recover, wane, 1 - infect - recover - wane], -1).reshape(-1, 4)
    rewards = -(sick[:, None] / people + 0.1 * (1 - contact) ** 2)
    return pack(np.repeat(np.stack(moves, 1), 4, 0), weights, rewards, np.full(len(sick), 4), discount)


def perishable(most=14, life=4, mean_demand=6.0, discount=0.99) -> Workload:
    """Stock that expires, sold oldest first: a state counts the units of each age."""
    shape = (most + 1,) * life
    stock = np.indices(shape).reshape(life, -1).T
    demand = np.arange(2 * most - 8)
    weights = stats.poisson.pmf(demand, mean_demand)
    weights /= weights.sum()
    left = np.diff(np.maximum(stock.cumsum(1)[:, None, :] - demand[:, None], 0), axis=2, prepend=0)
    aged = np.ravel_multi_index((*np.moveaxis(left[:, :, 1:], 2, 0), 0), shape)
    orders = np.arange(most + 1)
    successors = (aged[:, None, :] + orders[:, None]).reshape(-1, len(demand))
    sold = np.minimum(stock.sum(1)[:, None], demand)
    rewards = ((5 * sold - 2 * left[:, :, 0] - 0.2 * left.sum(2)) @ weights)[:, None] - 2 * orders
    return pack(successors, weights, rewards, np.full(len(stock), most + 1), discount)


def harvest(levels=20_000, efforts=25, discount=0.98) -> Workload:
    """A fishery with noisy logistic growth, which collapses for good below a threshold."""
    stock, effort = np.meshgrid(np.linspace(0, 1.5, levels), np.linspace(0, 0.6, efforts), indexing="ij")
    left = (stock * (1 - effort)).reshape(-1, 1)
    shocks = np.linspace(-2, 2, 7)
    grown = (left + 0.3 * left * (1 - left) * (left - 0.1) / 0.4) * np.exp(0.05 * shocks)
    successors, shares = interpolate(grown / 1.5 * (levels - 1), levels)
    chances = stats.norm.pdf(shocks) / stats.norm.pdf(shocks).sum()
    weights = (shares * chances[:, None]).reshape(len(left), -1)
    rewards = np.sqrt(stock * effort) - 0.3 * effort
    return pack(successors.reshape(len(left), -1), weights, rewards, np.full(levels, efforts), discount)


def shuffled(work: Workload, seed=0) -> Workload:
    """The same model with its states numbered at random."""
    matrix, rewards, offsets, discount = work
    order = np.random.default_rng(seed).permutation(matrix.shape[1])
    counts = np.diff(offsets)[order]
    new_offsets = np.concatenate([[0], np.cumsum(counts)])
    rows = np.repeat(offsets[order] - new_offsets[:-1], counts) + np.arange(len(rewards))
    return Workload(sparse.csr_matrix(matrix[rows][:, order]).sorted_indices(), rewards[rows], new_offsets, discount)


def shuffled_queue(size=250, arrival=0.28, discount=0.9995) -> Workload:
    """Queues in series, with nothing to learn from the numbering of the states."""
    return shuffled(tandem_queue(size, arrival, discount))


def job_search(wages=400, spells=250, discount=0.995) -> Workload:
    """Accept a wage or wait, as savings run down; jobs end now and then. Optimal stopping, with restarts."""
    wage, spell = np.divmod(np.arange(wages * spells), spells)
    drift = np.arange(-4, 5)
    chances = stats.binom.pmf(drift + 4, 8, 0.5)
    offers = np.clip(wage[:, None] + 3 * drift, 0, wages - 1) * spells
    wait = np.column_stack([offers + np.minimum(spell + 1, spells - 1)[:, None], offers[:, 0]])
    work = np.column_stack([offers[:, :1] + np.zeros(9, int), wage * spells + np.maximum(spell - 2, 0)])
    weights = np.tile([np.append(chances, 0), np.append(0.01 * chances, 0.99)], (len(wage), 1))
    rewards = np.column_stack([np.log(1.2 - 0.9 * spell / spells), np.log(0.4 + 2 * wage / wages)])
    return pack(np.stack([wait, work], 1).reshape(-1, 10), weights, rewards, np.full(len(wage), 2), discount)


def road_network(towns=100_000, roads=5, discount=0.9999, seed=0) -> Workload:
    """The quickest way to a depot over roads of uneven length, with delays and wrong turns."""
    rng = np.random.default_rng(seed)
    places = rng.random((towns, 2))
    lengths, neighbours = spatial.KDTree(places).query(places, roads + 1)
    here, there = neighbours[:, :1].repeat(roads, 1), neighbours[:, 1:]
    successors = np.stack([there, here, np.roll(there, 1, 1)], 2)
    rewards = -lengths[:, 1:] * towns**0.5 * rng.uniform(1, 3, there.shape)
    successors[0], rewards[0] = 0, 0
    return pack(successors.reshape(-1, 3), [0.8, 0.15, 0.05], rewards, np.full(towns, roads), discount)


def fleet(machines=5, grades=10, discount=0.995) -> Workload:
    """Machines that wear one at a time, and one crew that may overhaul any of them."""
    shape = (grades,) * machines
    wear = np.indices(shape).reshape(machines, -1).T
    after = wear[:, None, :] * (1 - np.eye(machines + 1, machines, -1, int))
    worn = np.minimum(after[:, :, None, :] + np.eye(machines + 1, machines, dtype=int), grades - 1)
    rates = np.linspace(0.04, 0.12, machines)
    rewards = -((after / (grades - 1)) ** 3).sum(2) - 6.0 * (np.arange(machines + 1) > 0)
    successors = np.ravel_multi_index(np.moveaxis(worn, 3, 0), shape).reshape(-1, machines + 1)
    return pack(successors, np.append(rates, 1 - rates.sum()), rewards, np.full(len(wear), machines + 1), discount)


def battery(levels=100, prices=40, hours=24, discount=0.9995) -> Workload:
    """Trade stored electricity against a price that follows the clock: a periodic model."""
    hour, price, charge = np.indices((hours, prices, levels)).reshape(3, -1, 1)
    after = np.clip(charge + np.arange(-12, 13, 3), 0, levels - 1)
    bought = after - charge
    cost = np.exp(price / prices + 0.5 * np.sin(2 * np.pi * hour / hours))
    rewards = -cost * np.where(bought > 0, bought / 0.9, 0.9 * bought) / 10
    next_price = np.clip(np.rint(0.9 * price + 0.05 * prices).astype(int) + np.arange(-2, 3), 0, prices - 1)
    successors = (((hour + 1) % hours * prices + next_price) * levels)[:, None, :] + after[:, :, None]
    return pack(successors.reshape(-1, 5), np.array([1, 4, 6, 4, 1]) / 16, rewards, np.full(len(hour), 9), discount)


def terrain(side=450, camps=3, discount=0.9995, seed=0) -> Workload:
    """The cheapest way over rough ground to the nearest camp, with frequent slips."""
    rng = np.random.default_rng(seed)
    effort = 0.2 + np.exp(12 * ndimage.gaussian_filter(rng.normal(size=(side, side)), 4)).ravel()
    row, column = np.divmod(np.arange(side * side), side)
    steps = [(-1, 0), (0, 1), (1, 0), (0, -1)]
    moves = np.stack([np.clip(row + a, 0, side - 1) * side + np.clip(column + b, 0, side - 1) for a, b in steps], 1)
    ends = rng.integers(side * side, size=camps)
    moves[ends], effort[ends] = ends[:, None], 0
    successors = np.stack([moves, np.roll(moves, 1, 1), np.roll(moves, -1, 1)], 2).reshape(-1, 3)
    return pack(successors, [0.7, 0.15, 0.15], -effort.repeat(4), np.full(side * side, 4), discount)


def dosing(size=250, doses=6, discount=0.995) -> Workload:
    """Chemotherapy: shrink a tumour without letting the toxicity reach a fatal level."""
    axis = np.linspace(0, 1, size)
    tumour, toxicity, dose = np.meshgrid(axis, axis, np.linspace(0, 1, doses), indexing="ij")
    over = ((tumour == 0) | (tumour == 1) | (toxicity == 1)).ravel()
    outcomes = [
        on_grid(tumour + 0.03 * tumour * (1.3 - tumour) - response * dose, 0.95 * toxicity + 0.1 * dose**2, size)
        for response in (0.005, 0.03)
    ]
    successors, weights = (np.hstack(parts) for parts in zip(*outcomes, strict=True))
    successors[over] = np.flatnonzero(over)[:, None] // doses
    health = np.where(over, tumour.ravel() == 0, (1 - 0.5 * tumour - 0.5 * toxicity).ravel())
    return pack(successors, weights / 2, 0.1 * health, np.full(size * size, doses), discount)


def selfish_mining(longest=350, power=0.42, discount=0.999) -> Workload:
    """Mine a private chain beside the public one; then wait, give it up, or publish enough of it to win."""
    mine, public = np.divmod(np.arange(longest * longest)[:, None], longest)
    allowed = np.hstack([mine >= 0, np.maximum(mine, public) < longest - 1, mine > public])
    kept = np.hstack([0 * mine, mine * longest + public, (mine - public - 1) * longest])[allowed]
    rewards = np.hstack([-0.5 * public, 0 * mine, 0.5 * (public + 1)])[allowed]
    return pack(kept[:, None] + [longest, 1], [power, 1 - power], rewards, allowed.sum(1), discount)


MORE_FAMILIES = [pendulum, epidemic, perishable, harvest, shuffled_queue, job_search]
MORE_FAMILIES += [road_network, fleet, battery, terrain, dosing, selfish_mining]
