"""Multiple choice, the controls of an exam, and text that follows the numbers."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from worked.reading import assert_shows, lines_of

import mdpkit as mk
from mdpkit.cli import main

MODEL = """discount = 1
transitions = [["s", "risk", "end", "p", 20], ["s", "risk", "s", "1 - p", -5], ["s", "stop", "end", 1, "sure"]]
parameters = { p = 0.8, sure = 10 }
"""
QUESTION = "[[exercise.questions]]\n"
CHOICES = f"""{QUESTION}text = "What is best?"
points = 2
show = "optimum"
answer = "Compare the two."
choices = [
    {{ en = "Risk it", fr = "Risquer", zh = "冒险", ja = "賭ける", correct = "risk in best(s)" }},
    {{ text = "Stop, for {{sure}}", correct = "stop in best(s)" }},
    "Nobody can tell",
]
"""


@pytest.fixture
def exam(tmp_path):
    def explain(text, **options):
        (tmp_path / "exam.toml").write_text(MODEL + text, "utf-8")
        return mk.explain(tmp_path / "exam.toml", **options)

    return explain


@pytest.mark.parametrize(("sure", "right", "tied"), [(10, "A", []), (30, "B", []), (18.75, "A", ["B"])])
def test_the_right_choice_follows_the_numbers(exam, sure, right, tied):
    key = exam(CHOICES, changes={"sure": sure})
    record = {"question": "1", "item": "choice", "answer": right, "points": 2, "tied": tied, "choices": ["A", "B", "C"]}
    assert key.answers() == [record]
    answer = "Answer: any one of A, B" if tied else f"Answer: {right}"
    assert_shows(key, "(A) Risk it", f"(B) Stop, for {sure}", answer, "The optimal values ...", "Compare the two.")


@pytest.mark.parametrize(
    ("lang", "first", "last"),
    [
        ("en", "Risk it", "Answer: "),
        ("fr", "Risquer", "Réponse : "),
        ("zh", "冒险", "答案："),
        ("ja", "賭ける", "解答："),
    ],
)
def test_a_worksheet_has_the_choices_and_nothing_more(exam, lang, first, last):
    lines = [line for line in lines_of(exam(CHOICES, lang=lang, blank=True)) if line]
    assert lines[-4:] == [f"(A) {first}", "(B) Stop, for 10", "(C) Nobody can tell", f"{last}______"]


def test_a_wrong_choice_that_reads_as_the_right_one_is_right(exam):
    text = QUESTION + 'choices = [{ text = "{1 - p}", correct = true }, "{p}"]'
    assert exam(text).answers()[0]["tied"] == []
    assert exam(text, changes={"p": 0.5}).answers()[0]["tied"] == ["B"]


def test_points_and_the_name_line(exam):
    key = exam(f"[exercise]\nname_line = true\n{QUESTION}text = 'Why?'\npoints = 1\n{QUESTION}points = 2.5")
    assert_shows(key.worksheet(), "Name: ... Student no.: ____________", "Total: 3.5 points.", "1 Why? (1 point)")
    assert "Name" not in key.render()
    assert "Total" not in exam(f"{QUESTION}points = 1\n{QUESTION}").render()


def test_formulas_are_hidden_from_the_worksheet_alone(exam):
    text = f"[exercise]\nformulas = false\n{QUESTION}show = 'value-iteration'\n"
    assert "Σ" in exam(text).render()
    assert "Σ" not in exam(text, blank=True).render()
    assert "Σ" in exam(text + "formulas = true", blank=True).render()
    assert "α [" not in mk.explain("courier-q-learning", formulas=False, blank=True).render()


def test_working_by_outcome(exam):
    key = exam(f"[exercise]\nworking = 'outcomes'\n{QUESTION}show = 'value-iteration'\nsweeps = 2")
    assert_shows(
        key,
        "Q₁(s, risk) = 0.8 [20 + 0] + 0.2 [-5 + 0] = 15.0000",
        "Q₂(s, risk) = 0.8 [20 + 0] + 0.2 [-5 + 15.0000] = 18.0000",
    )
    assert_shows(mk.explain("bush-taxi", working="outcomes"), "V(B) = 1 [0.5 + 0.9 V(V)]")


def test_one_round_of_policy_iteration():
    key = mk.explain("bush-taxi", rounds=1)
    assert_shows(key, "B work 10.6400 return 9.5000 work", "The policy has changed, so policy iteration would go on.")
    assert "π₂" not in key.render() + key.worksheet().render()
    assert {answer["item"][:3] for answer in key.answers()} == {"V^π", "Q^π", "π_1"}


@pytest.mark.parametrize(("first", "improved"), [("third", "third"), ("poor", "second")])
def test_policy_iteration_breaks_ties_as_its_worksheet_says(first, improved):
    rows = [("s", action, "end", 1, reward) for action, reward in {"poor": 0, "second": 1, "third": 1}.items()]
    key = mk.explain(mk.MDP.from_transitions(rows, 0.9), policy=first)
    assert_shows(key.worksheet(), "On a tie keep the current action, or else take the first. ...")
    assert_shows(key, f"s 0.0000 1.0000 1.0000 {first} ... {improved}")


def test_the_command_sets_an_exam_and_keeps_the_questions(capsys):
    assert main(["explain", "courier", "--blank", "--name-line", "--hide-formulas", "--working", "outcomes"]) == 0
    sheet = capsys.readouterr().out
    assert ("Name:" in sheet, "3.5" in sheet, "Σ" in sheet) == (True, True, False)


def blanks(problem, *show, **options):
    return mk.explain(problem, *show, blank=True, **options).render().count("______")


def test_blank_tables_do_not_give_their_length_away():
    assert blanks("bush-taxi", policy=["wait", "return"]) == blanks("bush-taxi", policy=["leave", "work"])
    assert blanks("sowing", "thresholds") == blanks("sowing", "thresholds", changes={"payoffs.millet": [0, -9]})
    assert blanks(None, "break-even", plans={"A": [1], "B": [2]}) == blanks(
        None, "break-even", plans={"A": [0, 4], "B": [2]}
    )
    two, three = [(0, 2), "right"], [(0, 0), "down"]  # outcomes
    assert blanks("harbour", pairs=[two, three]) == blanks("harbour", pairs=[three, three])


@pytest.mark.parametrize(
    ("changes", "printed", "not_printed"),
    [
        ({}, "ending in H at once is cheaper", "would cost more"),
        ({"terminal.H": -20}, "Falling into H would cost more", "is cheaper"),
        ({"step_reward": 1}, "positive value in d: 1.", "shorter horizon"),
        ({"rewards.a": 0.05}, "positive value in d", "same value"),
    ],
)
def test_a_reason_fits_the_numbers_or_is_not_printed(changes, printed, not_printed):
    text = " ".join(lines_of(mk.explain("courier", changes=changes)))
    assert printed in text
    assert not_printed not in text


def test_the_room_for_an_answer_does_not_depend_on_its_condition(exam):
    text = QUESTION + "show = 'backup'\nvalues = 0\nanswer = { when = 'p > 0.5', en = 'Likely.' }"
    assert "Likely." in exam(text).render()
    assert "Likely." not in exam(text, changes={"p": 0.5}).render()
    assert lines_of(exam(text, changes={"p": 0.5}, blank=True))[-1] == "." * 96


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("{1-p} {p-1} { 100 * p }% {-sure} `1 - p = {1 - p}`", "0.2 -0.2 80% -10 1 - p = 0.2"),
        ("{Q(s, risk) - Q(s, stop)}", "8.7500"),
        ("{-1} {-1, +1} {up/down} {{1-p}} {s | V(s) > 0}", "{-1} {-1, +1} {up/down} {1-p} {s | V(s) > 0}"),
        ("`V_{k+1} = max {r + V(t)}`", "V_(k+1) = max {r + V(t)}"),
    ],
)
def test_arithmetic_is_worked_out_and_other_braces_stay(exam, text, shown):
    assert_shows(exam(f"{QUESTION}answer = '{text}'"), shown)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text = '{1-q}'", "Question 1: '1-q' uses the unknown name 'q'"),
        ("text = '{su-re}'", "Did you mean 'sure'"),
        ("answer = { when = 'V(s)', en = 'x' }", "is not a condition"),
        ("answer = { when = 1, en = 'x' }", "when must be true, false or a condition"),
        ("answer = { when = true }", "answer must be text"),
        ("answer = { text = 'x', en = 'y' }", "not both"),
        ("choices = ['a', 'b']", "None of the choices is correct"),
        ("choices = ['a']", "2 to 26 texts"),
        ("choices = ['a', { en = 'b', corect = true }]", "Did you mean 'correct'"),
        ("key_only = 'optimum'", "must also be in show"),
        ("formulas = 'no'", "formulas must be true or false"),
        ("working = 'outcome'", "Did you mean 'outcomes'"),
        ("show = 'policy-iteration'\nrounds = 0", "rounds must be a whole number from 1"),
    ],
)
def test_faults_name_their_question(exam, text, message):
    with pytest.raises(mk.ModelError, match=re.escape(message)):
        exam(QUESTION + text)


def test_an_exercise_may_be_about_a_built_in_model(tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        f"example = 'gambler'\n[parameters]\ngoal = 4\n{QUESTION}answer = '{{V(2)}} of {{goal}}'"
    )
    assert_shows(mk.explain(path, changes={"p": 0.25}), "0.2500 of 4")
    assert main(["examples", "treasure", "--exercise", "--output", str(tmp_path / "hunt.toml")]) == 0
    assert mk.explain(tmp_path / "hunt.toml").render() == mk.explain("treasure").render()


def test_an_exercise_of_version_1_opens():
    key = mk.explain(Path(__file__).with_name("exercise-1.toml"))
    assert_shows(key, "The first sweep with a positive value in d: 3. ...", "c 0.9280 -0.6720 0.4356 0.5882 0.9280 up")
    assert "0.9280" not in key.worksheet().render()


def test_documents_need_numpy_alone(tmp_path):
    script = f"""
import sys
sys.modules.update(dict.fromkeys("matplotlib scipy numba pyarrow gymnasium rich cyclopts".split()))
import mdpkit as mk
for name in "courier courier-q-learning bush-taxi sowing rice-fields treasure".split():
    for suffix in ("txt", "md", "tex", "html"):
        mk.explain(name, lang="ja").save({str(tmp_path)!r} + f"/{{name}}.{{suffix}}")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    page = (tmp_path / "courier.html").read_text("utf-8")
    assert "<img" not in page
    assert "0.9280 →" in page
    assert len(list(tmp_path.iterdir())) == 24
