"""Mid-sized models with drift, traps, long rows and mixed scales."""

import fuzz
import numpy as np
import pytest
from awkward import hub, mixed_scales, queue

import mdpkit as mk

THREE_SPEEDS = {25: 0, 40: 5, 55: 20}


@pytest.mark.parametrize(
    ("length", "speeds"), [(2799, THREE_SPEEDS), (1500, {mu: (mu - 25) ** 2 / 45 for mu in range(25, 56, 2)})]
)
def test_a_poor_early_policy_does_not_derail_a_total(length, speeds):
    mdp, cost = queue(length, speeds)
    solution = mk.solve(mdp)
    assert solution.error_bound < 1e-12 * cost
    assert solution.value(length - 1) == pytest.approx(cost, abs=solution.error_bound + 1e-13 * cost)


@pytest.mark.parametrize("method", ["policy-iteration", "modified-policy-iteration"])
def test_nor_does_it_derail_a_textbook_method(method):
    mdp, cost = queue(400, THREE_SPEEDS)
    solution = mk.solve(mdp, method)
    assert "rescued" not in solution.route
    assert solution.value(399) == pytest.approx(cost, abs=solution.error_bound + 1e-13 * cost)


def test_a_small_total_comes_to_its_last_digits():
    rows = [("a", "go", "b", 1, 1), ("b", "go", "end", 0.5, 2), ("b", "go", "a", 0.5, 0)]
    assert mk.solve(mk.MDP.from_transitions(rows, discount=1)).values.tolist() == [4, 3, 0]


def test_among_policies_of_equal_gain_the_queue_is_drained_soon():
    mdp, cost = queue(487, THREE_SPEEDS)
    solution = mk.solve(mdp, criterion="average")
    assert solution.expected_steps(486) < 2500
    assert solution.bias[-1] == pytest.approx(cost)


@pytest.mark.parametrize(("states", "seed", "gain"), [(615, 94, -1e-9), (527, 400, -1e-7)])
def test_a_tiny_gain_among_huge_costs(states, seed, gain):
    mdp = mixed_scales(states, seed)
    solution = mk.solve(mdp, criterion="average")
    assert solution.error_bound <= 1e-8 * abs(gain)
    assert solution.values == pytest.approx(np.full(states, gain), rel=1e-8, abs=0)


def test_cheap_cycles_beside_huge_totals():
    solution = mk.solve(mixed_scales(8697, 77, ends=True), tolerance=1e-4)
    assert mk.evaluate(solution.mdp, solution).values == pytest.approx(solution.values, abs=3e-4)


def test_a_long_row_widens_only_the_bounds_that_it_touches():
    assert mk.solve(hub(), tolerance=1e-7).error_bound <= 1e-7


# The first seeds, and some with long ties on a plateau, gains among mixed scales, and values that are all 0.
@pytest.mark.parametrize("seed", [*range(12), 38, 73, 78, 81, 89, 201, 449, 1041, 1110])
def test_a_fuzzed_model(seed):
    assert fuzz.judge(seed) == ("right", "")


@pytest.mark.parametrize("seed", [105, 345])
def test_a_model_beyond_floats_is_refused(seed, monkeypatch):
    monkeypatch.setattr("mdpkit.planning.criteria.RESCUE_WORK", 10**7)
    assert fuzz.judge(seed).name == "beyond floats"
