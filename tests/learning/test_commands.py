import json

import pytest

import mdpkit as mk
from mdpkit import progress
from mdpkit.cli import main

KEY = {  # the mean length and its standard deviation over seeds
    "always-left": (9.37, 0.08),
    "alternate": (38.0, 1.4),
    "random": (22.0, 0.5),
    "angle": (42.2, 1.0),
    "angle-and-velocity": (500, 0),
    "monte-carlo-episode": (210, 13),
    "monte-carlo-to-go": (219, 15),
}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        assert main(command.split()) == status
        return capsys.readouterr()

    return run


@pytest.mark.parametrize("seed", range(3))
def test_the_lab_agrees_with_the_answer_key(run, seed):
    policies = json.loads(run(f"cartpole --seed {seed} --format json").out)["policies"]
    lengths = {policy["name"]: policy["mean_length"] for policy in policies}
    assert lengths.pop("sarsa-lambda") >= 475
    assert lengths == {name: pytest.approx(mean, abs=4 * deviation) for name, (mean, deviation) in KEY.items()}
    assert policies[5]["visits"] == policies[6]["visits"]
    assert sum(map(sum, policies[5]["visits"])) == pytest.approx(22_270, abs=1500)


def test_the_lab_in_words(run):
    lines = [" ".join(line.split()) for line in run("cartpole --episodes 50 --score-episodes 2").out.splitlines()]
    assert {"2 angle -0.419 0.419", "5 + - + -", "4. Monte Carlo on 50 episodes of random play"} <= set(lines)


def test_learn_reports_the_policy_beside_the_optimum(run):
    text = run("learn courier --algorithm dyna-q --steps 2000").out
    assert "→ •        → •" in text
    assert "0.732457, against the optimum 0.732457" in text


def test_learn_gives_json_and_takes_every_kind_of_option(run):
    command = "learn FrozenLake-v1 --set is_slippery=false --discount 9/10 --alpha 1 --epsilon 1:0.5 --steps 9000"
    report = json.loads(run(f"{command} --format json").out)
    assert (report["mean_return"], report["epsilon"], report["start_value"]) == (1, "1:0.5", pytest.approx(0.9**5))
    assert report["states"][14] == {"state": 14, "value": 1, "action": 2}
    run("learn MountainCar-v0 --steps 50 --bins 3,4 --low=-1,-0.1 --tilings 2 --score-episodes 1 -o report.json")
    with open("report.json") as file:
        assert {"preset": "MountainCar", "bins": [3, 4], "low": [-1, -0.1], "states": []}.items() <= json.load(
            file
        ).items()


def test_ctrl_c_keeps_what_was_learned_and_training_can_resume(run):
    def interrupt(status):
        if status.startswith("Learning"):
            raise KeyboardInterrupt

    with progress.listening(interrupt):
        report = json.loads(run("learn courier --steps 9000 --output agent.npz --format json", status=130).out)
    assert report["interrupted"]
    assert 0 < report["steps"] == mk.Agent.load("agent.npz").steps < 9000
    run("learn courier --resume agent.npz --steps 100 --output agent.npz")
    assert mk.Agent.load("agent.npz").steps == report["steps"] + 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("courier --algorithm sarsaa", "Did you mean 'sarsa'"),
        ("courier --output nowhere/agent.npz", "cannot be saved"),
        ("courier --resume agent.npz --alpha 1", "leave out --alpha"),
        ("courier --resume missing.npz", "missing.npz"),
        ("CartPole-v1 --bins many", "whole number"),
        ("Pendulum-v1", "must be discrete"),
    ],
)
def test_bad_input_gives_a_message(run, arguments, message):
    assert message in run(f"learn {arguments}", status=1).err


def test_a_model_file_in_the_way_is_found_before_the_training(run, monkeypatch):
    mk.save(mk.example("courier"), "model.npz")
    monkeypatch.delattr(mk.Agent, "train")
    assert "--force" in run("learn courier --output model.npz", status=1).err


def test_an_undefined_total_costs_only_the_exact_value(run):
    mk.save(mk.MDP.from_transitions([("a", "go", "b", 1, 1), ("b", "go", "a", 1, -1)], 1), "swing.toml")
    report = run("learn swing.toml --steps 10 --score-episodes 1").out
    assert "Score on 1 fresh" in report
    assert "The exact value is not known: The total is undefined" in report


@pytest.mark.parametrize("name", ["agent.csv", "agent.xlsx", "agent.toml"])
def test_an_agent_is_not_saved_under_the_name_of_another_format(run, name):
    assert "saves the agent" in run(f"learn courier --output {name}", status=1).err
