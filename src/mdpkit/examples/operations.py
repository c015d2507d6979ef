"""Examples from operations research."""

import math
from itertools import product

import numpy as np

from mdpkit.errors import check_count
from mdpkit.kernels.table import Array, Number
from mdpkit.models.builders.packing import check_number, check_probability, compact
from mdpkit.models.mdp import MDP
from mdpkit.rational import fraction

MOST_CARS = 40
MOST_STOCK = 2000
MOST_AGES = 10_000_000


def forest(ages: int = 3, wait_reward: Number = 4, cut_reward: Number = 2, fire: Number = 0.1) -> MDP:
    """Cut a forest or let it grow, at the risk of fire (MDPtoolbox)."""
    oldest = check_count("ages", ages, 2, MOST_AGES) - 1
    burns, grows = compact(check_probability("fire", fire)), compact(1 - check_probability("fire", fire))
    wait_reward, cut_reward = check_number("wait_reward", wait_reward), check_number("cut_reward", cut_reward)
    rows = []
    for age in range(ages):
        waiting, cutting = (wait_reward, cut_reward) if age == oldest else (0.0, float(age > 0))
        rows += [(age, "wait", 0, burns, waiting), (age, "wait", min(age + 1, oldest), grows, waiting)]
        rows += [(age, "cut", 0, 1.0, cutting)]
    return MDP.from_transitions(rows, 0.9).with_axes("age")


def inventory(
    capacity: int = 3, price: Number = 8, fixed_cost: Number = 4, unit_cost: Number = 2, holding_cost: Number = 1
) -> MDP:
    """Order stock for a demand of 0, 1 or 2 (Puterman, section 3.2)."""
    given = {"price": price, "fixed_cost": fixed_cost, "unit_cost": unit_cost, "holding_cost": holding_cost}
    price, fixed, unit, holding = (fraction(check_number(name, value)) for name, value in given.items())
    rows = []
    for stock in range(check_count("capacity", capacity, 0, MOST_STOCK) + 1):
        for order in range(capacity - stock + 1):
            cost = (fixed + unit * order if order else 0) + holding * (stock + order)
            for demand, chance in enumerate((0.25, 0.5, 0.25)):
                sold = min(demand, stock + order)
                rows.append((stock, order, stock + order - sold, chance, compact(price * sold - cost)))
    return MDP.from_transitions(rows, 0.9).with_axes("stock")


def car_rental(cars: int = 20, most_moved: int = 5, price: Number = 10, move_cost: Number = 2) -> MDP:
    """Jack moves cars between two lots overnight (Sutton and Barto, example 4.2)."""
    most = min(check_count("most_moved", most_moved), check_count("cars", cars, 1, MOST_CARS))
    price, move_cost = float(check_number("price", price)), float(check_number("move_cost", move_cost))
    states, moves = list(product(range(cars + 1), repeat=2)), np.arange(-most, most + 1)
    (first_day, first_rented), (second_day, second_rented) = _lot(cars, 3, 3), _lot(cars, 4, 2)
    counts = np.array(states)
    first, second = counts[:, :1] - moves, counts[:, 1:] + moves
    possible = (first >= 0) & (second >= 0)
    first, second = first.clip(0, cars), second.clip(0, cars)
    P = (first_day[first][..., :, None] * second_day[second][..., None, :]).reshape(len(states), len(moves), -1)
    R = np.where(possible, price * (first_rented[first] + second_rented[second]) - move_cost * abs(moves), -np.inf)
    mdp = MDP.from_arrays(P, R, 0.9, layout="sas", states=states, actions=moves)
    return mdp.with_axes("cars at first lot", "cars at second lot")


def _lot(cars: int, requests: float, returns: float) -> tuple[Array, Array]:
    """For each number of cars in the morning: the chance of each number at night, and the rentals expected."""
    day, rented = np.zeros((cars + 1, cars + 1)), np.zeros(cars + 1)
    for morning in range(cars + 1):
        for taken, chance in enumerate(_poisson(requests, morning)):
            day[morning, morning - taken :] += chance * _poisson(returns, cars - morning + taken)
            rented[morning] += chance * taken
    return day, rented


def _poisson(mean: float, cap: int) -> Array:
    """The chances of 0 to `cap`, where `cap` stands for that many or more."""
    chances = np.exp(-mean) * np.cumprod([1, *(mean / np.arange(1, cap + 100))])
    return np.append(chances[:cap], math.fsum(chances[cap:]))
