import json

import pytest

import mdpkit as mk
from mdpkit.cli import main

ROADS = "state,action,next_state,probability,Cost (EUR),time\nhome,motorway,work,1,10,1\nhome,lanes,work,1,4,3\n"
LIMITED = ["roads.csv", "--discount", "1", "--at-most", "time=1.5"]


@pytest.fixture(autouse=True)
def roads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "roads.csv").write_text(ROADS)


def printed(capsys, *arguments):
    assert main(arguments) == 0
    return capsys.readouterr().out


def test_a_limited_policy_is_printed_with_its_probabilities(capsys):
    assert "motorway 75%, lanes 25%" in printed(capsys, "solve", *LIMITED)
    found = json.loads(printed(capsys, "solve", *LIMITED, "--horizon", "2", "--format", "json"))
    assert (found["measures"], found["shadow_prices"]) == ({"Cost (EUR)": 8.5, "time": 1.5}, {"time": -3})
    assert found["randomized"][0] == {"decisions_left": 2, "state": "home", "action": "motorway", "probability": 0.75}


@pytest.mark.parametrize("name", ["policy.csv", "policy.xlsx"])
def test_a_written_policy_earns_the_same(capsys, name):
    printed(capsys, "solve", *LIMITED, "-o", name)
    found = json.loads(printed(capsys, "evaluate", *LIMITED[:3], "--policy", name, "--format", "json"))
    assert found["measures"] == pytest.approx({"Cost (EUR)": 8.5, "time": 1.5})


def test_weights_add_up(capsys):
    text = printed(capsys, "solve", *LIMITED[:3], "--minimize", "cost", "--minimize", "time=4", "--format", "json")
    assert json.loads(text)["start_value"] == pytest.approx(14)


def test_the_frontier_as_data(capsys):
    asked = "frontier", *LIMITED[:3], "--minimize", "cost", "--minimize", "time"
    assert printed(capsys, *asked, "--format", "csv").splitlines()[2] == "2,10.0,1.0,-3.0,home: motorway"
    corners = json.loads(printed(capsys, *asked, "--format", "json"))["corners"]
    assert [corner["policy"][0]["action"] for corner in corners] == ["lanes", "motorway"]


@pytest.mark.parametrize("lang", ["en", "fr", "ja", "zh"])
def test_the_working_of_a_limit(lang):
    solution = mk.solve(mk.load("roads.csv", 1), at_most={"time": 1.5})
    key = mk.explain(solution, lang=lang)
    assert [(each["item"], each["answer"]) for each in key.answers()] == [("V", 8.5), ("λ(time)", 3)]
    assert all(
        "0.75" in key.render(format).replace(",", ".").replace("{.}", ".") for format in ("text", "latex", "html")
    )
    assert "8.5" not in repr(key.worksheet()).replace(",", ".")


def test_a_bad_limit_is_refused(capsys):
    assert main(["solve", *LIMITED[:4], "time"]) == 1
    assert "NAME=NUMBER" in capsys.readouterr().err


def test_every_table_of_a_random_policy_has_its_probabilities(capsys, tmp_path):
    timed = ["roads.csv", "--discount", "1", "--minimize", "time"]
    printed(capsys, "solve", *LIMITED, "--output", "limited.csv", "--save", "limited.npz")
    printed(capsys, "evaluate", *timed, "--policy", "limited.csv", "--output", "again.csv")
    found = json.loads(printed(capsys, "evaluate", *timed, "--policy", "again.csv", "--format", "json"))
    assert found["start_value"] == 1.5
    assert [choice["probability"] for choice in found["randomized"]] == [0.75, 0.25]
    (tmp_path / "today.csv").write_text("van,state\nA,home\nB,work\n")
    assert printed(capsys, "act", "limited.npz", "today.csv").splitlines() == [
        "van,state,action,probability",
        "A,home,motorway,0.75",
        "A,home,lanes,0.25",
        "B,work,,1.0",
    ]
    frame = mk.evaluate(mk.load("roads.csv", 1), "uniform").to_frame()
    assert frame["probability"].tolist() == [0.5, 0.5, 1]


@pytest.mark.parametrize("worst", [False, True])
def test_the_one_measure_of_reaching_is_the_chance(worst):
    solution = mk.solve(mk.load("roads.csv"), reach="work", minimize=worst)
    assert solution.measures == {"chance": solution.total("chance")[0]} == {"chance": 1}
