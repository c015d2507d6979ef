# ruff: noqa: C408, RUF005 (the models are written as users write them)
"""Compiled rules give what Python gives. Several idioms share a rule, since each rule takes seconds to compile."""

import bisect
import math
from collections import defaultdict, namedtuple
from dataclasses import dataclass
from enum import Enum
from itertools import product

import numpy as np
import pytest

import mdpkit as mk

Queues = namedtuple("Queues", "low high")
Gear = Enum("Gear", "SLOW FAST")


@dataclass
class Good:
    name: str
    price: float


GOODS, PRICES, WEIGHTS, CUTS = [Good("tea", 1), Good("rice", 2.5)], (1, 2.5), np.array([1, 2]), [0, 1, 1, 3]
MOVES = {0: [(0, 0.5), (1, 0.5)], 1: [(2, 1)]}


def tuples(state, k):
    if k is None:
        first, *rest = state
        yield (*rest, first), 1, sum(n * x for n, x in enumerate(state, start=1) if x)
        return
    after, halved = list(state), list(state)
    after[k] = 0
    halved[k - 2] *= 0.5
    yield tuple(after), 0.25, sum(halved) + math.prod([x + 1 for x in state])
    yield state[:k] + (2,) + state[k + 1 :], 0.25, PRICES[k]
    yield Queues(*state)._replace(high=k), 0.5, sum(good.price for good in GOODS if good.name == "rice")


def libraries(state, gear):
    assert state[0] >= 0, f"no such state: {state}"
    paid = WEIGHTS @ np.array(state) + np.clip(state[0], 0, 1) + bisect.bisect(CUTS, state[1]) + math.log(8, 2)
    for after in product(range(2), repeat=2):
        yield after, 0.25, paid + gear.value + {0: 1, 1: 2.5}[after[0]]


def tallies(state, action):
    chances = defaultdict(float)
    for (level, chance), (wanted, share) in product(MOVES[action], ((0, 0), (1, 0.5), (2, 0.5))):
        chances[level, max(state[1] - wanted, 0)] += chance * share
    for after, chance in chances.items():
        yield after, chance, max((x for x in after if x > 1), default=-1)


def pair(step, actions=range(2), size=3):
    return dict(states={"x": range(size), "y": range(size)}, actions=actions, step=step, discount=0.5)


@pytest.mark.parametrize("rules", [pair(tuples, [None, 0, 1]), pair(libraries, list(Gear)), pair(tallies)])
def test_it_is_compiled_and_gives_the_same_outcomes(build, rules):
    compiled, interpreted = build("rules", **rules), build("python", **rules)
    assert not compiled.is_stored
    assert list(compiled.transitions()) == list(interpreted.transitions())


def test_a_list_with_two_names_is_one_list_and_its_tuple_is_a_copy(build):
    def step(state, action):
        after = list(state)
        same = after
        after[0] = action
        earlier = tuple(after)
        after[1] = 0
        yield tuple(same), 0.5, 0
        yield earlier, 0.5, 0

    mdp = build("rules", **pair(step))
    assert not mdp.is_stored
    assert mdp.outcomes((2, 2), 1) == [((1, 0), 0.5, 0), ((1, 2), 0.5, 0)]


def test_a_division_by_zero_is_a_fault_in_a_state_that_no_sample_holds(build):
    def step(state, action):
        yield state, 1, 7 // (state != (123, 45))

    with pytest.raises(mk.ModelError, match=r"State \(123, 45\), action 0: step raised ZeroDivisionError"):
        build("stored", **pair(step, size=200))


def test_a_float_among_whole_numbers_keeps_its_fraction(build):
    def step(state, action):
        paid = [0, 0]
        paid[0] = 0.5 if state == (23, 45) else 1
        yield state, 1, paid[0]

    assert build("rules", **pair(step, range(1), 70)).outcomes((23, 45), 0) == [((23, 45), 1, 0.5)]


def test_a_rule_that_fills_a_cache_is_left_to_python(build, caplog):
    squares = {0: 0}

    def step(state, action):
        squares[state[0]] = state[0] ** 2
        yield state, 1, squares[state[0]]

    assert build("rules", **pair(step)).is_stored
    assert "it changes a collection from outside" in caplog.text
