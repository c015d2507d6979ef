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
