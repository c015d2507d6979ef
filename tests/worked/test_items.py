import json

import pytest

import mdpkit as mk
from mdpkit import examples


def by_name(key, question):
    return {each["item"]: each for each in key.answers() if each["question"] == question}


def test_answers_are_named_as_on_the_sheet():
    answers = by_name(mk.explain("courier"), "3.2")
    assert answers["V_1(a)"] == {"question": "3.2", "item": "V_1(a)", "answer": pytest.approx(0.78), "points": 1}
    assert answers["Q_2(a, right)"]["answer"] == pytest.approx(0.78 + 0.09 * 0.78 + 0.09 * -0.1)
    assert {answers["π_1(b)"]["answer"], *answers["π_1(b)"]["tied"]} == {"up", "down", "left", "right"}
    assert "V_5(d)" in answers
    assert "Q_4(a, up)" not in answers


def test_a_worksheet_has_no_answers():
    assert mk.explain("courier", blank=True).answers() == []


def test_json_holds_the_answers_even_when_infinite(tmp_path):
    mk.explain("courier").save(tmp_path / "key.json")
    assert json.loads((tmp_path / "key.json").read_text("utf-8")) == {"answers": mk.explain("courier").answers()}
    endless = mk.MDP.from_transitions([("a", "stay", "a", 1, 1)], 1)
    answers = json.loads(mk.explain(endless, "optimum").render("json"))["answers"]
    assert {each["answer"] for each in answers} == {"inf"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in examples.files()),
        ("courier", {"sweeps": 3, "in_place": True, "show": "value-iteration"}),
        ("courier", {"sweeps": 3, "in_place": True, "show": "evaluation"}),
        ("courier", {"sweeps": [1, 2, 5], "show": "evaluation"}),
        ("courier", {"show": "policy-iteration"}),
        ("courier-q-learning", {"changes": {"algorithm": "sarsa", "initial": 1}}),
        ("courier-q-learning", {"changes": {"algorithm": "monte-carlo"}}),
    ],
)
def test_each_item_follows_from_the_true_earlier_ones(name, options):
    answers = mk.explain(name, **options).document.answers
    assert answers
    for _, item, _ in answers:
        if item.follows:
            again = item.follows(lambda earlier: earlier.answer)
            assert again == (item.answer if item.choices else pytest.approx(item.answer, abs=1e-9)), item.name
