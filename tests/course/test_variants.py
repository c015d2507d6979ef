import pytest
from course.students import SWEEPS

import mdpkit as mk
from mdpkit import examples
from mdpkit.course import Assignment, Student, mark

PLAIN = SWEEPS.replace("sweeps = 4", "sweeps = 2")


def requiring(text):
    return Assignment(f"{PLAIN}\n[vary.require]\n{text}")


def has_questions(name):
    return (path := examples.exercise_file(name)) and "[[exercise.questions]]" in path.read_text("utf-8")


def draws(variants):
    return {each.student.id: each.draw for each in variants}


def test_every_combination_is_drawn_once_and_a_range_keeps_its_last_value():
    variants = Assignment(PLAIN).variants(36)
    assert len({each.settings for each in variants}) == 36
    assert {each.draw["success"] for each in variants} == {0.6, 0.7, 0.8, 0.9}


def test_the_seed_fixes_the_variants_on_any_machine():
    assert Assignment(PLAIN).variants(2, seed=1)[1].settings == "step_reward = -0.1, success = 0.6, discount = 0.5"
    assert draws(Assignment(PLAIN).variants(9, seed=1)) != draws(Assignment(PLAIN).variants(9, seed=2))


def test_variants_stay_when_a_student_is_added():
    assignment = Assignment(PLAIN)
    assert draws(assignment.variants(30)).items() <= draws(assignment.variants(31)).items()
    numbered, named = (
        [Student(f"s{number}") for number in range(30)],
        [Student("x" * size) for size in range(30, 0, -1)],
    )
    assert (
        draws(assignment.variants(numbered)).items() <= draws(assignment.variants([Student("s99"), *numbered])).items()
    )
    assert draws(assignment.variants(named)).items() <= draws(assignment.variants([*named, Student("a")])).items()
    before = draws(assignment.variants(named))
    after = assignment.variants([Student("a"), *named], earlier=before)
    assert before.items() <= draws(after).items()
    assert len({each.settings for each in after}) == 31


def test_conditions_hold_in_every_variant():
    for each in requiring('conditions = ["best(d) == up", "V(d) > 0"]').variants(5):
        solution = mk.solve(mk.example("courier", **each.draw))
        assert (solution.action("d"), solution.value("d") > 0) == ("up", True)


def test_short_decimals():
    for each in requiring("decimals = 3").variants(4):
        assert all((item.answer * 1000).denominator == 1 for _, item, _ in each.document.answers if not item.choices)


def test_no_ties():
    source = 'discount = 0.5\ntransitions = [["s", "a", "e", 1, 2], ["s", "b", "e", 1, "x"]]\n[parameters]\nx = 1\n'
    assignment = Assignment(source + "[vary]\nx = [1, 2, 3]\nrequire.no_ties = true")
    assert {each.draw["x"] for each in assignment.variants(2)} == {1, 3}


def test_values_may_be_fractions_percentages_and_dotted_names():
    assignment = Assignment(PLAIN.replace("[vary]", '[vary]\nterminal.M = ["1/3", "50%", 0.5]'), {"success": 1})
    assert assignment.space.values["terminal.M"] == [1 / 3, 0.5]
    assert "success" not in assignment.variant().draw


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (PLAIN + '[vary.require]\nconditions = ["success > 0.8", "V(a) > 5"]', "27 fail .*0.8'; 9 fail .*'V"),
        (PLAIN + '[vary.require]\nno_ties = ["1"]', r"36 fail no_ties .*π_1\(b\) of question 1"),
        (PLAIN + "[vary.require]\ndecimals = 0", "fail decimals = 0"),
        (PLAIN + "[vary.require]\ndecimals = { 7 = 2 }", "Unknown question '7'"),
        (PLAIN + "[vary.require]\nno_tie = true", "Did you mean 'no_ties'"),
        (PLAIN + '[vary.require]\nconditions = "sucess > 0"', "Did you mean 'success'"),
        (PLAIN.replace("step_reward = [", "step_rewad = ["), "Did you mean 'step_reward'"),
        (PLAIN.replace("to = 0.9, step = 0.1", "to = 0.9"), r"\[vary\] success: A range of decimals needs a step"),
        (PLAIN.replace("step = 0.1", "step = 1e-9"), "the limit is 10,000"),
        (PLAIN.replace("[0.5, 0.8, 0.9]", "0.5"), r"\[vary\] discount: Expected a list"),
        (PLAIN.replace("[0.5, 0.8, 0.9]", "[1.5]"), "discount = 1.5: "),
        (PLAIN.replace("[0.5, 0.8, 0.9]", "[0.5]").replace("-0.2, -0.5", ""), "allows 4 different variants, and 5 are"),
        (PLAIN.partition("[vary]")[0], "Nothing varies"),
    ],
    ids=range(13),
)  # fmt: skip
def test_errors_name_their_cause(source, message):
    with pytest.raises(mk.ModelError, match=message):
        [each.key() for each in Assignment(source).variants(5)]


@pytest.mark.parametrize("name", [name for name in examples.names() if has_questions(name)])
def test_each_built_in_exercise_varies_and_its_key_earns_full_marks(name):
    first, second = Assignment.open(name).variants(2)
    assert first.key().answers() != second.key().answers()
    marks = mark(first, {(each["question"], each["item"]): each["answer"] for each in first.key().answers()})
    assert marks.score == marks.out_of > 0
