"""Mid-sized models with drift, traps, long rows and mixed scales."""

from fractions import Fraction

import fuzz
import numpy as np
import pytest
from awkward import hub, mixed_scales, queue, roads

import mdpkit as mk
from mdpkit.planning.auto.from_goal import from_goal
from mdpkit.planning.criteria.average import solve_average
from mdpkit.planning.criteria.gains import LAST_HORIZON
from mdpkit.planning.methods import Search
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.run import Run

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


def test_a_gain_is_found_from_the_values_of_a_problem_that_took_the_longest_horizon():
    mdp = mk.MDP.from_transitions([("a", "go", "b", 1, 1), ("b", "go", "a", 1, 3)])
    answer = solve_average(StoredRows(mdp.table, 1.0), Run(relative_values=(np.zeros(2), 4 * LAST_HORIZON)))
    assert answer.bound < 1e-9
    assert answer.values == pytest.approx([2, 2])


def test_cheap_cycles_beside_huge_totals():
    solution = mk.solve(mixed_scales(8697, 77, ends=True), tolerance=1e-4)
    assert mk.evaluate(solution.mdp, solution).values == pytest.approx(solution.values, abs=3e-4)


def test_a_component_that_is_surely_worth_leaving_is_not_solved():
    solution = mk.solve(roads(3000), criterion="average")
    ends = np.isfinite(mk.solve(solution.mdp).values)
    assert ends.mean() > 0.9
    assert solution.values[ends] == pytest.approx(0, abs=solution.error_bound)
    assert solution.iterations < 10


def test_a_component_whose_way_out_is_a_risk_is_solved():
    rows = [("a", "on", "b", 1, -1), ("b", "on", "a", 1, -3), ("trap", "stay", "trap", 1, -10)]
    rows += [("a", "leave", "end", 0.5, 0), ("a", "leave", "trap", 0.5, 0)]
    solution = mk.solve(mk.MDP.from_transitions(rows, discount=1), criterion="average")
    assert solution.value("a") == pytest.approx(-2)
    assert solution.action("a") == "on"


@pytest.mark.parametrize("passes", [150, 1])
def test_a_wave_ends_where_only_the_goal_pays(monkeypatch, passes):
    """A fair walk settles too slowly for sweeps, and its values start from 0."""
    monkeypatch.setattr("mdpkit.planning.auto.tuning.WAVE_PASSES", passes)
    rows = [(s, "walk", s + way, 0.5, int(s + way == 400)) for s in range(1, 400) for way in (-1, 1)]
    operator, search = StoredRows(mk.MDP.from_transitions(rows, discount=1, states=range(401)).table, 1.0), Search()
    steps = from_goal(operator, operator.backup(operator.zeros()), search)
    last = next(step for step in steps if step.residual < 1e-14)
    assert "from goal" in search.route
    assert last.values[:-1] == pytest.approx(np.arange(400) / 400)


def test_a_long_row_widens_only_the_bounds_that_it_touches():
    assert mk.solve(hub(), tolerance=1e-7).error_bound <= 1e-7


# The first seeds, and some with long ties on a plateau, gains among mixed scales, and values that are all 0.
# The last need a slow chain's residual to be accurate, its hubs to come last, or its slow changes to get through.
@pytest.mark.parametrize("seed", [*range(12), 38, 73, 78, 81, 89, 201, 449, 794, 1041, 1110, 1718, 682, 2106, 2593])
def test_a_fuzzed_model(seed):
    assert fuzz.judge(seed) == ("right", "")


@pytest.mark.parametrize("seed", [105, 345])
def test_a_model_beyond_floats_is_refused(seed, monkeypatch):
    monkeypatch.setattr("mdpkit.planning.criteria.RESCUE_WORK", 10**7)
    assert fuzz.judge(seed).name == "beyond floats"


@pytest.mark.parametrize("seed", [1, 37, 77, 81, 89, 97])
def test_a_fuzzed_model_whose_components_are_swept_along_their_likely_moves(seed, monkeypatch):
    monkeypatch.setattr("mdpkit.planning.auto.tuning.LARGE_COMPONENT", 0)
    monkeypatch.setattr("mdpkit.planning.auto.tuning.PARTS", 10**6)
    assert fuzz.judge(seed) == ("right", "")


def test_a_rescue_in_fractions_counts_what_long_numbers_cost(monkeypatch):
    """Its numbers grow to thousands of bits. Counted by their length alone, the work would fit."""
    moves = {-1: Fraction(3, 31), 1: Fraction(28, 31)}
    rows = [(s, "on", s + way, chance, -1) for s in range(1, 2000) for way, chance in moves.items()]
    mdp = mk.MDP.from_transitions([*rows, (2000, "on", 1999, 1, -1)], discount=1)
    monkeypatch.setattr("mdpkit.planning.criteria.RESCUE_WORK", 10**8)
    with pytest.raises(mk.ConvergenceError, match="too long to end"):
        mk.solve(mdp)
