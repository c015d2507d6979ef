# ruff: noqa: C408 (the models are written as users write them)
"""Small models given by rules. Each function is compiled once for all the tests."""

import math

import numpy as np


def shop(most=6, price=5.0, demands=(0.2, 0.5, 0.3, 0.0), fault=None, **options):
    """Orders arrive a day later. A `fault` spoils state (3, 1), action 2."""
    chances, spoiled = np.array(demands), ["", "axis", "sum", "index", "negative", "reward"].index(fault or "")

    def step(state, order):
        stock, due = state
        kind = spoiled if state == (3, 1) and order == 2 else 0
        if stock + due + order <= most:
            for demand in range(len(chances) + (kind == 3)):
                sold, chance = min(stock, demand), chances[demand] * (0.5 if kind == 2 else -1 if kind == 4 else 1)
                reward = math.inf if kind == 5 else price * sold - 2 * order - 0.3 * stock
                yield (stock - sold + due + 100 * (kind == 1), order), chance, reward

    states = {"stock": range(most + 1), "due": range(4)}
    return dict(states=states, actions=range(4), step=step, discount=0.9) | options


def saver(points=60, bump=0.0, **options):
    """In two halves, with actions that depend on the state. A `bump` makes the policy fall in the middle."""

    def decide(state, kept):
        income, wealth = state
        spent = 1 + 4 * income + 1.02 * wealth - kept
        return ((income, kept), math.log(spent) + bump * (kept == 0 and wealth > points // 2)) if spent > 0 else None

    def chance(position):
        income, kept = position
        yield (income, kept), 0.8, 0
        yield (1 - income, kept), 0.2, -0.1

    def actions(state):
        return range(min(points, state[1] + 40))

    states = {"income": range(2), "wealth": range(points)}
    return dict(states=states, actions=actions, decide=decide, chance=chance, discount=0.95) | options


def ring(length=6, split=False):
    """Periodic. If it is `split`, it is two rings with different gains."""

    def step(state, action):
        side, place = state
        yield (side if split else 0, (place + 1) % length), 1.0, (place == 0) * (1.0 + action + side)

    return dict(states={"side": range(2), "place": range(length)}, actions=range(2), step=step)
