"""Textbook problems, through the catalogue, against figures computed by an independent program."""

from fractions import Fraction

import numpy as np
import pytest

import mdpkit as mk
from mdpkit import examples
from mdpkit.formats.documents import parse_toml
from mdpkit.formats.toml import model_from_document

both = pytest.mark.parametrize("exact", [False, True], ids=["floats", "exact"])


def assert_values(solution, expected, states=None):
    """Fractions, written as text, must be met exactly or within the solution's own bound."""
    wanted = [Fraction(text) for text in expected.split()]
    values = [solution.value(state) for state in states] if states else solution.values.tolist()
    assert solution.error_bound <= (0 if solution.exact else 1e-6)
    for value, truth in zip(values, wanted, strict=True):
        assert abs(Fraction(value) - truth) <= solution.error_bound


def assert_close(values, expected, within):
    assert np.array(values, float).ravel() == pytest.approx(np.array(expected.split(), float), abs=within)


@both
def test_courier(exact):
    solution = mk.solve(mk.example("courier"), exact=exact)
    assert_values(solution, "219/236 169/236 219/236 1921/5369", "abcd")
    assert [solution.action(state) for state in "abcdMH"] == ["right", "up", "up", "up", None, None]
    costly = mk.solve(mk.example("courier", step_reward=-2), exact=exact)
    assert_values(costly, "18724/75439 -1604/829 18724/75439 -113916/75439", "abcd")


@both
def test_bush_taxi(exact):
    solution = mk.solve(mk.example("bush-taxi"), exact=exact)
    assert_values(solution, "1620/109 1820/109")
    assert list(solution.policy) == ["leave", "work"]


@pytest.mark.parametrize(
    ("state", "action", "expected"),
    [
        ((0, 0), "down", {(1, 0): "7/10", (0, 1): "3/20", (0, 0): "3/20"}),
        ((1, 0), "right", {(1, 0): "7/10", (2, 0): "3/20", (0, 0): "3/20"}),
        ((2, 1), "up", {(2, 1): "7/10", (2, 0): "3/20", (2, 2): "3/20"}),
        ((0, 2), "right", {(0, 2): "17/20", (1, 2): "3/20"}),
    ],
)
def test_harbour(state, action, expected):
    outcomes = mk.example("harbour").outcomes(state, action, exact=True)
    assert {successor: str(chance) for successor, chance, _ in outcomes} == expected


@both
def test_twelve_cells(exact):
    solution = mk.solve(mk.example("twelve-cells"), exact=exact)
    assert_values(
        solution,
        """79377218/130028155 1198934/1564765 35424/38165 0 2597523538/5331154355 22324/38165 0
        1026831101333239/2746626717159065 494022619/1512517115 2586662401/6050068460 285600994/1512517115""",
    )
    assert " ".join(map(str, solution.policy)) == "right right right None up up None up right up left"


@both
def test_happy_end(exact):
    solution = mk.solve(mk.example("happy-end"), exact=exact)
    assert_values(
        solution,
        """19702355086514727/25000000000000000 42575824534023/50000000000000 14844954678939/50000000000000
        5667516459/6250000000 21997648629/50000000000 -96059601/100000000 1""",
        ["start", "up", "down", "up, up", "up, down", "down, down", "happy_end"],
    )
    assert_values(mk.solve(mk.example("happy-end", discount=0.9), exact=exact), "11121465807/25000000000", ["start"])
    happy = mk.example("happy-end", bad_end=0, discount=1)
    assert_values(mk.evaluate(happy, lambda state: happy.actions(state)[0], exact=exact), "45927/50000", ["start"])


@both
def test_four_by_three(exact):
    solution = mk.solve(mk.example("four-by-three"), exact=exact)
    table = "9479/11680 1267/1460 67/73 1 1779/2336 241/365 -1 4119/5840 3827/5840 1339/2190 3823/9855 0"
    assert_values(solution, table)
    assert " ".join(map(str, solution.policy)) == "right right right exit up up exit up left left left None"
    on_entry = mk.example("four-by-three", reward_on="entry", terminal={(0, 3): 0.96, (1, 3): -1.04})
    assert_values(mk.solve(on_entry, exact=exact), "4119/5840 67/73", [(2, 0), (0, 2)])


@both
def test_gridworld_5x5(exact):
    mdp = mk.example("gridworld-5x5")
    random = """3.3090 8.7893 4.4276 5.3224 1.4922  1.5216 2.9923 2.2501 1.9076 0.5474
        0.0508 0.7382 0.6731 0.3582 -0.4031  -0.9736 -0.4355 -0.3549 -0.5856 -1.1831
        -1.8577 -1.3452 -1.2293 -1.4229 -1.9752"""
    optimal = """21.9775 24.4194 21.9775 19.4194 17.4775  19.7797 21.9775 19.7797 17.8018 16.0216
        17.8018 19.7797 17.8018 16.0216 14.4194  16.0216 17.8018 16.0216 14.4194 12.9775
        14.4194 16.0216 14.4194 12.9775 11.6797"""
    assert_close(mk.evaluate(mdp, "uniform", exact=exact).values, random, 5.1e-5)
    assert_close((solution := mk.solve(mdp, exact=exact)).values, optimal, 5.1e-5)
    assert_values(solution, "1000000/40951", [(0, 1)])


@both
def test_gridworld_4x4(exact):
    mdp = mk.example("gridworld-4x4")
    limit = "0 -14 -20 -22  -14 -18 -20 -20  -20 -20 -18 -14  -22 -20 -14 0"
    assert_values(mk.evaluate(mdp, "uniform", exact=exact), limit)
    assert_close(
        mk.evaluate(mdp, "uniform", horizon=3, exact=exact).values[:6], "0 -2.4375 -2.9375 -3 -2.4375 -2.875", 1e-9
    )
    assert_close(mk.evaluate(mdp, "uniform", horizon=10, exact=exact).values[:4], "0 -6.1380 -8.3524 -8.9673", 5.1e-5)


@both
@pytest.mark.parametrize(
    ("p", "expected", "tied"),
    [
        (0.25, "0.00007286 0.00708502 0.0625 0.25 0.25021858 0.4375 0.83797239", 72),
        (0.4, "0.00206562 0.04346350 0.16 0.4 0.40309844 0.64 0.96433297", 72),
        (0.55, "0.18181818 0.86556937 0.99337409 0.99995610 0.99996408 0.99999971 1", 0),
    ],
)
def test_gambler(exact, p, expected, tied):
    solution = mk.solve(mk.example("gambler", p=p), exact=exact)
    assert_close(solution.values[[1, 10, 25, 50, 51, 75, 99]], expected, 2e-8)
    if exact:
        assert sum(len(solution.best_actions(capital)) > 1 for capital in range(1, 100)) == tied
    if tied:
        assert (solution.best_actions(51), solution.best_actions(64)) == ([1, 49], [11, 14, 36])
    elif exact:
        assert set(solution.policy) == {1, None}


JACKS_POLICY = """
    5 5 5 5 4 4 3 3 3 3 2 2 2 2 2 1 1 1 0 0 0
    5 5 5 4 4 3 3 2 2 2 2 1 1 1 1 1 0 0 0 0 0
    5 5 5 4 3 3 2 2 1 1 1 1 0 0 0 0 0 0 0 0 0
    5 5 5 4 3 2 2 1 1 0 0 0 0 0 0 0 0 0 0 0 0
    5 5 5 4 3 2 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0
    5 5 5 4 3 2 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    5 5 4 4 3 2 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    5 5 4 3 3 2 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    5 5 4 3 2 2 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    5 4 4 3 2 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    4 4 3 3 2 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    4 3 3 2 2 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    3 3 2 2 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    3 2 2 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    2 2 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    1 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 -1 -1
    0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 -1 -1 -1 -1 -1 -2
    0 0 0 0 0 0 0 0 0 0 0 -1 -1 -1 -1 -1 -2 -2 -2 -2 -2
    0 0 0 0 0 0 0 0 0 -1 -1 -1 -2 -2 -2 -2 -2 -3 -3 -3 -3
    0 0 0 0 0 0 0 0 -1 -1 -2 -2 -2 -3 -3 -3 -3 -3 -4 -4 -4"""


def test_car_rental():
    solution = mk.solve(mk.example("car-rental"))
    corners = [solution.value(state) for state in [(0, 0), (10, 10), (20, 0), (0, 20), (20, 20)]]
    assert_close(corners, "421.4141 574.9483 554.9477 567.7685 636.9896", 5.1e-5)
    assert_close(solution.policy.reshape(21, 21)[::-1], JACKS_POLICY, 0)


@both
@pytest.mark.parametrize(
    ("name", "parameters", "steps"),
    [
        ("cliff-walking", {}, 13),
        ("windy-gridworld", {}, 15),
        ("windy-gridworld", {"diagonals": True}, 7),
        ("windy-gridworld", {"diagonals": True, "stay": True}, 7),
    ],
)
def test_shortest_walks(exact, name, parameters, steps):
    solution = mk.solve(mk.example(name, **parameters), exact=exact)
    assert_values(solution, f"-{steps}", [(3, 0)])
    assert len(solution.path()) == steps + 1


@both
def test_blackjack(exact):
    mdp = mk.example("blackjack")
    cautious = mk.evaluate(mdp, lambda s: s if s == "deal" else "stick" if s[0] >= 20 else "hit", exact=exact)
    assert_close([cautious.value((13, 2, True))], "-0.2772042", 1e-7)
    solution = mk.solve(mdp, exact=exact)
    for usable, lowest in [(False, "17 13 13 12 12 12 17 17 17 17"), (True, "19 18 18 18 18 18 18 18 19 19")]:
        for shown, least in enumerate(map(int, lowest.split()), 1):
            sticks = [total for total in range(12, 22) if solution.action((total, shown, usable)) == "stick"]
            assert sticks == list(range(least, 22))
    natural = mk.solve(mk.example("blackjack", natural=True), exact=exact)
    assert_close([solution.start_value, natural.start_value], "-0.046556 -0.043113", 1e-6)


@both
def test_random_walk(exact):
    assert_values(mk.solve(mk.example("random-walk"), exact=exact), "1/6 1/3 1/2 2/3 5/6", "ABCDE")


@both
def test_forest(exact):
    mdp = mk.example("forest")
    assert_values(solution := mk.solve(mdp, exact=exact), "6561/250 7371/250 8371/250")
    assert set(solution.policy) == {"wait"}
    stages = mk.solve(mdp, horizon=3, exact=exact)
    for left, expected in [(3, "2.6973 5.9373 9.9373"), (2, "0.81 3.24 7.24"), (1, "0 1 4")]:
        assert_values(stages.at(left), expected)
    assert [stages.at(1).best_actions(age) for age in range(3)] == [["wait", "cut"], ["cut"], ["wait"]]
    assert_values(mk.solve(mdp, criterion="average", exact=exact), "81/25 81/25 81/25")
    assert_close(mk.solve(mdp.with_discount(0.96), exact=exact).values, "74.6496 78.1056 82.1056", 1e-6)


@both
def test_two_states(exact):
    assert_values(solution := mk.solve(mk.example("two-state"), exact=exact), "-60/7 -20")
    assert list(solution.policy) == [0, 0]
    assert mk.solve(mk.example("two-state", discount=Fraction(10, 11)), exact=exact).best_actions(0) == [0, 1]
    assert_values(solution := mk.solve(mk.example("two-state", discount=0.9), exact=exact), "1 -10")
    assert solution.action(0) == 1


@both
def test_inventory(exact):
    stages = mk.solve(mk.example("inventory", discount=1), horizon=3, exact=exact)
    for left, values, order in [(1, "0 5 6 5", 0), (2, "2 25/4 10 21/2", 2), (3, "67/16 129/16 194/16 227/16", 3)]:
        assert_values(stages.at(left), values)
        assert list(stages.at(left).policy) == [order, 0, 0, 0]
    discounted, average = (mk.solve(mk.example("inventory"), criterion=name, exact=exact) for name in (None, "average"))
    assert_values(discounted, "74405/4244 92185/4244 107985/4244 116845/4244")
    assert_values(average, "97/44 " * 4)
    assert list(discounted.policy) == list(average.policy) == [3, 0, 0, 0]


@both
@pytest.mark.parametrize(
    ("name", "expected", "limit"),
    [
        ("FrozenLake-v1", "0.06889090 0.54202593 0.82352941 0.74419029", 100),
        ("FrozenLake8x8-v1", "0.00641111 0.41464036 1 0.91322015", 200),
        ("Taxi-v4", "-1.26332310 6.32746431 7.93 7.93", 200),
        ("CliffWalking-v1", "-7.45813417 -12.24789770 -13 -13", None),
    ],
)
def test_gymnasium(exact, name, expected, limit):
    mdp = mk.MDP.from_gymnasium(name, discount=1)
    assert mdp.time_limit == limit
    solutions = [mk.solve(mdp.with_discount(discount), exact=exact) for discount in (0.9, 0.99, 1)]
    solutions.append(mk.solve(mdp, horizon=limit))
    assert_close([solution.start_value for solution in solutions], expected, 3e-7)


@both
def test_frozen_lake_in_seventeenths(exact):
    table = " ".join(f"{top}/17" for top in [14, 14, 14, 14, 14, 0, 9, 0, 14, 14, 13, 0, 0, 15, 16, 0])
    assert_values(mk.solve(mk.MDP.from_gymnasium("FrozenLake-v1", 1), exact=exact), table)
    larger = mk.MDP.from_gymnasium("FrozenLake-v1", 1, map_name="8x8")
    assert_close([mk.solve(larger, horizon=larger.time_limit).start_value], "0.64071927", 1e-8)


@pytest.mark.parametrize("name", ["blackjack", "cliff-walking", "forest", "inventory", "treasure"])
def test_an_example_prints_as_a_file_of_the_same_model(name):
    printed = model_from_document(parse_toml(examples.source(name)))
    assert list(printed.transitions(exact=True)) == list(mk.example(name).transitions(exact=True))
    assert (printed.discount, printed.start) == (mk.example(name).discount, mk.example(name).start)
