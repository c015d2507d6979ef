"""Cohort traces and trajectories."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import mdpkit as mk
from mdpkit.cli import main

ROWS = [("well", "wait", "well", 0.5, 2), ("well", "wait", "ill", 0.5, 1), ("well", "rest", "well", 1, 0)]
ROWS += [("ill", "treat", "well", 0.25, -1), ("ill", "treat", "dead", 0.75, 0)]
MODEL = mk.MDP.from_transitions(ROWS, 0.9, start="well")


def test_the_trace_is_the_start_times_powers_of_the_chain():
    solution = mk.solve(MODEL, exact=True)
    trace = solution.by_state(solution.distribution(2))
    assert trace == {"well": [1, 0.5, Fraction(3, 8)], "ill": [0, 0.5, 0.25], "dead": [0, 0, Fraction(3, 8)]}
    assert mk.evaluate(MODEL, "uniform").distribution(1).tolist() == [[1, 0, 0], [0.75, 0.25, 0]]
    assert solution.distribution(0, "ill").tolist() == [[0, 1, 0]]
    with pytest.raises(mk.ModelError, match="horizon is 2"):
        mk.solve(MODEL, horizon=2).distribution(3)


def test_trajectories_are_the_episodes_that_were_scored():
    solution = mk.evaluate(MODEL, "uniform")
    played = solution.simulate(300, seed=4, trajectories=True)
    assert np.array_equal(played.returns, solution.simulate(300, seed=4).returns)
    for episode, earned in zip(played.trajectories, played.returns, strict=True):
        assert sum(0.9**time * step[2] for time, step in enumerate(episode)) == pytest.approx(earned)
        assert [step[0] for step in episode] + ["dead"] == ["well"] + [step[3] for step in episode]
        assert {(s, a, t, r) for s, a, r, t in episode} <= {(s, a, t, r) for s, a, t, _, r in ROWS}
    low, high = mk.estimate(played.columns(), 0.9).bootstrap().logged_interval
    assert low < solution.start_value < high


def test_figures():
    solution = mk.solve(MODEL, horizon=4)
    lines = mk.plot(solution, "trace").get_lines()
    assert np.array_equal(np.array([line.get_ydata() for line in lines]).T, solution.distribution())
    stages = [mk.MDP.from_transitions([("s", "x", "s", 1, age), ("s", "y", "s", 1, 41.5)]) for age in range(40, 44)]
    ax = mk.plot(mk.solve(mk.MDP.from_stages(range(40, 44), lambda age: stages[age - 40])))
    colours = {
        text.get_text(): patch.get_facecolor()
        for text, patch in zip(ax.get_legend().texts, ax.get_legend().get_patches(), strict=True)
    }
    assert list(map(tuple, ax.images[0].get_array()[0])) == [colours[action] for action in "yyxx"]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["40", "41", "42", "43"]


def test_the_command(tmp_path):
    mk.save(MODEL, model := str(tmp_path / "model.csv"))
    assert main(["trace", model, "--steps", "1", "-o", str(tmp_path / "trace.csv")]) == 0
    assert (tmp_path / "trace.csv").read_text() == "time,well,ill,dead\n0,1.0,0.0,0.0\n1,0.5,0.5,0.0\n"
    assert main(["trace", model, "--episodes", "5", "-o", str(tmp_path / "log.csv")]) == 0
    assert pd.read_csv(tmp_path / "log.csv").done.sum() == 5
