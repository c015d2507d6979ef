# ruff: noqa: C408 (the models are written as users write them)
"""More models from other fields, in everyday Python: named tuples, lists, dictionaries, helpers and NumPy calls."""

import math
from collections import namedtuple
from typing import NamedTuple

import numpy as np


class Ward(NamedTuple):
    beds: int
    urgent: int
    routine: int


Plan = namedtuple("Plan", "urgent routine")


def poisson(mean, most):
    chances = [math.exp(-mean) * mean**k / math.factorial(k) for k in range(most)]
    return [*chances, 1 - sum(chances)]


def hospital(beds=24, queue=24):
    """Health care: how many urgent and routine patients to admit each day."""
    arrivals = {"urgent": poisson(0.8, 2), "routine": poisson(1.2, 2)}
    costs = {"wait": {"urgent": 5, "routine": 1}, "bed": 0.5}

    def plans(state):
        ward = Ward(*state)
        free = beds - ward.beds
        return [
            Plan(u, r) for u in range(min(ward.urgent, 2) + 1) for r in range(min(ward.routine, 2) + 1) if u + r <= free
        ]

    def admit(ward, plan):
        ward = ward._replace(urgent=ward.urgent - plan.urgent, routine=ward.routine - plan.routine)
        return ward._replace(beds=ward.beds + plan.urgent + plan.routine)

    def step(state, plan):
        ward = admit(Ward(*state), plan)
        cost = (
            costs["wait"]["urgent"] * ward.urgent + costs["wait"]["routine"] * ward.routine + costs["bed"] * ward.beds
        )
        leaving = {0: 0.3, min(ward.beds, 3): 0.7} if ward.beds else {0: 1.0}
        outcomes = []
        for gone, p in leaving.items():
            for u, q in enumerate(arrivals["urgent"]):
                for r, s in enumerate(arrivals["routine"]):
                    after = Ward(ward.beds - gone, min(ward.urgent + u, queue), min(ward.routine + r, queue))
                    outcomes.append((after, p * q * s, cost))
        return outcomes

    states = {"beds": range(beds + 1), "urgent": range(queue + 1), "routine": range(queue + 1)}
    return dict(states=states, actions=plans, step=step, discount=0.95, minimize=True)


def fishery(most=40):
    """Ecology: a stock in three ages, a harvest rate, and a random year."""
    weights, survival, eggs = np.array([0.2, 1.0, 2.5]), np.array([0.7, 0.8, 0.6]), np.array([0, 1.0, 2.0])
    years = [(0.6, 0.25), (1.0, 0.5), (1.5, 0.25)]

    def recruits(fish, luck):
        spawn = np.dot(eggs, fish)
        return luck * 2 * spawn / (1 + spawn / 15)

    def step(state, rate):
        fish = np.array(state)
        caught = fish * rate * np.array([0, 0.5, 1])
        left = (fish - caught) * survival
        profit = np.sum(caught * weights) - 4 * rate**2
        for luck, chance in years:
            young = np.clip(recruits(left, luck), 0, most)
            low = int(np.floor(young))
            older = round(left[0]), min(int(left[1] + left[2]), most)
            for number, share in [(low, 1 - (young - low)), (min(low + 1, most), young - low)]:
                yield (number, *older), chance * share, profit

    states = {age: range(most + 1) for age in ("young", "grown", "old")}
    return dict(states=states, actions=np.linspace(0, 0.8, 5), step=step, discount=0.95)


def bike_share(docks=14):
    """Transport: a van moves one bicycle between four stations, and then one trip is made."""
    stations = range(4)
    demand = [[0, 3, 1, 1], [2, 0, 1, 2], [1, 1, 0, 3], [1, 2, 2, 0]]
    total = sum(map(sum, demand))
    moves = [None] + [(a, b) for a in stations for b in stations if abs(a - b) == 1]

    def moved(bikes, origin, end):
        bikes = list(bikes)
        bikes[origin] -= 1
        bikes[end] += 1
        return tuple(bikes)

    def step(bikes, move):
        cost = 0
        if move is not None:
            origin, end = move
            if bikes[origin] == 0 or bikes[end] == docks:
                return
            bikes, cost = moved(bikes, origin, end), 0.2
        cost += 0.01 * max(abs(n - docks / 2) for n in bikes) + 0.05 * sum(1 for n in bikes if n == 0)
        for a in stations:
            for b in stations:
                if not demand[a][b]:
                    continue
                if bikes[a] > 0 and bikes[b] < docks:
                    yield moved(bikes, a, b), demand[a][b] / total, cost
                else:
                    yield bikes, demand[a][b] / total, cost + 1

    states = {f"station_{k}": range(docks + 1) for k in stations}
    return dict(states=states, actions=moves, step=step, discount=0.98, minimize=True)
