"""Everything that the page states about a model is true."""

import numpy as np
import pytest

import mdpkit as mk
from mdpkit import examples
from mdpkit.formats.toml_writer import model_to_toml
from mdpkit.web.sources import find_source

LISTED_ENDS = """discount = 0.9
[grid]
map = ["S . G", ". . H"]
step_reward = -0.04
terminal = ["G", "H"]
rewards = { G = 10, H = -5 }
"""


def chosen(scene):
    return [{scene["model"]["actions"][code] for code in codes} for codes in scene["pictures"][0]["actions"]]


def test_a_model_with_no_start_is_not_said_to_have_one(server):
    assert server.ask("scene", model="four-by-three")["model"]["has_start"]
    model = server.upload("one.toml", "discount = 0.5\ntransitions = [['a', 'go', 'end', 1, 1]]")
    shown = server.ask("scene", model=model)["model"]
    assert (shown["has_start"], shown["start"]) == (False, None)


def test_no_sweep_and_no_untrained_learner_meets_an_infinite_optimum(server):
    question = {"model": "four-by-three", "set": {"step_reward": "0.1"}}
    errors = server.ask("scene", **question, method="value-iteration")["timeline"]["series"]["error"]
    assert set(errors) == {"Infinity"}
    untrained = server.ask("scene", **question, method="learning", steps=100, step=0)
    assert len(untrained["pictures"][0]["marked"]) == 9


def test_a_learner_that_circles_for_nothing_is_not_optimal(server):
    rows = [("a", "stay", "a", 1, 0), ("a", "go", "end", 1, 1)]  # at the optimum, both actions have Q = 1
    model = server.upload("loop.toml", model_to_toml(mk.MDP.from_transitions(rows, 1, start="a")))
    assert server.ask("scene", model=model, method="learning", steps=100, step=0)["pictures"][0]["marked"] == [0]


@pytest.mark.parametrize("name", ["windy-gridworld", "cliff-walking", "treasure", "gridworld-4x4", "happy-end"])
def test_value_iteration_ends_with_optimal_actions(server, name):
    scene, optimum = (server.ask("scene", model=name, method=method) for method in ("value-iteration", "optimum"))
    assert scene["timeline"]["complete"]
    assert all(last <= best for last, best in zip(chosen(scene), chosen(optimum), strict=True))


@pytest.mark.parametrize("name", ["windy-gridworld", "cliff-walking", "treasure", "gridworld-4x4"])
def test_policy_iteration_at_discount_1_begins_with_the_random_policy(server, name):
    first, last = (server.ask("scene", model=name, method="policy-iteration", step=step) for step in (0, None))
    assert first["pictures"][0]["values"] == pytest.approx(mk.evaluate(mk.example(name), "uniform").values)
    assert last["pictures"][0]["values"] == pytest.approx(mk.solve(mk.example(name)).values)


def test_ends_that_are_listed_show_their_rewards_and_can_be_painted(server):
    model = server.upload("listed.toml", LISTED_ENDS)
    grid = server.ask("scene", model=model)["model"]["arrangement"]
    assert (grid["terminal"], grid["rewards"]) == ({"2": 10, "5": -5}, {})
    painted = find_source(server.ask("paint", model=model, brush="wall", cells=[3])["model"]).model
    wanted = mk.grid("S . G\n# . H", 1, -0.04, {"G": 10, "H": -5}, 0.9)
    assert np.array_equal(mk.solve(painted).values, mk.solve(wanted).values)


def test_an_edit_that_changes_nothing_gives_no_new_model(server):
    assert server.ask("paint", model="four-by-three", brush="wall", cells=[5]) == {}
    assert server.ask("paint", model="courier", brush="erase", cells=[0]) == {}
    assert server.ask("resize", model="courier", rows=3) == {}


def test_a_clicked_state_does_not_replace_those_that_the_questions_ask_about(server):
    plain, clicked = (server.ask("solution", model="happy-end", set={"moves": "6"}, state=s) for s in (None, 40))
    assert plain == clicked
    assert f"{abs(mk.solve(mk.example('happy-end', moves=6)).value('down, down')):.4f}" in clicked["html"]


@pytest.mark.parametrize(
    ("name", "cells"), [("cliff-walking", range(37, 47)), ("CliffWalking-v1", range(37, 47)), ("gridworld-5x5", ())]
)
def test_a_cliff_is_told_from_the_ground(server, name, cells):
    assert server.ask("scene", model=name, method="")["model"]["arrangement"]["hazards"] == list(cells)


@pytest.mark.parametrize("name", examples.names())
def test_the_examples_actions_are_translated(server, name):
    scene = server.ask("scene", model=name, lang="ja", method="")
    actions = scene["model"]["actions"] if "model" in scene else []
    assert [
        action for action in actions if action.isascii() and action.replace("-", "").isalpha() and len(action) > 2
    ] == []


def test_the_backup_names_actions_as_the_board_does(server):
    assert "attendre" in server.ask("backup", model="bush-taxi", lang="fr", state=0)["working"]
    assert "couper" in server.ask("solution", model="forest", lang="fr")["html"]
