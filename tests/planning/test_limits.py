"""Limits and frontiers, against a linear program over state-action frequencies that shares no code with them."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

import mdpkit as mk
from mdpkit.planning.limits import dense

NAMES = "cost", "risk", "fuel"
CRITERIA = {
    "discounted": {},
    "total": {"criterion": "total"},
    "average": {"criterion": "average"},
    "horizon": {"horizon": 4},
}


@pytest.fixture(autouse=True, params=["dense", "general"])
def either_size(request, monkeypatch):
    if request.param == "general":
        monkeypatch.setattr(dense, "MOST_STATES", 0)


def random_model(seed, kind):
    """Every policy ends under the total criterion, and has one recurrent class under the average."""
    rng = np.random.default_rng(seed)
    n, m = rng.integers(2, 9), rng.integers(2, 4)
    P = rng.integers(0, 4, (n, m, n + 1)) * (rng.random((n, m, n + 1)) < 0.5)
    P[:, :, n] *= kind != "average"
    P[:, :, n if kind == "total" else 0] += 1
    P = P / P.sum(axis=2, keepdims=True)
    R = rng.integers(0, 3, (3, n, m)) if seed % 2 else rng.normal(size=(3, n, m))  # whole numbers make many ties
    rows = [
        (s, a, t, P[s, a, t], dict(zip(NAMES, R[:, s, a].tolist(), strict=True))) for s, a, t in np.argwhere(P).tolist()
    ]
    return mk.MDP.from_transitions(rows, 0.9, start=0, states=range(n)), P[:, :, :n], R


def program(P, R, kind, weights, limits):
    """The least weighted total, with `limits` as {position of a measure: its ceiling}."""
    n, m, _ = P.shape
    out, into, start = np.repeat(np.eye(n), m, axis=1), P.reshape(n * m, n).T, np.eye(n)[0]
    paid = R.reshape(3, -1)
    if kind == "average":
        A, b = np.vstack([out - into, np.ones(n * m)]), np.append(np.zeros(n), 1)
    elif kind == "horizon":
        A = np.kron(np.eye(4), out) - 0.9 * np.kron(np.eye(4, k=-1), into)
        b, paid = np.append(start, np.zeros(3 * n)), np.tile(paid, 4)
    else:
        A, b = out - (0.9 if kind == "discounted" else 1) * into, start
    bounded = (paid[list(limits)], list(limits.values())) if limits else (None, None)
    return linprog(np.array(weights) @ paid, *bounded, A, b)


def extra_actions(solution):
    stages = [solution.at(left) for left in range(1, solution.horizon + 1)] if solution.horizon else [solution]
    return sum(max(len(stage.probabilities(state)) - 1, 0) for stage in stages for state in solution.mdp.states)


@pytest.mark.parametrize("kind", CRITERIA)
def test_limits_agree_with_a_linear_program(kind):
    for seed in range(30) if dense.MOST_STATES else range(30, 60):
        mdp, P, R = random_model(seed, kind)
        free = mk.solve(mdp, minimize="cost", **CRITERIA[kind]).measures
        limits = {}
        for k in range(1, 2 + (seed % 3 == 0)):
            least = program(P, R, kind, np.eye(3)[k], {}).fun
            limits[k] = least + (0.6 if seed % 7 else 0) * (free[NAMES[k]] - least)
        asked = {"minimize": "cost", "at_most": {NAMES[k]: limit for k, limit in limits.items()}, **CRITERIA[kind]}
        if (expected := program(P, R, kind, [1, 0, 0], limits)).status == 2:
            with pytest.raises(mk.ModelError, match="least that can be had"):
                mk.solve(mdp, **asked)
            continue
        solution = mk.solve(mdp, **asked)
        assert solution.start_value == pytest.approx(expected.fun, abs=1e-7), seed
        assert solution.error_bound < 1e-6
        assert extra_actions(solution) <= len(limits), seed
        earned = mk.evaluate(mdp, solution, **CRITERIA[kind]).measures
        assert earned == pytest.approx(solution.measures, abs=1e-7)
        assert all(earned[NAMES[k]] <= limit + 1e-8 for k, limit in limits.items()), seed
        # Prices need not be unique, but any right ones close the gap.
        weights = [1, *(-solution.shadow_prices.get(name, 0) for name in NAMES[1:])]
        dual = program(P, R, kind, weights, {}).fun - sum(weights[k] * limit for k, limit in limits.items())
        assert dual == pytest.approx(expected.fun, abs=1e-6), seed
        if pure := solution.deterministic:
            assert not extra_actions(pure)
            assert all(pure.measures[NAMES[k]] <= limit + 1e-8 for k, limit in limits.items())


@pytest.mark.parametrize("kind", CRITERIA)
def test_the_frontier_has_every_corner_and_no_other(kind):
    for seed in range(4) if dense.MOST_STATES else range(4, 8):
        mdp, P, R = random_model(seed, kind)
        frontier = mk.frontier(mdp, minimize=["cost", "risk"], **CRITERIA[kind])
        points = np.array(frontier.points)
        assert points[0, 0] == pytest.approx(program(P, R, kind, [1, 0, 0], {}).fun, abs=1e-7)
        assert points[-1, 1] == pytest.approx(program(P, R, kind, [0, 1, 0], {}).fun, abs=1e-7)
        for cost, risk in (points[1:] + points[:-1]) / 2:
            assert cost == pytest.approx(program(P, R, kind, [1, 0, 0], {1: risk}).fun, abs=1e-6)
        ratios = [corner.ratio for corner in frontier[1:]]
        assert ratios == pytest.approx(np.diff(points[:, 0]) / np.diff(points[:, 1]))
        assert (np.diff([0, *ratios]) < -1e-9).all()


def queue(room=30):
    """Uniformised at rate 12, with amounts per unit of time."""
    rows = []
    for n in range(room + 1):
        for speed, cost in ((2, 0), (5, 6), (8, 20)):
            for door in ("open", "shut") if n < room else ("shut",):
                paid = {"cost": cost + n + 12 * (door == "shut"), "blocked": int(door == "shut")}
                moves = [(n + (door == "open"), 4), (max(n - 1, 0), speed), (n, 8 - speed)]
                rows += [(n, (speed, door), to, rate / 12, paid) for to, rate in moves]
    return mk.MDP.from_transitions(rows, start=0)


def test_the_queue_with_a_limit_on_blocking():
    solution = mk.solve(queue(), criterion="average", minimize="cost", at_most={"blocked": 0.02})
    assert solution.measures == pytest.approx({"cost": 7.737980895, "blocked": 0.02}, abs=1e-9)
    assert len(solution.randomized_states) == 1
    assert solution.deterministic.measures["blocked"] < 0.02


ROADS = [
    ("home", "motorway", "work", 1, {"cost": 10, "time": 1}),
    ("home", "lanes", "work", 1, {"cost": 4, "time": 3}),
]


def test_an_exact_answer_and_its_price():
    solution = mk.solve(mk.MDP.from_transitions(ROADS, 1), exact=True, at_most={"time": 1.5})
    assert solution.probabilities("home") == {"motorway": Fraction(3, 4), "lanes": Fraction(1, 4)}
    assert (solution.start_value, solution.shadow_prices, solution.error_bound) == (8.5, {"time": -3}, 0)
    assert pickle.loads(pickle.dumps(solution)).deterministic.action("home") == "motorway"
    assert solution.simulate(4000, seed=0).mean == pytest.approx(8.5, abs=0.2)


def test_a_floor_and_a_limit_that_does_not_bind():
    mdp = mk.MDP.from_transitions(ROADS, 1)
    solution = mk.solve(mdp, maximize="time", at_least={"cost": 7}, at_most={"time": 9})
    assert solution.measures == pytest.approx({"cost": 7, "time": 2})
    assert solution.shadow_prices == pytest.approx({"time": 0, "cost": -1 / 3})


def test_limits_that_cannot_be_met_say_what_can():
    mdp = mk.MDP.from_transitions(ROADS, 1)
    with pytest.raises(mk.ModelError, match=r"No policy has time at most 0.5. The least that can be had is 1\.$"):
        mk.solve(mdp, at_most={"time": 0.5})
    with pytest.raises(mk.ModelError, match=r"With time at most 2, the least that can be had is 7\.$"):
        mk.solve(mdp, minimize="time", at_most={"time": 2, "cost": 5})


def test_a_plan_that_randomises_at_one_stage_can_be_followed():
    rows = [("s", "work", "s", 1, {"pay": 1, "wear": 1}), ("s", "rest", "s", 1, 0)]
    solution = mk.solve(mk.MDP.from_transitions(rows, 0.5), horizon=3, maximize={"pay": 2}, at_most={"wear": 0.6})
    assert (solution.start_value, extra_actions(solution)) == (pytest.approx(1.2), 1)
    assert solution.simulate(4000, seed=0).mean == pytest.approx(1.2, abs=0.06)


def test_waiting_for_ever_does_not_count_as_safe():
    rows = [*ROADS, ("home", "wait", "home", 1, {"time": 1})]
    mdp = mk.MDP.from_transitions(rows, 1)
    assert mk.solve(mdp, minimize="cost", at_most={"time": 2}).start_value == pytest.approx(7)
    assert mk.solve(mdp, minimize="cost", at_most={"time": 20}).start_value == pytest.approx(4)
    assert mk.solve(mdp, minimize="time", at_most={"cost": 7}).start_value == pytest.approx(2)
    assert np.ravel(mk.frontier(mdp, minimize=["cost", "time"]).points) == pytest.approx([4, 3, 10, 1])


def test_a_limit_ends_a_cycle_that_pays():
    rows = [("s", "fish", "s", 1, {"catch": 2, "fuel": 1}), ("s", "home", "end", 1, {"fuel": 1})]
    mdp = mk.MDP.from_transitions(rows, 1)
    assert mk.solve(mdp, maximize="catch", at_most={"fuel": 5}).start_value == pytest.approx(8)
    with pytest.raises(mk.ModelError, match="without end"):
        mk.solve(mdp, maximize="catch", at_least={"fuel": 5})


def test_the_average_may_choose_among_classes_at_the_start_but_not_later():
    rows = [
        ("s", "a", "A", 1, 0),
        ("s", "b", "B", 1, 0),
        ("A", "stay", "A", 1, {"x": 1, "y": 1}),
        ("B", "stay", "B", 1, 0),
    ]
    asked = {"criterion": "average", "maximize": "x", "at_most": {"y": 0.25}}
    solution = mk.solve(mk.MDP.from_transitions(rows, start="s"), **asked)
    assert solution.probabilities("s") == pytest.approx({"a": 0.25, "b": 0.75})
    with pytest.raises(mk.ModelError, match=r"0\.25, takes a choice made once"):
        mk.solve(mk.MDP.from_transitions([*rows[2:], ("A", "leave", "B", 1, 0)], start="A"), **asked)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({}, "Which is the objective"),
        ({"minimize": "tme"}, "Did you mean 'time'"),
        ({"minimize": "time", "maximize": "cost"}, "one of minimize and maximize"),
        ({"minimize": "time", "at_most": 3}, "Expected .measure: limit."),
        ({"minimize": "time", "at_most": {"cost": np.nan}}, "limit of cost must be a finite number"),
        ({"minimize": "time", "at_most": {"cost": 5}, "logit": 1}, "logit"),
        ({"reach": "work", "at_most": {"cost": 5}}, "reach"),
    ],
)
def test_bad_questions_are_refused(asked, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.solve(mk.MDP.from_transitions(ROADS, 1), **asked)


def test_many_ties_still_leave_one_extra_action_for_each_limit():
    """Each of the days is the same choice, so any share of them is as good as any other."""
    ways = {"bus": {"cost": 1, "risk": 1}, "bike": {"cost": 1, "fuel": 1}, "cab": {"cost": 3}}
    mdp = mk.MDP.from_transitions([(day, way, day + 1, 1, ways[way]) for day in range(25) for way in ways], 1, start=0)
    for limits, cost in (({"risk": 7.5, "fuel": 6.25}, 47.5), ({"risk": 7.5, "fuel": 0}, 60)):
        solution = mk.solve(mdp, minimize="cost", at_most=limits)
        assert solution.measures == pytest.approx({"cost": cost, **limits})
        assert extra_actions(solution) <= 2


def test_limits_in_rates_and_in_stages():
    jumps = [("idle", way, "busy", rate, 0) for way, rate in (("slow", 1), ("fast", 3))] + [
        ("busy", "work", "idle", 1, 0)
    ]
    rates = mk.MDP.from_rates(jumps, lambda state, way: {"use": state == "busy", "cost": way == "fast"})
    assert mk.solve(rates, maximize="use", at_most={"cost": 0.1}).start_value == pytest.approx(0.6)

    def stage(time):
        return mk.MDP.from_transitions([("s", "work", "s", 1, {"pay": 1 + time, "wear": 1}), ("s", "rest", "s", 1, 0)])

    solution = mk.solve(mk.MDP.from_stages(4, stage, final_values={"s": 10}), maximize="pay", at_most={"wear": 1.5})
    assert (solution.start_value, solution.measures["pay"]) == pytest.approx((15.5, 5.5))
