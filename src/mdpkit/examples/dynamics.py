"""Examples that are given by their rules. They are small as they stand, and their parameters make them large."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.table import Array
from mdpkit.models.builders.packing import check_number
from mdpkit.models.mdp import MDP

Outcomes = Iterator[tuple[Any, float, float]]


def lost_sales(lead_time: int = 2, penalty: float = 4, mean: float = 2) -> MDP:
    """Order now, receive later, and lose the demand that finds no stock (Zipkin, 2008)."""
    penalty, mean = _positive("penalty", penalty, 1000), _positive("mean", mean, 100)
    check_count("lead_time", lead_time, 1, 12)
    exactly, over_lead_time = _poisson(mean), _poisson(mean * (lead_time + 1))
    largest_order, most = (
        int(np.searchsorted(each.cumsum(), penalty / (penalty + 1))) for each in (exactly, over_lead_time)
    )
    exactly = np.pad(exactly, (0, most))
    at_least, gap = exactly[::-1].cumsum()[::-1], np.arange(most + 1)[:, None] - np.arange(len(exactly))
    cost = np.maximum(gap, -penalty * gap) @ exactly

    def step(state: Any, order: int) -> Outcomes:
        if sum(state) + order <= most:
            stock, due = state[0], (*state[1:], order)
            for sold in range(stock + 1):
                yield (stock - sold + due[0], *due[1:]), exactly[sold] if sold < stock else at_least[sold], cost[stock]

    states = {"stock": range(most + 1)} | {f"due in {days}": range(largest_order + 1) for days in range(1, lead_time)}
    return MDP.from_dynamics(states, range(largest_order + 1), step, 0.95, start=(0,) * lead_time, minimize=True)


def perishable(largest_order: int = 4, mean: float = 2, shortage: float = 5, waste: float = 7) -> MDP:
    """Order goods that arrive the next day and keep for two; the oldest sell first."""
    shortage, waste = float(check_number("shortage", shortage)), float(check_number("waste", waste))
    amounts, chances = range(check_count("largest_order", largest_order) + 1), _poisson(_positive("mean", mean, 100))

    def step(state: Any, order: int) -> Outcomes:
        fresh, old = state
        for demand in range(len(chances)):
            left, unmet = min(fresh, max(fresh + old - demand, 0)), max(demand - fresh - old, 0)
            yield (order, left), chances[demand], 3 * order + shortage * unmet + waste * max(old - demand, 0) + left

    return MDP.from_dynamics({"fresh": amounts, "old": amounts}, amounts, step, 0.95, minimize=True)


def growth(points: int = 15, alpha: float = 1 / 3) -> MDP:
    """Consume output or keep it as capital, while productivity moves at random (Brock and Mirman)."""
    capital = np.linspace(0.05, 0.35, check_count("points", points, least=2))
    output = np.outer([0.9, 1.1], capital ** _positive("alpha", alpha, 0.9))

    def decide(state: Any, kept: int) -> Any:
        consumed = output[state] - capital[kept]
        return ((state[0], kept), math.log(consumed)) if consumed > 0 else None

    states = {"productivity": range(2), "capital": range(points)}
    return MDP.from_dynamics(states, range(points), decide=decide, chance=_switch, discount=0.95)


def savings(points: int = 20, interest: float = 0.03, aversion: float = 2) -> MDP:
    """Save out of an income that is low or high, with no borrowing."""
    wealth, income = np.linspace(0, 4, check_count("points", points, least=2)), (0.3, 1.0)
    gross, aversion = 1 + _positive("interest", interest, 1), _positive("aversion", aversion, 20)

    def decide(state: Any, saved: int) -> Any:
        consumed = income[state[0]] + gross * wealth[state[1]] - wealth[saved]
        if consumed <= 1e-9:
            return None
        return (state[0], saved), math.log(consumed) if aversion == 1 else consumed ** (1 - aversion) / (1 - aversion)

    states = {"income": range(2), "wealth": range(points)}
    return MDP.from_dynamics(states, range(points), decide=decide, chance=_switch, discount=0.95)


def _switch(position: Any) -> Outcomes:
    """The first number, 0 or 1, changes one time in ten."""
    shock, held = position
    yield (shock, held), 0.9, 0.0
    yield (1 - shock, held), 0.1, 0.0


def _poisson(mean: float) -> Array:
    """Up to where the rest is negligible."""
    counts = np.arange(int(mean + 6 * math.sqrt(mean)) + 4)
    chances = np.exp(counts * math.log(mean) - mean - np.array([math.lgamma(count + 1) for count in counts]))
    return np.asarray(chances / chances.sum())


def _positive(name: str, value: Any, most: float) -> float:
    if not 0 < check_number(name, value) <= most:
        raise ModelError(f"{name} must be above 0 and at most {most}, not {value}.")
    return float(value)
