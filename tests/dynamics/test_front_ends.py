import json

import pytest
from dynamics.rule_models import saver, shop

import mdpkit as mk
from mdpkit import formats
from mdpkit.cli import main
from mdpkit.examples.sources import find_model

PROGRAM = """
import mdpkit as mk
print("building")

def model(prize=1):
    return mk.MDP.from_dynamics({"x": range(3)}, range(2), lambda s, a: [(s, 1, prize * a)], 0.5)
"""


def test_the_command_runs_a_program_and_says_so(tmp_path, capsys):
    (path := tmp_path / "model.py").write_text(PROGRAM)
    assert main(["solve", str(path), "--set", "prize=4", "--format", "json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["start_value"] == pytest.approx(8)
    assert f"Running {path} as a Python program." in err


@pytest.mark.parametrize(("text", "message"), [("x = 1", "defines no model"), ("\n1 / 0", "Line 2: ZeroDivisionError")])
def test_a_program_that_fails_gets_a_plain_message(tmp_path, capsys, text, message):
    (path := tmp_path / "model.py").write_text(text)
    assert main(["solve", str(path)]) != 0
    assert message in capsys.readouterr().err


def test_nothing_that_the_workbench_calls_runs_a_program(tmp_path):
    (path := tmp_path / "model.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for opened in (lambda: find_model(str(path), {}), lambda: formats.read_model(path, {}, "utf-8")):
        with pytest.raises(mk.ModelError):
            opened()
    assert not (tmp_path / "ran").exists()


def test_a_state_is_explained_and_the_policy_plotted_without_the_table(build, tmp_path):
    mdp = build("rules", **shop())
    solution = mk.solve(mdp)
    answers = {each["item"]: each["answer"] for each in mk.explain(solution, states=[(1, 2)]).answers()}
    assert [q for item, q in answers.items() if item.startswith("Q")] == pytest.approx(
        list(solution.q((1, 2)).values()), abs=2e-4
    )
    mk.plot(solution, file=tmp_path / "policy.svg")
    assert "stock" in (tmp_path / "policy.svg").read_text()
    assert "compiled rules" in solution._repr_html_() + mdp._repr_html_()
    assert not mdp._written


@pytest.mark.parametrize("way", ["python", "rules"])
@pytest.mark.parametrize("rules", [shop(minimize=True), saver(12, start=(0, 0))])
def test_a_rank_computes_its_block(build, way, rules):
    mdp = build(way, **rules)
    block, whole = mk.distributed.solve(mdp), mk.solve(mdp)
    assert block.start_value == pytest.approx(whole.start_value)
    assert block.q((1, 2)) == pytest.approx(whole.q((1, 2)))
