"""Thin data are safe, and intervals are as wide as the records make them."""

import json

import numpy as np
import pytest
from logs import CASES, trial

import mdpkit as mk
from mdpkit.cli import main


def bandit(**arms):
    return [("s", arm, float(reward), "s") for arm, rewards in arms.items() for reward in rewards]


@pytest.mark.parametrize("discount", [0.9, 1])
def test_a_state_where_the_log_stops_is_no_free_exit(discount):
    log = [("a", "run", 1, "a")] * 40 + [("a", "run", 1, "over")] * 10 + [("a", "move", 1, "b")] * 2
    fit = mk.estimate(log, discount, minimize=True)
    assert (fit.stops, fit.model.terminal_states[0]) == (["b"], "over")
    assert mk.solve(fit.model).action("a") == fit.policy.action("a") == "run"
    assert fit.unseen == [("b", "run"), ("b", "move")]
    assert fit.count("b", "run") == 0
    assert fit.bootstrap().interval[0] <= 1  # what moving costs, if b is an end after all
    assert mk.solve(mk.estimate(log, discount, minimize=True, terminal=["b", "over"]).model).action("a") == "move"
    assert mk.estimate(log, discount, terminal=[]).stops == ["over", "b"]


def test_what_ends_an_episode():
    fit = mk.estimate([("a", "x", 1, "a", False), ("a", "x", 3, "a", True), ("a", "x", 5, "b", True)], 1)
    assert (fit.model.terminal_states, fit.logged.value("a")) == (["b", "end"], pytest.approx(4.5))
    failing = [row for unit in range(12) for row in [(unit, 0, "up", "run", 1), (unit, 1, "failed", None, 100)]]
    assert mk.estimate(failing, 1, minimize=True).policy.value("up") == pytest.approx(101)
    with pytest.raises(mk.ModelError, match="the log goes on from it"):
        mk.estimate(failing, 1, terminal="up")
    with pytest.raises(mk.ModelError, match="may never end"):
        mk.estimate(bandit(x=[1, 2]), 1).bootstrap()


def test_a_rare_action_needs_evidence():
    rng = np.random.default_rng(0)
    usual = rng.normal(size=400)
    for rare, action in (([1] * 8, "usual"), (0.2 + np.tile([-1, 1], 20), "usual"), (1 + rng.normal(size=40), "rare")):
        fit = mk.estimate(bandit(usual=usual, rare=rare), 0.5)
        assert (mk.solve(fit.model).action("s"), fit.policy.action("s")) == ("rare", action)
    assert fit.bootstrap().gain_interval[0] > 0
    assert mk.estimate(bandit(usual=usual, rare=[5] * 8), 0.5, min_records=5).policy.action("s") == "rare"


def test_one_clear_change_is_made_among_many_unclear_ones():
    rng = np.random.default_rng(0)
    log = [(state, action, rng.normal(), state) for state in range(100) for action in "xy" for _ in range(30)]
    log += [("clear", action, 1.5 * (action == "y") + rng.normal(), "clear") for action in "xy" * 30]
    policy = mk.estimate(log, 0.5).policy
    assert policy.action_probabilities("clear") == {"y": 1}
    assert policy.action_probabilities(0) == {"x": 0.5, "y": 0.5}


def test_the_interval_of_a_mean_is_the_usual_one_and_units_widen_it():
    rewards = np.random.default_rng(1).normal(size=50)
    alone = mk.estimate(bandit(x=rewards.repeat(40)), 0).bootstrap(1000)
    columns = {"unit": np.arange(2000) // 40, "reward": rewards.repeat(40)}
    together = mk.estimate(columns | dict.fromkeys(["state", "action", "next_state"], np.zeros(2000)), 0).bootstrap(
        1000
    )
    for doubt, radius in ((alone, 1.96 * rewards.std() / 2000**0.5), (together, 2.01 * rewards.std(ddof=1) / 50**0.5)):
        assert np.array(doubt.interval) - rewards.mean() == pytest.approx([-radius, radius], rel=0.15)


def test_support_is_the_share_of_resamples_won():
    fit = mk.estimate(bandit(x=[0, 2] * 50, y=[2, 0] * 50, z=[-9, -8] * 50), 0.5)
    assert fit.bootstrap(400).support("s") == pytest.approx({"x": 0.5, "y": 0.5, "z": 0}, abs=0.07)
    assert fit.bootstrap(seed=3).interval == fit.bootstrap(seed=3).interval


def test_intervals_cover_and_the_policy_is_no_worse_than_the_log():
    make, units, steps = CASES["20 states, near the best practice"]
    rng = np.random.default_rng(2)
    best, own, logged, value, plain = np.array([trial(make(rng), units, steps, rng, 50) for _ in range(20)]).T
    assert min(best.sum(), own.sum()) >= 17
    assert (value < logged).sum() <= 1 < 10 <= (plain < logged).sum()


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = ["new,keep,1,worn", "worn,keep,9,worn", "worn,keep,8,worn", "worn,swap,3,new"] * 40
    (tmp_path / "log.csv").write_text("\n".join(["state,action,EUR,next state", *rows]))
    command = ["estimate", "log.csv", "--discount", "0.9", "--set", "columns.cost=EUR"]
    assert main([*command, "--save", "policy.npz", "--save-model", "model.csv"]) == 0
    out = capsys.readouterr().out
    assert "Never seen: swap in new" in out
    assert "bound" not in out
    assert mk.load_policy("policy.npz").action("worn") == mk.solve(mk.load("model.csv")).action("worn") == "swap"
    assert main([*command, "--format", "json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["unseen"], result["states"][1]["logged_action"]) == ([["new", "swap"]], "keep")
    assert result["interval"] == pytest.approx([20, 20])
    assert main([*command, "-o", "log.csv"]) == 1


def test_a_plain_solve_of_thin_data_points_to_the_cautious_policy():
    thin, ample = (mk.estimate(bandit(usual=[1, 2] * 20, lucky=[3] * count), 0.5) for count in (2, 30))
    assert (mk.solve(thin.model).action("s"), thin.policy.action("s")) == ("lucky", "usual")
    assert "few records, down to 2. A plain solve trusts them, so use fit.policy" in repr(mk.solve(thin.model))
    assert "few records" not in repr(mk.solve(ample.model))
