# ruff: noqa: B905, C408 (the models are written as users write them)
"""Five models from other fields, written as their users would, before any tuning."""

import math
from dataclasses import dataclass
from itertools import product


def airline(seats=60, days=120):
    """Revenue management: two legs, three products, and a price level for each day."""
    fares = {"saver": 80, "standard": 140, "flex": 260}
    buys = {"saver": 0.5, "standard": 0.3, "flex": 0.1}
    trips = [((1, 0), 0.35, 1.0), ((0, 1), 0.35, 0.9), ((1, 1), 0.3, 1.6)]

    def step(state, fare):
        left, first, second = state
        if left == 0:
            return
        unsold = 1.0
        for (a, b), share, factor in trips:
            if first >= a and second >= b:
                p = share * buys[fare] * (1 + 0.5 / left)
                unsold -= p
                yield (left - 1, first - a, second - b), p, fares[fare] * factor
        yield (left - 1, first, second), unsold, 0

    states = {"days_left": range(days + 1), "first_leg": range(seats + 1), "second_leg": range(seats + 1)}
    return dict(states=states, actions=list(fares), step=step, discount=1)


def call_centre(room=35):
    """Queueing: one server chooses among three classes, by uniformisation."""
    arrive, serve, waiting = [0.12, 0.1, 0.08], [0.5, 0.4, 0.3], [1, 2, 4]

    def step(queues, served):
        cost = sum(c * n for c, n in zip(waiting, queues))
        for k in range(3):
            after = list(queues)
            after[k] = min(after[k] + 1, room)
            yield tuple(after), arrive[k], cost
        after = list(queues)
        after[served] = max(after[served] - 1, 0)
        yield tuple(after), serve[served], cost
        yield queues, 1 - sum(arrive) - serve[served], cost

    states = {name: range(room + 1) for name in ("low", "normal", "urgent")}
    return dict(states=states, actions=range(3), step=step, discount=0.99, minimize=True)


@dataclass
class Epidemic:
    """Public health: a chain binomial epidemic, with a choice of distancing."""

    people: int = 70
    contact: float = 0.02
    recovery: float = 0.3

    def binomial(self, n, k, p):
        return math.comb(n, k) * p**k * (1 - p) ** (n - k)

    def step(self, state, distancing):
        healthy, ill = state
        if ill == 0 or healthy + ill > self.people:
            return
        risk = 1 - (1 - self.contact * (1 - distancing)) ** ill
        for infected in range(healthy + 1):
            chance = self.binomial(healthy, infected, risk)
            for recovered in range(ill + 1):
                after = healthy - infected, ill + infected - recovered
                yield after, chance * self.binomial(ill, recovered, self.recovery), infected + 6 * distancing**2


def epidemic(people=60):
    states = {"healthy": range(people + 1), "ill": range(people + 1)}
    return dict(states=states, actions=[0, 0.25, 0.5, 0.75], step=Epidemic(people).step, discount=0.98, minimize=True)


def reservoir(volume=300):
    """Hydropower: release water, and then the rain falls and the price moves."""
    inflows = [(0, 0.2), (5, 0.3), (12, 0.3), (25, 0.15), (40, 0.05)]
    prices = [20, 30, 45, 70, 110]

    def releases(state):
        return range(min(state[2], 40) + 1)

    def decide(state, release):
        month, price, level = state
        return (month, price, level - release), prices[price] * release * math.sqrt(level / volume)

    def chance(position):
        month, price, level = position
        wet = 1 + 0.5 * math.cos(2 * math.pi * month / 12)
        for inflow, p in inflows:
            for move, q in ((-1, 0.25), (0, 0.5), (1, 0.25)):
                filled = min(level + round(wet * inflow), volume)
                yield ((month + 1) % 12, min(max(price + move, 0), 4), filled), p * q, 0

    states = {"month": range(12), "price": range(5), "level": range(volume + 1)}
    return dict(states=states, actions=releases, decide=decide, chance=chance, discount=0.995)


def maintenance(worst=11):
    """Reliability: four parts wear, and one visit may replace any of them."""
    costs = {"visit": 10, "part": 4.5, "failure": 60}
    choices = list(product((False, True), repeat=4))

    def wear(level):
        if level == worst:
            yield level, 1
        else:
            yield level, 0.7
            yield level + 1, 0.3

    def step(state, replaced):
        cost = costs["visit"] * any(replaced) + costs["part"] * sum(replaced) + costs["failure"] * (worst in state)
        now = [0 if new else level for level, new in zip(state, replaced)]
        for a, p in wear(now[0]):
            for b, q in wear(now[1]):
                for c, r in wear(now[2]):
                    for d, s in wear(now[3]):
                        yield (a, b, c, d), p * q * r * s, cost

    states = {f"part_{k}": range(worst + 1) for k in range(4)}
    return dict(states=states, actions=choices, step=step, discount=0.97, minimize=True)
