"""Practice, held to the library's own variants and keys."""

import re
from html import unescape

import pytest

import mdpkit as mk
from mdpkit import examples
from mdpkit.course import Assignment
from mdpkit.web.sources import Source

EXERCISES = [name for name in examples.names() if Source(name).exercise]


def boxes(sheet):
    return [unescape(name) for name in re.findall(r' name="(.*?)"', sheet["html"])]


@pytest.mark.parametrize("name", EXERCISES)
def test_the_key_of_each_exercise_earns_full_marks(server, name):
    question = {"model": name, "variant": 5, "lang": "ja"}
    answers = Assignment.open(name).variant(5).key().answers()
    responses = {f"{each['question']} {each['item']}": str(each["answer"]) for each in answers if each["points"]}
    assert sorted(boxes(server.ask("practice-sheet", **question))) == sorted(responses)
    marks = server.ask("practice-marks", **question, responses=responses)
    assert marks["score"] == marks["out_of"] > 0
    assert marks["hints"] == []


@pytest.mark.parametrize("name", ["four-by-three", "forest", "FrozenLake-v1"])
def test_a_model_with_no_questions_is_practised_at_fresh_discounts(server, name):
    sheets = [server.ask("practice-sheet", model=name, variant=seed) for seed in range(3)]
    assert all(sheet["varies"] and boxes(sheet) for sheet in sheets)
    assert len({sheet["html"] for sheet in sheets}) > 1


def test_labels_stay_text(server):
    model = server.upload("odd.toml", """discount = 0.5\ntransitions = [['<img>"', '<script>"', 'end', 1, 1]]""")
    html = server.ask("practice-sheet", model=model)["html"]
    assert not re.search("<img>|<script", html)
    assert any('<img>"' in name for name in boxes({"html": html}))


def test_a_response_to_no_box_is_refused_or_ignored(server):
    assert server.ask("practice-marks", model="courier", responses={"9 V(z)": "1"})["score"] == 0
    with pytest.raises(mk.ModelError, match="cannot be"):
        server.ask("practice-marks", model="courier", responses={"3.2 V_1(a)": 1})
