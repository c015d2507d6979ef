import json
import math
import random
from fractions import Fraction as F
from itertools import pairwise

import numpy as np
import pytest
from worked.reading import assert_shows

import mdpkit as mk
from mdpkit.cli import main

PUBLISHED = [-1.6497, -1.5643, -0.7311, -0.4526, -0.0850, -0.0448, -0.0274, -0.0221]
MAINTENANCE = """state,action,next_state,probability,cost
new,run,new,0.7,0
new,run,worn,0.3,0
worn,run,worn,0.6,10
worn,run,broken,0.4,10
worn,repair,new,1,50
broken,replace,new,1,200
"""


def four_by_three(**options):
    ends = {(0, 3): 1, (1, 3): -1}
    return mk.grid("....\n.#..\n....", 0.8, -0.04, ends, discount=1, **options)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("reward_on", ["entry", "occupancy"])
def test_the_eight_thresholds_of_the_four_by_three_world(reward_on, exact):
    result = mk.sensitivity(four_by_three(reward_on=reward_on), exact=exact)
    assert [round(float(threshold), 4) for threshold in result.thresholds] == PUBLISHED
    assert result.thresholds[-1] == (F(-32, 1445) if exact else pytest.approx(-32 / 1445, abs=result.precision))
    assert result.policy(-0.04)[2, 3] == "left"
    assert result.policy(1) == ({} if reward_on == "entry" else {(0, 3): "exit", (1, 3): "exit"})


def test_putermans_two_states_tie_at_ten_elevenths():
    rows = [(0, 0, 0, 0.5, 5), (0, 0, 1, 0.5, 5), (0, 1, 1, 1, 10), (1, 0, 1, 1, -1)]
    result = mk.sensitivity(mk.MDP.from_transitions(rows, 0.95), "discount")
    assert result.precision <= 1e-9
    assert result.thresholds == [pytest.approx(10 / 11, abs=result.precision)]
    assert [result.policy(discount)[0] for discount in (0.9, 0.95)] == [1, 0]


@pytest.mark.parametrize("discount", [0, 0.3, 0.5, 0.500005, 0.99, None])
def test_a_narrow_interval_of_discounts_is_not_stepped_over(discount):
    low, high = F(1, 2), F(50001, 100000)  # the detour's advantage is -(γ - low)(γ - high)
    rows = [
        ("s", "quit", "end", 1, 0),
        ("s", "detour", 1, 1, -low * high),
        (1, "go", 2, 1, low + high),
        (2, "go", "end", 1, -1),
    ]
    result = mk.sensitivity(mk.MDP.from_transitions(rows, discount))
    assert result.thresholds == pytest.approx([0.5, 0.50001], abs=result.precision)
    assert result.precision <= 1e-6


def test_a_repair_cost_from_a_spreadsheet_under_the_average_criterion(tmp_path, capsys):
    (path := tmp_path / "machine.csv").write_text(MAINTENANCE)
    # A cycle with repair lasts 13/3 steps; one without lasts 41/6 and costs 225.
    threshold = F(225) / F(41, 6) * F(13, 3)
    result = mk.sensitivity(mk.load(path), action="repair", criterion="average")
    assert result.changes == [(threshold, "worn", ["repair"], ["run"])]
    assert [interval.value for interval in result.intervals] == [(0, F(3, 13)), (F(1350, 41), 0)]
    assert_shows(mk.explain(result), "x is the cost (action repair), now 50.", "... stays optimal for x < 142.6829.")
    assert main(["sensitivity", str(path), "--action", "repair", "--criterion", "average", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["thresholds"] == [float(threshold)]


def test_a_free_loop_takes_over_when_leaving_starts_to_cost():
    rows = [("s", "stay", "s", 1, 0), ("s", "leave", "end", 1, 5)]
    for reward in (5, 0, -5):
        mdp = mk.MDP.from_transitions([rows[0], (*rows[1][:4], reward)], 1)
        assert mk.sensitivity(mdp, action="leave").changes == [(0, "s", ["stay"], ["leave"])]


def test_a_small_threshold_keeps_its_figures():
    mdp = mk.MDP.from_transitions([("s", "stay", "s", 1, 1.2e-7), ("s", "leave", "end", 1, 3e-7)], 0.9)
    result = mk.sensitivity(mdp, action="leave")
    assert_shows(mk.explain(result), "... stays optimal for x < 0.0000012.")
    assert result.policy(math.inf) == {"s": "leave"}


def test_an_infinite_loss_is_not_shown_as_a_gain():
    trap = mk.MDP.from_transitions([("s", "stay", "s", 1, -1), ("t", "go", "end", 1, 1)], 1)
    assert_shows(mk.explain(mk.sensitivity(trap, action="go")), "-∞ < x < ∞ infinite")


def random_rows(seed):
    chance = random.Random(seed)
    size = chance.randint(2, 4)
    return [
        (state, action, chance.randint(0, size - seed % 2), probability, reward)
        for state in range(size)
        for action in range(chance.randint(2, 3))
        for reward in [chance.choice([0, 0, -1, -2, -3, 1])]
        for probability in chance.choice([[1], [F(1, 2)] * 2, [F(1, 4), F(3, 4)]])
    ]


def inside(interval):
    low = interval.low if interval.low > -math.inf else min(interval.high, 0) - 50
    high = interval.high if interval.high < math.inf else low + 100
    return [low + (high - low) * share for share in (F(1, 1000), F(999, 1000))]


@pytest.mark.parametrize("criterion", ["discounted", "total", "average"])
@pytest.mark.parametrize("seed", range(25))
def test_each_policy_is_optimal_on_its_interval_and_no_further(seed, criterion):
    rows = random_rows(seed)

    def model(shift):
        moved = [(*row[:4], row[4] + shift * (row[1] == 0)) for row in rows]
        return mk.MDP.from_transitions(moved, F(9, 10), minimize=seed % 3 == 0)

    def is_optimal(interval, point):
        mdp = model(point - result.parameter.current)
        best = mk.solve(mdp, criterion=criterion, exact=True)
        earned = mk.evaluate(
            mdp,
            {**dict(zip(mdp.states, best.policy, strict=True)), **result.policy_on(interval)},
            criterion=criterion,
            exact=True,
        )
        return list(earned.values) == list(best.values)

    try:
        result = mk.sensitivity(model(0), action=0, criterion=criterion)
        assert all(is_optimal(interval, point) for interval in result.intervals for point in inside(interval))
        for below, above in pairwise(result.intervals):
            if criterion != "average" and above.low in result.thresholds:
                assert not (is_optimal(below, inside(above)[0]) and is_optimal(above, inside(below)[1]))
    except mk.ModelError as error:
        assert criterion == "total"
        assert "undefined" in str(error)  # noqa: PT017
        return
    rounded = mk.sensitivity(model(0), action=0, criterion=criterion, exact=False)
    assert rounded.thresholds == pytest.approx(result.thresholds, abs=rounded.precision)


@pytest.mark.parametrize("seed", range(25))
def test_discount_thresholds_are_where_exact_solving_changes_its_mind(seed):
    mdp = mk.MDP.from_transitions(random_rows(seed), [0.9, 0.5, 0.2][seed % 3])
    result = mk.sensitivity(mdp, "discount")
    for interval in result.intervals:
        for discount in np.linspace(
            interval.low + 2 * (result.precision or 1e-9), interval.high - 2 * (result.precision or 1e-9), 4
        ):
            assert list(mk.solve(mdp.with_discount(F(discount)), exact=True).best_rows) == list(interval.best)
    assert len(result.thresholds) == len(result.intervals) - 1


def test_a_single_entry_and_a_named_parameter_agree():
    courier = mk.example("courier")
    assert mk.sensitivity(courier, "terminal.H").thresholds == mk.sensitivity(courier, next_state="H").thresholds != []
    entry = mk.sensitivity(mk.example("bush-taxi"), state="V", action="leave", next_state="B")
    whole = mk.sensitivity(mk.example("bush-taxi"), state="V", action="leave")
    assert [F(9, 10) * threshold for threshold in entry.thresholds] == whole.thresholds != []


def test_a_larger_model_gives_its_nearest_thresholds():
    maze = mk.grid((9, 9), 0.8, -0.04, {(0, 8): 1, (4, 4): -1, (6, 2): -1}, discount=0.95)
    result = mk.sensitivity(maze, most=3)
    assert (sum(threshold < -0.04 for threshold in result.thresholds), result.complete) == (3, False)
    for interval in result.intervals:
        solution = mk.solve(maze.with_parameters(step_reward=sum(inside(interval)) / 2), tolerance=1e-9)
        assert solution.best_rows[interval.rows[~maze.table.terminal]].all()
    assert mk.sensitivity(maze, between=(result.intervals[1].low + 1e-7, -0.04)).thresholds == pytest.approx(
        result.thresholds[1:3]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameter": "success", "between": (0, 2)}, "At 1.0.*: success must be a probability"),
        ({"parameter": "probability", "state": "d"}, "give its next state"),
        ({"parameter": "step_rewad"}, "Did you mean 'step_reward'"),
        ({"parameter": "up"}, "use --action up"),
        ({"action": "upp"}, "Did you mean 'up'"),
        ({"state": "d", "next_state": "M"}, "No transition has state 'd' and next state 'M'"),
        ({"parameter": "discount", "criterion": "average"}, "no discount to vary"),
        ({"between": (1, 0)}, "low end"),
        ({"parameter": "discount", "between": (0, 2)}, "discounts from 0"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.sensitivity(mk.example("courier"), **options)
