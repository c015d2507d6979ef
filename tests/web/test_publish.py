"""`mdpkit publish`, and the folder that it writes, as a student's browser meets it."""

import json
import shutil
import zipfile
from base64 import b64decode

import pytest

import mdpkit as mk
from mdpkit import examples
from mdpkit.cli import main
from mdpkit.course import Assignment
from mdpkit.web.published import runtime as runtimes
from mdpkit.web.published.folder import published_source

VALUE, STATE = "#certificate dd", "#state .state"
HOMEWORK = (
    examples.source("twelve-cells").partition("[exercise]")[0]
    + """# SECRET comment
[exercise]
title = "Homework 1"
[[exercise.questions]]
number = "1"
show = "optimum"
text = "Find the optimum."
answer = "SECRET reason"
"""
)
ASK = """async ([name, question]) => (await import("./asking/ask.js")).attempt(name, question)"""


def written(value):
    return f"{value:.4f}".replace("-", "−")


def publish(*arguments):
    return main(["publish", *map(str, arguments)])


@pytest.fixture(scope="module")
def site(runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    (homework := folder / "homework.toml").write_text(HOMEWORK)
    assert publish(homework, "harbour", "--withhold-key", "--output", folder / "course", "--runtime", runtime) == 0
    return folder / "course"


def test_the_folder_is_under_25_mb_and_holds_no_withheld_answer(site):
    assert sum(path.stat().st_size for path in site.rglob("*") if path.is_file()) < 25e6
    with zipfile.ZipFile(site / "python/mdpkit.zip") as archive:
        files = json.loads(archive.read("mdpkit/web/published/site.json"))["files"]
        assert b"\nanswer" not in archive.read("mdpkit/examples/harbour.toml")
    homework, harbour = (b64decode(files[name]["content"]).decode() for name in ("homework", "harbour"))
    assert "Find the optimum." in homework
    assert "SECRET" not in homework
    assert "\nanswer" in examples.source("harbour")
    assert "\nanswer" not in harbour


@pytest.mark.parametrize(
    "form",
    [
        'choices = [{first}, {second}]\nanswer = "SECRET"\n',
        "[[exercise.questions.choices]]\n{first_table}\n[[exercise.questions.choices]]\n{second_table}\n",
    ],
)
def test_a_withheld_exercise_is_the_same_whichever_choice_is_correct(tmp_path, form):
    def published(right):
        choices = {}
        for name in ("first", "second"):
            choices[name] = f'{{ text = "{name}", correct = true }}' if name == right else f'"{name}"'
            choices[f"{name}_table"] = f'text = "{name}"' + ("\ncorrect = true" if name == right else "")
        question = '[[exercise.questions]]\ntext = "Which?"\n' + form.format(**choices)
        (path := tmp_path / "quiz.toml").write_text(HOMEWORK + question + "[exercise.names]\nup = 'north'\n")
        return published_source(str(path), {}, "utf-8", withheld=True).toml

    assert published("first") == published("second")
    variant = Assignment(published("first")).variant()
    assert variant.by_hand == ["2"]
    assert "(B)\u00a0second" in variant.worksheet().render("markdown")


def test_it_opens_on_the_teachers_model_with_its_key_withheld(published):
    published.open()
    published.shows(VALUE, answer := written(mk.solve(mk.example("twelve-cells")).start_value))
    published.shows("#limits", "1,000 states")
    published.choose("Worksheet")
    published.shows("#solution", "Find the optimum.")
    assert answer not in published.page.inner_text("#solution")
    published.press("Download")
    published.expect("#downloads").to_have_text("ModelTOMLCSVNumPyWorksheetHTMLLaTeXMarkdown")
    published.keys("Escape")
    published.choose("Practice")
    published.type('[name="1 V*(2, 0)"]', answer)
    published.shows("#score", "Score: 1 out of")
    published.expect("#show-working").to_be_hidden()


def test_a_slider_and_a_stroke_give_the_librarys_solution(published):
    published.open(model="four-by-three")
    published.shows(VALUE, "0.7053")
    published.type("[name=discount-typed]", "0.5")
    published.choose("Wall")
    published.click_cell(0, 0, (3, 4))
    wanted = mk.example("four-by-three", discount=0.5, map="#...\n.#..\n....")
    published.shows(VALUE, written(mk.solve(wanted).start_value))
    published.choose("Inspect")


def test_a_learner_is_the_librarys_and_a_long_training_can_be_cancelled(published):
    published.open(model="courier", method="learning", algorithm="dyna-q", steps=100, seed=4)
    published.shows(STATE, written(mk.learn(mk.example("courier"), "dyna-q", 100, seed=4).value("a")))
    published.page.select_option("#learner [name=steps]", "1000000")
    published.press("Cancel")
    published.holds("#learner [name=steps]", "100")
    published.type("#learner [name=seed]", "5")
    published.shows(STATE, written(mk.learn(mk.example("courier"), "dyna-q", 100, seed=5).value("a")))


def test_an_answer_is_marked_as_the_library_marks_it(published):
    published.open(model="courier", view="practice", variant=3)
    mistaken = mk.example("courier", **Assignment.open("courier").variant(3).draw | {"discount": 1})
    published.type('[name="3.2 V_1(a)"]', written(mk.solve(mistaken, horizon=1).value("a")))
    published.type('[name="3.2 V_2(a)"]', written(mk.solve(mistaken, horizon=2).value("a")))
    published.shows("#hints", "No discount")
    published.shows("#score", "Score: 1 out of")


def test_cartpole_is_played_and_learned(published):
    published.open(view="cartpole", cart_algorithm="sarsa-lambda", cart_steps=100)
    agent = mk.learn("CartPole-v1", "sarsa-lambda", 100, seed=0)
    score = float(published.page.inner_text("#cart-timeline span.greedy b"))
    assert score == pytest.approx(mk.rollout("CartPole-v1", agent, 20, 0).mean, rel=1e-3)
    published.click("#cart-play")
    published.shows("#cart-message", "You lasted")


def test_every_model_on_offer_works_without_the_missing_libraries(published):
    def ask(route, **question):
        outcome = published.page.evaluate(ASK, [route, {"set": {}, **question}])
        assert "reply" in outcome, (route, question, outcome)
        assert "fault" not in outcome["reply"]
        return outcome["reply"]

    published.open(model="courier")
    models = ask("welcome")["models"]
    assert "car-rental" not in models["examples"]
    for name in [*models["examples"], "FrozenLake-v1"]:
        settings = {"discount": "0.5"} if name == "FrozenLake-v1" else {}
        if "model" in ask("scene", model=name, set=settings):
            ask("backup", model=name, set=settings, state=0)
        ask("solution", model=name, set=settings)
    for method in ("value-iteration", "policy-iteration"):
        ask("scene", model="gridworld-4x4", method=method)
    for what, formats in ask("scene", model="bush-taxi")["downloads"].items():
        for format in formats if what != "figure" else ():
            file = ask("download", model="bush-taxi", what=what, format=format)
            assert what != "model" or ask("open", **file)["model"]
    refusal = published.page.evaluate(ASK, ["open", {"name": "a.xlsx", "content": ""}])
    assert "Save the table as CSV" in refusal["error"]


def test_the_teacher_is_told_that_a_withheld_key_can_be_computed(site, runtime, tmp_path, capsys):
    shutil.copytree(site, output := tmp_path / "again")
    (output / "CNAME").write_text("mine")
    assert publish("courier", "--withhold-key", "--discount", "1/2", "-o", output, "--runtime", runtime) == 0
    assert "can still compute" in capsys.readouterr().out
    assert (output / "CNAME").read_text() == "mine"


def test_faults_are_named_and_nothing_is_written(tmp_path, capsys):
    (tmp_path / "index.html").write_text("mine")
    (tmp_path / "pyodide.mjs").write_text("another version")
    for arguments, message in [
        (["-o", tmp_path], "index.html would be replaced"),
        (["car-rental", "-o", tmp_path / "new"], "too large to publish"),
        (["courier", "courier", "-o", tmp_path / "new"], "same name"),
        (["--withhold-key", "-o", tmp_path / "new"], "Name at least one"),
        (["-o", tmp_path / "new"], "its hash differs"),
    ]:
        assert publish(*arguments, "--runtime", tmp_path) == 1
        assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["index.html", "pyodide.mjs"]


def test_the_runtime_is_downloaded_once_and_its_hashes_are_checked(runtime, host, tmp_path, monkeypatch):
    (mirror := tmp_path / "mirror").mkdir()
    files = {name: dict([next(reversed(builds.items()))]) for name, builds in runtimes.FILES.items()}
    for (name,) in files.values():
        shutil.copy(next(runtime.rglob(name)), mirror)
    monkeypatch.setattr(runtimes, "FILES", files)  # the builds that the tests have
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with host(mirror) as address:
        monkeypatch.setattr(runtimes, "DOWNLOADS", address)
        (mirror / "pyodide.asm.wasm").rename(tmp_path / "wasm")
        with pytest.raises(mk.ModelError, match=r"(?s)404.*--runtime"):
            runtimes.runtime(None)
        (mirror / "pyodide.asm.wasm").write_text("something else")
        with pytest.raises(mk.ModelError, match="its hash differs"):
            runtimes.runtime(None)
        (tmp_path / "wasm").replace(mirror / "pyodide.asm.wasm")
        assert runtimes.runtime(None) == runtimes.runtime(runtime)
        shutil.rmtree(mirror)
        assert runtimes.runtime(None) == runtimes.runtime(runtime)
