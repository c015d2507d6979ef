"""The figures that redraw Sutton and Barto's, against the numbers that the book shows."""

import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import mdpkit as mk

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def drawn(thing, kind=None, **options):
    return mk.plot(thing, kind, ax=Figure().add_subplot(), **options)


def lines(ax):
    """{the name in the legend: the heights of its line}."""
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    return {name: line.get_ydata() for name, line in zip(names, ax.lines, strict=True)}


def panels(ax):
    return {panel.get_title("left"): panel for panel in ax.figure.axes}


def test_each_recipe_has_at_most_five_lines():
    sections = (Path(__file__).parents[2] / "docs/slides.md").read_text("utf-8").split("\n## ")[1:]
    counts = ["".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)).count("\n") for section in sections]
    assert len(counts) == 9
    assert 1 <= min(counts) <= max(counts) <= 5


def test_a_bandits_noise_has_variance_one_and_its_means_depend_on_the_seed():
    bandit = mk.example("bandit", arms=400, seed=1)
    means = mk.solve(bandit).q_values
    _, chances, rewards = zip(*bandit.outcomes("pull", 0), strict=True)
    assert np.dot(chances, (np.array(rewards) - means[0]) ** 2) == pytest.approx(1)
    assert (means.mean(), means.std()) == pytest.approx((0, 1), abs=0.15)
    assert mk.solve(mk.example("bandit", seed=2)).q_values.tolist() != means[:10].tolist()


def test_the_true_values_of_the_maze_and_of_maximisation_bias():
    assert mk.solve(mk.example("dyna-maze")).start_value == pytest.approx(0.95**13)
    assert mk.solve(mk.example("maximisation-bias")).q("A") == pytest.approx({"left": -0.1, "right": 0})


def test_the_sweeps_of_policy_evaluation_are_those_of_figure_4_1():
    shown = panels(drawn(mk.evaluate(mk.example("gridworld-4x4"), "uniform"), "iterates", sweeps=[3, 10]))
    assert {name: [text.get_text() for text in ax.texts[:3]] for name, ax in shown.items()} == {
        "sweep 3": ["−2.4", "−2.9", "−3.0"],
        "sweep 10": ["−6.1", "−8.4", "−9.0"],
        "limit": ["−14.0", "−20.0", "−22.0"],
    }


@pytest.mark.parametrize(("in_place", "at_75"), [(False, 0.4), (True, 0.64)])
def test_a_sweep_in_place_uses_the_newest_values(in_place, at_75):
    swept = lines(drawn(mk.solve(mk.example("gambler")), "iterates", sweeps=1, in_place=in_place))
    assert swept["sweep 1"][[48, 49, 74]] == pytest.approx([0, 0.4, at_75])
    assert swept["limit"][24] == pytest.approx(0.16, abs=1e-6)


def test_policy_iteration_takes_five_policies_as_in_figure_4_2():
    rental = mk.example("car-rental")
    shown = panels(drawn(mk.evaluate(rental, lambda state: 0), "policies"))
    assert list(shown) == [*(f"policy {count}" for count in range(5)), "values of policy 4"]
    last, optimal = shown["policy 4"].images[0].get_array(), drawn(mk.solve(rental), "policy").images[0].get_array()
    assert np.array_equal(last, optimal)


def test_policy_iteration_lowers_costs():
    rows = [("s", "dear", "end", 1, 5), ("s", "cheap", "end", 1, 1)]
    shown = panels(drawn(mk.solve(mk.MDP.from_transitions(rows, 1, minimize=True)), "policies"))
    assert list(shown) == ["policy 0", "policy 1"]
    assert "1" in [text.get_text() for text in shown["policy 1"].texts]


def test_a_group_of_runs_is_averaged_episode_by_episode():
    mdp = mk.example("maximisation-bias")
    runs = [mk.learn(mdp, episodes=30, alpha=0.1, epsilon=0.1, seed=seed) for seed in range(40)]
    went_left = 100 * np.mean([agent.curve.lengths == 2 for agent in runs], axis=0)
    assert went_left[15:].mean() > 85  # the peak of figure 6.5
    assert lines(drawn({"Q": runs}, action="left"))["Q"] == pytest.approx(went_left)
    assert lines(drawn({"Q": runs}, measure="optimal-action"))["Q"] == pytest.approx(100 - went_left)
    assert lines(drawn({"Q": runs}, measure="length"))["Q"] == pytest.approx(1 + went_left / 100)
    assert lines(drawn({"Q": runs}))["Q"] == pytest.approx(np.mean([agent.curve.returns for agent in runs], axis=0))


def walk(seed=0, **options):
    settings = {"episodes": 10, "alpha": 0.1, "trace_decay": 0, "initial": 0.5, "seed": seed}
    return mk.predict(mk.example("random-walk"), "uniform", **settings | options)


def test_estimates_are_drawn_as_they_stood_beside_the_true_values():
    shown = lines(drawn(walk(every=1), after=[0, 1, 10]))
    assert shown["after episode 0"].tolist() == [0.5] * 5
    assert shown["after episode 1"].tolist() in ([0.45, 0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5, 0.55])
    assert shown["after episode 10"].tolist() == walk().values[:5].tolist()
    assert shown["true values"] == pytest.approx(np.arange(1, 6) / 6, abs=1e-6)


def test_the_error_is_the_mean_of_each_runs_root_mean_square():
    runs = [walk(seed, every=5) for seed in range(3)]
    last = np.mean([np.sqrt(np.mean((run.values[:5] - np.arange(1, 6) / 6) ** 2)) for run in runs])
    assert lines(drawn({"TD": runs}))["TD"][[0, 2]] == pytest.approx([(1 / 18) ** 0.5, last], abs=1e-6)


def test_a_prediction_on_a_grid_shows_its_values():
    prediction = mk.predict(mk.example("courier"), "uniform", steps=300, seed=0)
    assert f"{prediction.value('a'):.3f}".replace("-", "−") in [
        text.get_text() for text in drawn(prediction, digits=3).texts
    ]


@pytest.mark.parametrize(
    ("make", "kind", "options", "message"),
    [
        (walk, "error", {}, "every=10"),
        (lambda: walk(every=5), None, {"after": [3]}, "No estimates were kept after 3 episodes"),
        (lambda: mk.solve(mk.example("forest"), horizon=2), "iterates", {}, "discounted and total"),
        (lambda: mk.solve(mk.example("forest")), "iterates", {"sweeps": [-1]}, "Each of the sweeps"),
        (lambda: mk.evaluate(mk.example("gridworld-4x4"), lambda state: "up"), "policies", {}, "finite"),
        (lambda: mk.learn(mk.example("bandit"), episodes=3), None, {"action": "lfet"}, "no action 'lfet'"),
        (lambda: mk.learn(mk.example("bandit"), episodes=3), None, {"ylim": 3}, "ylim must be"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_its_cause(make, kind, options, message):
    with pytest.raises(mk.ModelError, match=message):
        drawn(make(), kind, **options)
