"""Small models on which solvers tend to return a wrong number without a word."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

import mdpkit as mk
from mdpkit.planning.run import METHODS

CASES = json.loads((Path(__file__).parents[1] / "data" / "hard_models.json").read_text())
SOLVABLE = [pytest.param(case, id=case["name"]) for case in CASES if "values" in case["expect"]]


def number(text):
    return float(text) if text in ("nan", "inf", "-inf") else Fraction(text)


def build(case, kind):
    rows = [(s, a, t, kind(number(p)), kind(number(r))) for s, a, t, p, r in case["transitions"]]
    return mk.MDP.from_transitions(rows, discount=kind(number(case["discount"])))


def check(solution, case):
    for state, text in case["expect"]["values"].items():
        value, truth = solution.value(state), number(text)
        assert value == truth or abs(Fraction(value) - truth) <= solution.error_bound
    for state, actions in case["expect"]["optimal_actions"].items():
        assert solution.action(state) in actions


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", SOLVABLE)
def test_in_floats(case, method):
    solution = mk.solve(build(case, float), method, criterion=case["criterion"])
    check(solution, case)
    scale = max(abs(value) for value in solution.values if abs(value) < float("inf"))
    assert solution.error_bound <= max(min(1e-6, 1e-8 * scale), 1e-14 * scale)


@pytest.mark.parametrize("kind", [float, lambda number: number], ids=["from floats", "from fractions"])
@pytest.mark.parametrize("case", SOLVABLE)
def test_exactly(case, kind):
    solution = mk.solve(build(case, kind), criterion=case["criterion"], exact=True)
    assert solution.error_bound == 0
    assert all(isinstance(value, Fraction) or abs(value) == float("inf") for value in solution.values)
    check(solution, case)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("row_sums_to_0.9", "State 'a', action 'go': the probabilities sum to 0.9,"),
        ("nan_reward", "State 'a', action 'go': the reward is NaN"),
    ],
)
def test_refused(name, message):
    with pytest.raises(mk.ModelError, match=message):
        build(next(case for case in CASES if case["name"] == name), float)
