import csv
import json
import shutil
from pathlib import Path

import pytest
from course.students import SWEEPS, sweeps

from mdpkit.cli import main
from mdpkit.render.documents.pdf import run_xelatex

STORED = Path(__file__).parents[1] / "data" / "class-1"
ROSTER = "Student ID,Name,Language\n007,Awa Diop,fr\n../8,<b>Ken</b> \\input,ja\n9,=Ada,\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("exam.toml").write_text(SWEEPS, "utf-8")
    Path("roster.csv").write_text(ROSTER, "utf-8")

    def run(command, status=0):
        assert main(command.split()) == status, capsys.readouterr().err
        shown = capsys.readouterr()
        return shown.err if status else shown.out

    return run


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def draws():
    return {row.pop("variant"): {name: float(text) for name, text in row.items()} for row in rows("out/variants.csv")}


def respond(responses):
    with open("responses.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("variant", "question", "item", "response"), *responses])


def test_an_exam_is_set_sat_and_marked(run):
    run("variants exam.toml --roster roster.csv --output out")
    assert sorted(path.name for path in Path("out/worksheets").iterdir()) == ["007.html", "8.html", "9.html"]
    combined = Path("out/all-worksheets.html").read_text("utf-8")
    assert "Awa Diop · N°" in combined
    assert "&lt;b&gt;Ken&lt;/b&gt;" in combined
    answers = {(row["variant"], row["item"]): row["answer"] for row in rows("out/answers.csv")}
    assert float(answers["9", "V_4(d)"]) == pytest.approx(sweeps(draws()["9"])["1", "V_4(d)"])

    sat = {"7": sweeps(draws()["007"], "no-slip", places=4), "9": sweeps(draws()["9"], slip=("V_1(a)", 1), places=4)}
    respond((id, *item, str(value).replace(".", ",")) for id in sat for item, value in sat[id].items())
    awa, ken, ada = json.loads(run("mark out responses.csv --format json"))["variants"]
    assert (awa["variant"], awa["mistakes"], ken["score"], ada["score"]) == ("007", ["no-slip"], 0, ada["out_of"] - 1)
    assert {item["verdict"] for item in ada["items"]} == {"right", "wrong", "carried"}
    assert sorted(path.name for path in Path("out/feedback").iterdir()) == ["007.html", "9.html"]
    assert "Aléa oublié" in Path("out/feedback/007.html").read_text("utf-8")
    assert "no-slip 1" in " ".join(run("mark out responses.csv").split())
    run("mark out responses.csv --output grades.csv")
    assert rows("grades.csv")[2] == {
        "variant": "9",
        "name": "'=Ada",
        "score": "55",
        "out_of": "56",
        "1": "55",
        "mistakes": "",
    }


def test_a_large_class_is_marked_in_order(run):
    run("variants exam.toml --count 24 --format text --output out")
    respond((id, "1", "V_2(a)", sweeps(draw)["1", "V_2(a)"] + int(id) % 2) for id, draw in draws().items())
    assert [each["score"] for each in json.loads(run("mark out responses.csv --format json"))["variants"]] == [
        0,
        1,
    ] * 12
    respond([("24", "1", "V_9(a)", "1")])
    assert "responses.csv: Row 2: There is no item 'V_9(a)'" in run("mark out responses.csv", 1)


def test_running_again_keeps_variants_and_typed_responses_and_drops_old_sheets(run):
    run("variants exam.toml --roster roster.csv --format text --output out")
    before = draws()
    Path("out/responses-blank.csv").write_text(typed := "variant,question,item,response\n9,1,V_1(a),2\n")
    Path("roster.csv").write_text(
        ROSTER.replace("\n", "\n" + "".join(f"{id},New,\n" for id in range(10, 20)), 1), "utf-8"
    )
    run("variants exam.toml --roster roster.csv --format markdown --output out")
    assert before.items() <= draws().items()
    assert Path("out/responses-blank.csv").read_text() == typed
    assert not list(Path("out").rglob("*.txt"))


def test_variants_that_may_be_handed_out_change_only_by_force(run):
    run("variants exam.toml --count 3 --seed 7 --format text --output out")
    before = draws()
    run("variants exam.toml --count 4 --format text --output out")
    assert "would change" in run("variants exam.toml --count 4 --seed 8 --output out", 1)
    assert before.items() <= draws().items()
    run("variants exam.toml --count 4 --seed 8 --format text --output out --force")
    assert not before.items() <= draws().items()


@pytest.mark.skipif(not shutil.which("xelatex"), reason="needs xelatex")
def test_the_combined_latex_sets_with_each_student_on_a_new_leaf(run):
    run("variants exam.toml --roster roster.csv --format latex --output out")
    source = Path("out/all-worksheets.tex").read_text("utf-8")
    assert source.count(r"\setcounter{page}{1}") == 2
    assert run_xelatex(source, {}).startswith(b"%PDF")


def test_items_may_be_typed_loosely(run):
    run("variants exam.toml --count 1 --output out")
    right = sweeps(draws()["1"])
    typed = {"v2 (a)": "V_2(a)", "V₃(b)": "V_3(b)", "Q_{1}(a;haut)": "Q_1(a, up)", "pi_1(a)": "π_1(a)"}
    respond(("01", "Q１.0", name, right["1", item]) for name, item in typed.items())
    assert json.loads(run("mark out responses.csv --format json"))["variants"][0]["score"] == 4


@pytest.mark.parametrize(
    ("responses", "message"),
    [
        ([("5", "1", "V_1(a)", "1")], "Row 2: There is no variant '5'"),
        ([("1", "2", "V_1(a)", "1")], "Row 2: There is no question '2'"),
        ([("1", "1", "V_1(a)", "1"), ("", "1", "V_1(b)", "1")], "Row 3: The variant is missing"),
        ([("1", "1", "V_1(a)", "1"), ("1", "1", "V1(a)", "2")], "give different responses to V_1(a)"),
        ([("1", "1", "V_1(a)", "")], "no responses"),
    ],
)
def test_bad_responses_are_refused_by_row(run, responses, message):
    run("variants exam.toml --count 1 --output out")
    respond(responses)
    assert message in run("mark out responses.csv", 1)
    assert not Path("out/feedback").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("variants exam.toml --output out", "either --count or --roster"),
        ("variants exam.toml --count 0 --output out", "from 1 up"),
        ("variants exam.toml --count 37 --output out", "allows 36 different variants"),
        ("variants exam.toml --count 1 --export moddle --output out", "Did you mean 'moodle'"),
        ("variants exam.toml --count 1 --format docx --output out", "Unknown format"),
        ("variants exam.toml --count 1 --output roster.csv", "must name a folder"),
        ("variants curier --count 1 --output out", "Did you mean 'courier'"),
        ("mark . roster.csv", "has no class.json"),
    ],
)
def test_bad_commands_write_nothing(run, command, message):
    assert message in run(command, 1)
    assert not Path("out").exists()


def test_a_folder_of_version_1_is_still_marked(run):
    shutil.copytree(STORED, "out")
    respond([("1", "1", "V_1(s)", "1/3")])
    assert json.loads(run("mark out responses.csv --format json"))["variants"][0]["score"] == 1
    Path("out/class.json").write_text('{"version": 1}')
    assert "damaged" in run("mark out responses.csv", 1)
