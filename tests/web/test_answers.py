"""What the server tells the page, held to the library."""

import json
import re
from base64 import b64decode

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit import examples
from mdpkit.formats.toml_writer import model_to_toml
from mdpkit.web.sources import GYMNASIUM_IDS, find_source

METHODS = ("optimum", "value-iteration", "policy-iteration", "learning")
COSTS = mk.grid("a . .\n. # G", 0.8, 1, {"G": 0}, 0.9, minimize=True, start="a")


def values(scene):
    return np.array(scene["pictures"][0]["values"], float)


def uploaded(server, mdp):
    return server.upload("model.toml", model_to_toml(mdp))


@pytest.mark.parametrize("name", [*examples.names(), *GYMNASIUM_IDS])
def test_everything_in_the_catalogue_opens(server, name):
    scene = server.ask("scene", model=name)
    if "model" not in scene:
        assert "<h1>" in server.ask("solution", model=name)["html"]
        return
    solution = mk.solve(find_source(name).model.with_discount(0.8))
    question = {"model": name, "set": {"discount": "0.8"}}
    assert values(server.ask("scene", **question)) == pytest.approx(solution.values)
    backup = server.ask("backup", **question, state=(state := scene["model"]["first"]))
    assert backup["q"] == pytest.approx(list(solution.q(solution.mdp.states[state]).values()))
    assert f"{abs(solution.values[state]):.4f}" in backup["working"]


@pytest.mark.parametrize("mdp", [mk.example("courier"), mk.example("four-by-three"), COSTS])
def test_each_sweep_is_the_solution_with_that_many_decisions_left(server, mdp):
    question = {"model": uploaded(server, mdp), "method": "value-iteration"}
    for step in (3, 1, 2):
        scene, solution = server.ask("scene", **question, step=step), mk.solve(mdp, horizon=step)
        assert values(scene) == pytest.approx(solution.values)
        chosen = [[scene["model"]["actions"][code] for code in codes] for codes in scene["pictures"][0]["actions"]]
        assert chosen == [solution.best_actions(state) for state in mdp.states]
        assert scene["timeline"]["series"]["error"][step] == pytest.approx(
            abs(solution.values - mk.solve(mdp).values).max()
        )
        backup = server.ask("backup", **question, step=step, state=0)
        assert f"= {solution.values[0]:.4f}".replace("-", "−") in backup["working"]
    assert values(server.ask("scene", **question)) == pytest.approx(mk.solve(mdp).values, abs=5e-5)


@pytest.mark.parametrize("mdp", [mk.example("four-by-three"), mk.example("gridworld-4x4"), COSTS])
def test_each_policy_is_shown_with_its_own_values(server, mdp):
    question = {"model": uploaded(server, mdp), "method": "policy-iteration"}
    last = server.ask("scene", **question)
    assert values(last) == pytest.approx(mk.solve(mdp).values)
    for step in range(0, len(last["timeline"]["numbers"]), 2):
        scene = server.ask("scene", **question, step=step)
        chosen = scene["pictures"][0]["actions"]
        policy = [{mdp.action_labels[code]: 1 / len(codes) for code in codes} or None for codes in chosen]
        assert values(scene) == pytest.approx(mk.evaluate(mdp, policy).values)


@pytest.mark.parametrize("mdp", [mk.example("twelve-cells"), COSTS])
def test_the_learner_is_the_one_that_the_library_trains(server, mdp):
    scene = server.ask("scene", model=uploaded(server, mdp), method="learning", steps=300, seed=3, alpha="0.4")
    agent, optimum = mk.learn(mdp, steps=300, seed=3, alpha=0.4), mk.solve(mdp)
    assert values(scene) == pytest.approx([agent.value(state) for state in mdp.states])
    assert scene["timeline"]["series"]["greedy"][-1] == pytest.approx(agent.assess().value)
    greedy = {state: {a for a, q in table.items() if q == agent.value(state)} for state, table in agent.q_table.items()}
    wrong = [mdp.states.index(state) for state in greedy if greedy[state] - {*optimum.best_actions(state)}]
    assert scene["pictures"][0]["marked"] == wrong


def test_a_policy_with_no_total_leaves_a_gap_in_the_chart(server):
    rows = [("a", "go", "b", 1, 1), ("b", "go", "a", 1, -1), ("b", "out", "end", 1, 5)]
    scene = server.ask("scene", model=uploaded(server, mk.MDP.from_transitions(rows, 1, start="a")), method="learning")
    greedy = scene["timeline"]["series"]["greedy"]
    assert (greedy[0], greedy[-1]) == ("NaN", 6)


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "stay", "a", 1, 0)],
        [("a", "stay", "a", 1, -1), ("b", "go", "end", 1, 2)],
        [("a", "stay", "a", 1, 1), ("a", "go", "b", 1, 0), ("b", "go", "end", 1, 2)],
        [((1, 2), 0, "x,y", 1, 1e12), ("x,y", None, 3, 1, -1e-9)],
    ],
)
@pytest.mark.parametrize("discount", [0, 0.5, 1])
def test_awkward_models_get_a_picture_or_a_reason(server, rows, discount):
    mdp = mk.MDP.from_transitions([(*row[:1], str(row[1]), *row[2:]) for row in rows], discount)
    for method in METHODS:
        question = {"model": uploaded(server, mdp), "method": method, "steps": 100}
        scene = server.ask("scene", **question)
        if method == "policy-iteration" and discount == 1 and rows[0][1] == "stay":
            assert "a way to end" in scene["fault"]
            continue
        assert method != "optimum" or values(scene) == pytest.approx(mk.solve(mdp).values)
        for state in range(len(mdp.states)):
            assert server.ask("backup", **question, state=state)["value"] == scene["pictures"][0]["values"][state]


@settings(max_examples=25)
@given(
    st.sampled_from(["entry", "occupancy"]),
    st.lists(st.tuples(st.sampled_from(["wall", "terminal", "reward", "erase"]), st.integers(1, 5)), max_size=5),
)
def test_any_strokes_give_the_grid_that_they_describe(server, reward_on, strokes):
    cells = {1: ("terminal", 1), 3: ("reward", 2), 4: ("reward", 2)}
    mdp = mk.grid("a M .\nx x #", 0.8, -0.1, {"M": 1}, 0.9, rewards={"x": 2}, reward_on=reward_on, start="a")
    model, cells[5] = uploaded(server, mdp), ("wall", 0)
    for amount, (brush, cell) in enumerate(strokes, 3):
        model = server.ask("paint", model=model, brush=brush, cells=[cell], reward=str(amount)).get("model", model)
        cells[cell] = brush, amount
    marks = ["#" if cells.get(cell, ("",))[0] == "wall" else "." for cell in range(6)]
    terminal, rewards = (
        {divmod(cell, 3): amount for cell, (brush, amount) in cells.items() if brush == kind}
        for kind in ("terminal", "reward")
    )
    wanted = mk.grid([marks[:3], marks[3:]], 0.8, -0.1, terminal, 0.9, rewards=rewards, reward_on=reward_on)
    assert values(server.ask("scene", model=model)) == pytest.approx(mk.solve(wanted).values)
    assert find_source(model).model.start == {"a": 1}


def test_a_grid_can_shrink_past_its_start_and_its_goal(server):
    model = uploaded(server, mk.grid("top . goal\nmid . .\nhome . .", terminal={"goal": 1}, discount=0.9, start="home"))
    mdp = find_source(server.ask("resize", model=model, rows=2, columns=1)["model"]).model
    assert (list(mdp.states), mdp.start, mdp.terminal_states) == (["top", "mid"], None, [])


@pytest.mark.parametrize("format", ["toml", "csv", "xlsx", "npz"])
def test_a_saved_model_opens_again(server, format):
    file = server.ask("download", model="bush-taxi", what="model", format=format)
    scene = server.ask("scene", model=server.upload(file["name"], b64decode(file["content"])), set={"discount": "0.9"})
    assert values(scene) == pytest.approx(mk.solve(mk.example("bush-taxi")).values)


def test_an_untouched_file_is_saved_as_it_came_and_keeps_its_questions(server):
    model = server.upload("mine.toml", text := examples.source("courier"))
    assert b64decode(server.ask("download", model=model, what="model")["content"]).decode() == text
    assert server.ask("solution", model=model) == server.ask("solution", model="courier")


def test_a_file_too_large_for_a_link_is_held(server):
    rewards = np.random.default_rng(0).random(6000).tolist()
    rows = "".join(f"s{state},go,end,1,{reward}\n" for state, reward in enumerate(rewards))
    model = server.upload("large.csv", "state,action,next_state,probability,reward\n" + rows)
    assert len(model) < 100
    assert values(server.ask("scene", model=model, set={"discount": "0.5"})) == pytest.approx([*rewards, 0])
    assert "s17" in server.ask("solution", model=model, set={"discount": "0.5"}, state=17)["html"]
    with pytest.raises(mk.ModelError, match="Open the file again"):
        server.ask("scene", model=model[:-1])


def test_a_cartpole_step_is_gymnasiums(server):
    import gymnasium

    env = gymnasium.make("CartPole-v1")
    env.reset(seed=0)
    reply, fallen = {"observation": env.unwrapped.state.tolist()}, False
    while not fallen:
        reply = server.ask("cartpole-step", observation=reply["observation"], action=1)
        observation, _, fallen, _, _ = env.step(1)
        assert (reply["observation"], reply["fallen"]) == (pytest.approx(observation, abs=1e-6), fallen)


def test_the_words_of_the_page_are_served_in_every_language(server):
    words = {lang: json.load(server.request("GET", f"/words/{lang}.json")) for lang in ("en", "fr", "zh", "ja")}
    page = server.request("GET", "/").read().decode()
    used = set(re.findall(r'data-(?:say|label)="([^"]+)"', page))
    assert used
    assert all(used <= texts.keys() for texts in words.values())


@pytest.mark.parametrize(("n_states", "kept"), [(2, ":zip:"), (5000, ":zip:"), (20_000, ":held:")])
def test_a_file_travels_in_the_link_while_it_fits(server, n_states, kept):
    rows = "".join(f"state {s},go,state {(s + 1) % n_states},1,1\n" for s in range(n_states))
    model = server.upload("ring.csv", "state,action,next_state,probability,reward\n" + rows)
    assert kept in model
    assert server.ask("scene", model=model, set={"discount": "0.5"})["start_value"] == pytest.approx(2)


def test_a_grid_with_measures_is_shown_but_not_painted(server):
    mdp = mk.grid("a . G", 1, {"cost": 1}, {"G": {"risk": 2}}, 0.9).with_objective(minimize="cost")
    scene = server.ask("scene", model=uploaded(server, mdp))
    assert values(scene) == pytest.approx(mk.solve(mdp).values)
    assert not scene["model"]["arrangement"]["paintable"]
    assert "minimize" not in [control["name"] for control in scene["model"]["controls"]]
