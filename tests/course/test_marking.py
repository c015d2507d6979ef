import pytest
from course.students import LEARNING, SWEEPS, learning, sweeps, variant
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.course import Assignment, feedback, mark
from mdpkit.engine import dispatch

EXERCISES = st.sampled_from([(SWEEPS, sweeps), (LEARNING, learning)])


def lost(marks):
    return [each.answer.item.name for each in marks.items if each.score < each.answer.points]


@settings(max_examples=30)
@given(
    EXERCISES, st.integers(0, 99), st.data(), st.sampled_from([-1.3, -0.07, 0.05, 0.4]), st.sampled_from([None, 4, 2])
)
def test_one_slip_loses_only_its_own_item(exercise, seed, data, amount, places):
    source, student = exercise
    sheet = variant(source, seed)
    slipped = data.draw(st.sampled_from([item.name for _, item, _ in sheet.document.answers if not item.choices]))
    marks = mark(sheet, student(sheet.draw, slip=(slipped, amount), places=places))
    assert lost(marks) == [slipped]
    assert marks.score == marks.out_of - 1


@pytest.mark.parametrize(
    ("source", "student", "mistake"),
    [
        *((SWEEPS, sweeps, name) for name in ("no-discount", "in-place", "no-slip", "reward-timing")),
        *((LEARNING, learning, name) for name in ("no-discount", "sarsa", "reward-timing")),
    ],
    ids=lambda value: value if value in ("no-discount", "in-place", "no-slip", "reward-timing", "sarsa") else "",
)
@settings(max_examples=4)
@given(seed=st.integers(0, 99))
def test_a_mistake_is_named_wherever_it_changes_an_answer(source, student, mistake, seed):
    sheet = variant(source, seed)
    right, responses = student(sheet.draw), student(sheet.draw, mistake)
    changed = {
        key for key, value in right.items() if not isinstance(value, str) and abs(value - responses[key]) > 0.006
    }
    assume(changed)
    marks = mark(sheet, {key: value if isinstance(value, str) else f"{value:.4f}" for key, value in responses.items()})
    named = {(each.answer.question, each.answer.item.name) for each in marks.items if each.mistake == mistake}
    assert changed <= named
    assert marks.mistakes == [mistake]


def test_a_reward_paid_for_the_cell_that_is_left_is_named():
    sheet = variant()
    other = Assignment(SWEEPS, {**sheet.draw, "reward_on": "occupancy"}).variant().key().answers()
    asked = {item.name for _, item, _ in sheet.document.answers}
    responses = {("1", each["item"]): each["answer"] for each in other if each["item"] in asked}
    assert mark(sheet, responses).mistakes == ["reward-timing"]


@pytest.mark.parametrize("places", [2, 3, 4])
def test_rounding_at_every_step_is_right_and_not_carried(places):
    sheet = variant(seed=places)
    assert {each.verdict for each in mark(sheet, sweeps(sheet.draw, places=places)).items} == {"right"}


def test_an_error_is_carried_through_answers_that_are_left_out():
    sheet = variant()
    responses = {
        key: value for key, value in sweeps(sheet.draw, slip=("V_1(a)", 2)).items() if key[1][:3] in ("V_1", "V_3")
    }
    marks = mark(sheet, responses, carried=0.5)
    verdicts = {each.answer.item.name: (each.verdict, each.score) for each in marks.items}
    assert verdicts["V_1(a)"] == ("wrong", 0)
    assert verdicts["V_2(a)"] == ("missing", 0)
    assert verdicts["V_3(b)"] == ("carried", 0.5)


def test_a_wrong_policy_is_carried_into_its_evaluation():
    sheet = Assignment.open("bush-taxi", {"discount": 0.9}).variant()
    own = {"π_1(V)": "leave", "π_1(B)": "return"}
    values = mk.evaluate(mk.example("bush-taxi"), {"V": "leave", "B": "return"}).values
    own |= {"V^π_1(V)": values[0], "V^π_1(B)": values[1]}
    marks = mark(sheet, {("6.1", name): value for name, value in own.items()})
    assert [each.verdict for each in marks.items if each.response] == ["wrong", "wrong", "carried", "carried"]


@pytest.fixture(scope="module")
def courier():
    return Assignment(SWEEPS, {"step_reward": -0.1, "success": 0.8, "discount": 0.9}).variant()


@pytest.mark.parametrize(
    ("item", "response", "verdict"),
    [
        *(
            ("V_2(a)", text, "right")
            for text in ["0.8412", "0,8412", " .84 ", "0.841", "2103/2500", "84.12 %", "８.４１２e-1"]
        ),
        *(("V_2(a)", text, "right") for text in ["≈ 0,84", "0.78 + 0.0612 = 0.8412", "0.84120001", "+0.84."]),
        *(
            ("V_2(a)", text, "wrong")
            for text in ["0.8", "1", "0.85", "0.843", "0.8400", "5/6", "-0.8412", "up", "nan", "∞"]
        ),
        *(("V_2(a)", text, "wrong") for text in ["1e999", "1/0", "=1+1", "0.84 or 0.9", "9" * 5000]),
        *(("V_1(b)", text, "right") for text in ["-0.1", "−0,10", "- 1/10", "-10%"]),
        *(("π_1(b)", text, "right") for text in ["up", "left", "Down", "up, left", "haut ou bas", "↑→", "左"]),
        *(("π_1(a)", text, "right") for text in ["RIGHT", "droite", "→", "π = right."]),
        *(("π_1(a)", text, "wrong") for text in ["up", "right, up", "north", "0.78"]),
        ("V_1(a)", "  ", "missing"),
    ],
    ids=lambda value: value[:12],
)
def test_responses_are_read_as_students_type_them(courier, item, response, verdict):
    marks = mark(courier, {("1", item): response})
    assert [each.verdict for each in marks.items if each.answer.item.name == item] == [verdict]


def test_marking_many_small_sheets_never_adds_up_to_compiling(monkeypatch):
    monkeypatch.setattr(dispatch, "_work_done", 0)
    sheet = variant()
    assert mark(sheet, sweeps(sheet.draw, "no-slip")).mistakes == ["no-slip"]
    assert dispatch._work_done == 0


def test_more_decimals_can_be_required(courier):
    assert [mark(courier, {("1", "V_2(a)"): "0.84"}, decimals=decimals).score for decimals in (2, 3)] == [1, 0]


def test_an_unknown_item_is_refused(courier):
    with pytest.raises(mk.ModelError, match="Did you mean 'V_2"):
        mark(courier, {("1", "V_2(z)"): "1"})


def test_feedback_is_in_the_students_language_and_keeps_their_text_as_text():
    sheet = variant(lang="fr")
    responses = sweeps(sheet.draw, "no-discount", places=4) | {("1", "V_1(a)"): "<script>{x}`"}
    page = feedback(mark(sheet, responses)).render("html")
    assert "Actualisation oubliée" in page
    assert "erreur reportée" in page
    assert "&lt;script&gt;{x}`" in page
