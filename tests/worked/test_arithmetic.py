"""The working of random models, against a calculation that shares nothing with the solver."""

import random
import re
from fractions import Fraction as F

import pytest
from worked.reading import assert_shows, lines_of

import mdpkit as mk

STATES, ACTIONS, DISCOUNT = "xyz", ("go", "wait"), F(4, 5)


def random_model(seed):
    """{(state, action): outcomes}, and the model. Every other one has costs."""
    chance = random.Random(seed)
    outcomes = {
        (state, action): [
            (successor, probability, F(chance.randint(-9, 9), 4))
            for successor, probability in zip(chance.sample([*STATES, "end"], 2), [share, 1 - share], strict=True)
        ]
        for state in STATES
        for action in ACTIONS
        for share in [chance.choice([F(1, 3), F(1, 2), F(17, 20)])]
    }
    rows = [(*pair, *outcome) for pair in outcomes for outcome in outcomes[pair]]
    return outcomes, mk.MDP.from_transitions(rows, DISCOUNT, minimize=seed % 2 == 1)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_each_sweep(seed, in_place):
    outcomes, mdp = random_model(seed)
    values, expected = dict.fromkeys([*STATES, "end"], F(0)), []
    for _ in range(3):
        seen = values if in_place else dict(values)
        for state in STATES:
            q = [sum(p * (r + DISCOUNT * seen[s]) for s, p, r in outcomes[state, action]) for action in ACTIONS]
            values[state] = (min if mdp.minimize else max)(q)
            best = ", ".join(action for action, value in zip(ACTIONS, q, strict=True) if value == values[state])
            expected.append(f"{state} {q[0]} {q[1]} {values[state]} {best}")
    assert_shows(mk.explain(mdp, sweeps=3, in_place=in_place, exact=True), *expected)


@pytest.mark.parametrize("rule", ["q-learning", "sarsa"])
@pytest.mark.parametrize("seed", range(6))
def test_each_update(seed, rule):
    (outcomes, mdp), chance = random_model(seed), random.Random(seed)
    q, path, expected = dict.fromkeys(outcomes, F(0)), ["x", "go"], []
    while len(path) < 20 and path[-2] != "end":
        pair = tuple(path[-2:])
        (successor, _, reward), following = chance.choice(outcomes[pair]), chance.choice(ACTIONS)
        choices = ACTIONS if rule == "q-learning" else [following]
        ahead = (min if mdp.minimize else max)(q.get((successor, action), 0) for action in choices)
        target, before = reward + DISCOUNT * ahead, q[pair]
        q[pair] += (target - before) / 4
        expected.append(f"... {' '.join(pair)} {reward} {successor} {ahead} {target} {before} {q[pair]}")
        path += [successor, following]
    episode = path[:-1] if path[-2] == "end" else path
    assert_shows(mk.explain(mdp, rule, episodes=[episode], alpha=0.25, exact=True), *expected)


@pytest.mark.parametrize("seed", range(6))
def test_a_reader_who_does_a_sum_gets_its_result(seed):
    key = mk.explain(random_model(seed)[1], values={"x": 300, "y": -70.5, "z": 1000}, digits=2)
    sums = [line.split("=")[1:] for line in lines_of(key) if "×" in line]
    assert len(sums) == len(STATES) * len(ACTIONS)
    for terms, result in sums:
        products = re.findall(r"(-?[\d./]+)(?:×\((.*?)\)|×([\d.]+))?", terms.replace(" ", ""))
        total = sum(F(factor) * F(negative or positive or 1) for factor, negative, positive in products)
        assert abs(total - F(result)) <= F(1, 200)
