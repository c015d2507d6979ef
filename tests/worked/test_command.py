import subprocess
import sys

import pytest

from mdpkit.cli import main

MODEL = 'discount = 0.5\ntransitions = [["s", "go", "s", 1, 1]]\n'
QUESTION = MODEL + "[[exercise.questions]]\n"


def run(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    shown = capsys.readouterr()
    return status, " ".join((shown.out + shown.err).split())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("explain courier --sweeps 6", "up to sweep 6"),
        ("explain courier --values a=0.928,c=0.928,b=0.7161,d=0.3578 --states c", "0.4356, 0.5882) = 0.9280"),
        ("explain courier --set step_reward=-2 --show optimum --exact --states a,d", "-113916/75439 right"),
        ("explain twelve-cells --values 0,1=1,2,2=1/2 --states 0,0", "V(0, 0) = max(0.0500, 0.0500, -0.0400, 0.6800)"),
        ("explain courier --values a=0,928;c=0,928;b=0,7161;d=0,3578 --states c", "0.4356, 0.5882) = 0.9280"),
        ("explain courier --values c=0,5", "V 0 0 0.5 0"),
        ("explain bush-taxi --values 0,5;1,5", "V 0.5 1.5"),
        ("explain FrozenLake-v1 --discount 0.9 --states 0", "│ S 0 │"),
        ("explain bush-taxi --policy V=leave,B=work", "Evaluations: 1."),
        ("explain bush-taxi --policy leave,return", "π₀(V) = leave, π₀(B) = return"),
        ("explain bush-taxi --stop change --in-place", "in place 81"),
        ("explain courier-q-learning --alpha 1/2", "0.5000 0.7500"),
        ("explain courier-q-learning --show sarsa", "SARSA updates"),
        ("explain sowing --set prior.established=0.4 --digits 1", "wait, with an expected value of 3.8."),
        ("explain bowl --set rate=0.25 --lang fr", "oscillation sans fin"),
        ("explain harbour --set discounts=[0.25] --format markdown", "| 0.25 |"),
        ("explain FrozenLake-v1 --discount 1 --exact --states 0", "14/17"),
        ("sensitivity four-by-three --between -0.1 -0.03", "-0.0850 -20736/243985"),
        ("sensitivity two-state --lang zh", "0.909091"),
    ],
)
def test_options(capsys, arguments, expected):
    status, shown = run(capsys, *arguments.split())
    assert status == 0
    assert expected in shown


def test_a_decimal_comma_among_commas_is_refused(capsys):
    status, shown = run(capsys, "explain", "courier", "--values", "a=1,b=0,5")
    assert status == 1
    assert "a=0,5;b=1" in shown


def test_policy_iteration_starts_from_a_solved_policy(tmp_path, capsys):
    assert run(capsys, "solve", "bush-taxi", "--output", tmp_path / "policy.csv")[0] == 0
    assert "Evaluations: 1." in run(capsys, "explain", "bush-taxi", "--policy", tmp_path / "policy.csv")[1]


@pytest.mark.parametrize("command", ["explain", "sensitivity"])
def test_the_model_is_never_overwritten(tmp_path, capsys, command):
    (path := tmp_path / "mine.toml").write_text(MODEL)
    status, shown = run(capsys, command, path, "--format", "text", "--output", path)
    assert (status, path.read_text()) == (1, MODEL)
    assert "would overwrite" in shown


def test_an_exercise_without_a_figure_plots_its_model(tmp_path, capsys):
    assert run(capsys, "explain", "harbour", "--plot", tmp_path / "map.svg")[0] == 0
    assert "<svg" in (tmp_path / "map.svg").read_text("utf-8")


def test_a_printed_example_can_be_changed_and_handed_out(tmp_path, capsys):
    copy, sheet, figure = tmp_path / "mine.toml", tmp_path / "sheet.tex", tmp_path / "lines.png"
    assert run(capsys, "examples", "sowing", "--output", copy)[0] == 0
    assert run(capsys, "explain", copy, "--blank", "--output", sheet, "--plot", figure) == (0, "")
    assert r"\blank" in sheet.read_text("utf-8")
    assert figure.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[exercise.given]\nplans = { A = [1, 1], B = ["150%"] }\ndiscounts = 0.9', "γ = 0.5000"),
        ('discount = 0.5\n[exercise.given]\nalpha = 1\nepisodes = [[["s", "go", 3, "end"]]]', "s 3.0000 go"),
        (QUESTION + 'text = "{{a}} {1, 2} {V(s)}"', "{a} {1, 2} 2.0000"),
        (QUESTION + 'criterion = "average"\nanswer = "Gain {V(s)}"', "Gain 1.0000"),
        (QUESTION + 'horizon = 2\nanswer = "Total {V(s)}"', "Total 1.5000"),
        (QUESTION + 'text = "`V^*(s)`"', "V*(s)"),
        (QUESTION + "[exercise]\ntitle = ''", "A Markov decision process — answer key"),
        (MODEL + "[exercise]\nunit = '€'", "Amounts are in €."),
        (MODEL.replace('"s"', "7") + "[exercise.names]\n7 = 'seven'", "seven go seven"),
        (QUESTION + 'answer = { fr = "Un.\\n\\nDeux." }', "Un. Deux."),
        (QUESTION + 'show = "sensitivity"\nvary = { action = "go" }\nanswer = "Found: {thresholds}"', "Found: none"),
    ],
)
def test_short_files(tmp_path, capsys, text, expected):
    (tmp_path / "mine.toml").write_text(text, "utf-8")
    status, shown = run(capsys, "explain", tmp_path / "mine.toml")
    assert status == 0
    assert expected in shown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (MODEL + "[exercise]\ntitel = 'x'", "Did you mean 'title'"),
        (MODEL + "[exercise]\ntitle = { de = 'x' }", "Unknown key 'de' in title"),
        (MODEL + "[exercise]\nunit = {}", "unit must be text"),
        (MODEL + "[exercise]\nstatement = '{discont}'", "The statement: Unknown placeholder {discont}. Did you mean"),
        (QUESTION + "answer = '{Q(s)}'", "Question 1: The placeholder {Q(s)} must be written {Q(state, action)}"),
        (QUESTION + "number = '2b'\nshow = 'optimum'\nsweeps = 3", "Question 2b: Nothing shown here (optimum) takes"),
        (MODEL + "[exercise.given]\nepsilom = 0.1", "Did you mean 'epsilon'"),
        (QUESTION + "number = 1.10", 'number must be text, such as "1.2"'),
        (QUESTION + "show = 'transitions'\npairs = ['s', 'go']", "must be [state, action]"),
        ("[decision]\npayoffs = { a = [1] }", "'prior' is missing from [decision]"),
        ("[descent]\nrate = 0.1\npoints = [[1, 2]]\nmatrix = [[1]]", "Unknown key 'matrix'"),
        ("[exercise]\ntitle = 'x'", "There is nothing to work"),
    ],
)
def test_a_faulty_file_is_refused_by_place_and_cause(tmp_path, capsys, text, expected):
    (tmp_path / "mine.toml").write_text(text, "utf-8")
    status, shown = run(capsys, "explain", tmp_path / "mine.toml")
    assert status == 1
    assert "mine.toml: " in shown
    assert expected in shown


def test_a_key_in_the_terminal_loads_no_heavy_library():
    heavy = "{'numba', 'scipy', 'matplotlib', 'gymnasium', 'pandas'}"
    script = (
        f"import sys; from mdpkit.cli import main; main(['explain', 'courier']); assert not {heavy} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
