"""The commands solve, evaluate, examples and treasure."""

import csv
import gc
import io
import json
import subprocess
import sys
from fractions import Fraction

import pytest

import mdpkit as mk
from mdpkit import progress
from mdpkit.cli import main
from mdpkit.cli.status import ERASE, status_line

MAIN = "import sys; from mdpkit.cli import main; status = main();"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and gives its output or, if it must fail, its error."""
    monkeypatch.chdir(tmp_path)

    def run(line, fails=False):
        status, (out, err) = main(line.split()), capsys.readouterr()
        assert bool(status) == fails, err
        assert not (fails and out)
        return err if fails else out

    return run


def test_a_grid_prints_as_a_grid(run):
    assert "a 0.9280 →  M 0.0000 •\nb 0.7161 ↑  c 0.9280 ↑\nd 0.3578 ↑  H 0.0000 •" in run("solve courier")
    assert "Terminal states: M, H" in run("solve courier --threads 1")


def test_a_large_model_prints_a_summary(run):
    text = run("solve Taxi-v4 --discount 0.99")
    assert len(text.splitlines()) < 25
    assert "6.3275" in text
    assert "--format csv" in text
    assert len(run("solve Taxi-v4 --discount 0.99 --format csv").splitlines()) == 502


def test_json(run):
    result = json.loads(run("solve courier --format json"))
    assert abs(Fraction(result["states"][0]["value"]) - Fraction(219, 236)) <= result["error_bound"] <= 1e-8
    exact = json.loads(run("solve courier --exact --set step_reward=-2 --format json"))
    assert exact["error_bound"] == 0
    assert exact["states"][:2] == [
        {"state": "a", "value": "18724/75439", "action": "right"},
        {"state": "M", "value": "0", "action": None},
    ]


@pytest.mark.parametrize("exact", ["", "--exact"])
def test_infinities_and_odd_labels(run, exact):
    labels = ["a, null, b", ("x", 1), '=1+"2"', "\x1b[2J", float("inf")]
    mk.save(mk.MDP.from_transitions([(label, label, label, 1, -1) for label in labels], 1), "odd.toml")
    states = json.loads(run(f"solve odd.toml {exact} --format json"))["states"]
    assert [state["action"] for state in states] == ["a, null, b", ["x", 1], '=1+"2"', "\x1b[2J", "inf"]
    assert all((state["state"], state["value"]) == (state["action"], "-inf") for state in states)
    run(f"solve odd.toml {exact} --output policy.csv")
    with open("policy.csv", newline="") as file:
        assert list(csv.reader(file))[3] == ['\'=1+"2"', "-inf", '\'=1+"2"']
    text = run(f"evaluate odd.toml {exact} --policy policy.csv")
    assert "The policy is optimal" in text
    assert "\x1b" not in text


def test_a_fraction_too_long_for_str(run):
    result = json.loads(run("solve two-state --discount 1e-200 --horizon 26 --exact --format json"))
    assert result["states"][1]["value"] == "-1" + ("0" * 199 + "1") * 25 + "/1" + "0" * 5000


def test_set_reaches_gymnasium(run):
    result = json.loads(run("solve FrozenLake-v1 --discount 0,9 --set is_slippery=false --set start=14 --format json"))
    assert (result["states"][0]["value"], result["start_value"]) == pytest.approx((0.9**5, 1))


def test_evaluate_shows_the_loss(run, tmp_path):
    (tmp_path / "policy.csv").write_text("State;Action\nV;wait\nB;return\n")
    states = json.loads(run("evaluate bush-taxi --policy policy.csv --exact --format json"))["states"]
    assert [(state["value"], state["optimal_action"], state["loss"]) for state in states] == [
        ("10", "leave", "530/109"),
        ("19/2", "work", "1569/218"),
    ]
    (tmp_path / "mixed.csv").write_text("state,action,probability\nV,wait,50%\nV,leave,1/2\nB,work,0.5\nB,return,.5\n")
    assert run("evaluate bush-taxi --policy mixed.csv") == run("evaluate bush-taxi --policy uniform")


def test_the_loss_of_a_costly_policy_is_positive(run, tmp_path):
    (tmp_path / "model.csv").write_text("state,action,next_state,probability,cost\ns,cheap,t,1,2\ns,dear,t,1,5\n")
    (tmp_path / "policy.csv").write_text("state,action\ns,dear\n")
    lines = run("evaluate model.csv --criterion total --policy policy.csv --exact --format csv").splitlines()
    assert lines == ["state,value,action,optimal_value,optimal_action,loss", "s,5,dear,2,cheap,3", "t,0,,0,,0"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("slove", "Did you mean 'solve'"),
        ("solve", "MODEL"),
        ("solve curier", "Did you mean 'courier'"),
        ("solve missing.csv", "missing.csv: No such file"),
        ("solve courier --set sucess=1", "Did you mean 'success'"),
        ("solve courier --set success", "NAME=VALUE"),
        ("solve courier --discount 2", "from 0 to 1"),
        ("solve courier --format xml", "--format"),
        ("solve courier --output nowhere/out.csv", "no folder"),
        ("solve courier --output policy.pdf", "not written as .pdf"),
        ("solve courier --output policy.tsv", "not written as .tsv"),
        ("solve model.ods", "Save the workbook as .xlsx"),
        ("solve FrozenLake-v1", "--discount"),
        ("solve FrozenLake-v1 --discount 1 --set is_slippery=no", "true or false"),
        ("solve FrozenLake-v1 --discount 1 --set slippery=false", "slippery"),
        ("solve Taxi-v4 --discount 1 --set fickle_passenger=true", "fickle"),
        ("treasure 3 --treasure 3,3 --start 0,0", "outside the grid"),
        ("treasure 3 --treasure 1 --start 0,0", "ROW,COLUMN"),
    ],
)
def test_bad_input_is_one_clear_line(run, line, message):
    error = run(line, fails=True)
    assert message in error
    assert error.count("\n") == 1


def test_the_model_is_never_overwritten(run):
    mk.save(mk.example("courier"), "model.csv")
    assert "overwrite" in run("solve model.csv --discount 0.9 --output ./model.csv", fails=True)


def test_an_example_is_a_file_to_start_from(run):
    assert "four-by-three" in run("examples")
    run("examples courier --output mine.toml")
    assert run("solve mine.toml") == run("solve courier")
    run("examples bush-taxi --output mine.xlsx")
    assert run("solve mine.xlsx --discount 0.9 --exact") == run("solve bush-taxi --exact")


@pytest.mark.parametrize("method", ["auto", "policy-iteration", "value-iteration"])
@pytest.mark.parametrize(
    ("n", "treasure", "start", "random"),
    [
        (2, (0, 1), (0, 0), "-5"),
        (3, (2, 2), (0, 0), "-26"),
        (4, (1, 2), (3, 0), "-191/7"),
        (5, (2, 3), (0, 0), "-1021/22"),
        (5, (4, 4), (0, 0), "-1164/11"),
        (10, (7, 2), (1, 8), None),
    ],
)
def test_treasure(run, method, n, treasure, start, random):
    down, right = treasure[0] - start[0], treasure[1] - start[1]
    shortest = ["down"] * down + ["up"] * -down + ["right"] * right + ["left"] * -right
    text = run("treasure {} --treasure {},{} --start {},{} --method {}".format(n, *treasure, *start, method))
    assert sorted(text.splitlines()[0].split("→")) == sorted(shortest)
    assert f"Return: {1 - len(shortest)}." in text
    mdp = mk.example("treasure", n=n, treasure=treasure, start=start)
    assert set(mk.solve(mdp, method).best_actions(start)) == set(shortest)
    assert random is None or mk.evaluate(mdp, "uniform", exact=True).start_value == Fraction(random)


def test_treasure_asks_for_what_is_left_out(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("3\n(1，2)\n0 0\n"))
    assert run("treasure --lang zh").splitlines()[:5] == ["右→右→下", "", "▶ ▶ ▼", "→ → ★", "↑ ↑ ↑"]
    assert "Give --start" in run("treasure 3 --treasure 1,2", fails=True)
    assert "Moves: 0. Return: 0." in run("treasure 1 --treasure 0,0 --start 0,0")


def test_progress_is_erased_before_results(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(sys, "stdout", terminal)
    with status_line():
        progress.report("Working")
        print("done")
    assert terminal.getvalue() == f"{ERASE}Working\r       {ERASE}done\n"


def test_a_small_solve_imports_nothing_heavy():
    code = MAIN + "print(sorted({'numba', 'scipy', 'gymnasium', 'matplotlib', 'pandas', 'pyarrow'} & set(sys.modules)))"
    done = subprocess.run([sys.executable, "-c", code, "solve", "courier"], capture_output=True, check=True)
    assert done.stdout.splitlines()[-1] == b"[]"


def test_only_a_process_of_our_own_collects_garbage_seldom(run):
    usual = gc.get_threshold()
    run("solve courier")
    assert gc.get_threshold() == usual
    code = MAIN + f"import gc; assert gc.get_threshold()[0] > {usual[0]}"
    subprocess.run([sys.executable, "-c", code, "examples"], check=True, capture_output=True)


def test_a_closed_pipe_is_quiet():
    command = [sys.executable, "-c", MAIN + "sys.exit(status)", "solve", "courier"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,up\nx,up", "policy.csv: Row 3: The model has no state 'x'"),
        ("a,upp", "Row 2: The model has no action 'upp'. Did you mean 'up'"),
        ("a,up\na,down", "Row 2: state 'a' has another action"),
        ("a,up", "no action for state 'b'"),
        ("", "no action for state 'a'"),
    ],
)
def test_bad_policies(run, tmp_path, rows, message):
    (tmp_path / "policy.csv").write_text("state,action\n" + rows)
    assert message in run("evaluate courier --policy policy.csv", fails=True)


@pytest.mark.parametrize("model", ["twelve-cells", "FrozenLake-v1", "blackjack"])
def test_evaluate_reads_what_solve_writes(run, model):
    run(f"solve {model} --discount 0.9 -o policy.csv")
    assert "The policy is optimal" in run(f"evaluate {model} --discount 0.9 --policy policy.csv")


def test_a_policy_goes_to_a_workbook_and_back(run):
    from openpyxl import load_workbook

    def rows():
        return list(load_workbook("policy.xlsx").active.values)

    mk.save(mk.MDP.from_transitions([("=A1", "01", "end", 1, 0.5), ("loop", "stay", "loop", 1, 1)]), "model.xlsx")
    run("solve model.xlsx --discount 1 --output policy.xlsx")
    header, *records = rows()
    assert header == ("state", "value", "action")
    assert {state: rest for state, *rest in records} == {
        "=A1": [pytest.approx(0.5), "01"],
        "end": [0, None],
        "loop": ["inf", "stay"],
    }
    assert load_workbook("policy.xlsx").active["A2"].data_type == "s"
    assert "The policy is optimal" in run("evaluate model.xlsx --discount 0.5 --policy policy.xlsx")
    run("evaluate model.xlsx --discount 0.5 --policy uniform --exact --output policy.xlsx")
    assert rows()[1] == ("=A1", "1/2", "01", "1/2", "01", "0")
    assert "would overwrite" in run("solve model.xlsx --discount 1 --output model.xlsx", fails=True)
    assert "leave out --format" in run("solve courier --format csv --output policy.xlsx", fails=True)


def test_a_start_that_mixes_infinities_is_called_undefined(run):
    mk.save(mk.MDP.from_transitions([("a", "stay", "a", 1, 1), ("b", "stay", "b", 1, -1)], 1), "model.toml")
    assert "From a random state: undefined (it mixes inf and -inf)\n" in run("solve model.toml")
    assert "nan" not in run("evaluate model.toml --policy uniform --exact")


def test_an_exact_value_too_large_for_decimals(tmp_path, capsys):
    mk.save(mk.MDP.from_transitions([("a", "stay", "a", 1, 1e308)], discount=0.99), path := str(tmp_path / "m.npz"))
    assert main(["solve", path, "--exact"]) == 1
    assert "--format csv" in capsys.readouterr().err
    assert main(["solve", path, "--exact", "--format", "csv"]) == 0
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert float(Fraction(row["value"]) / 10**310) == pytest.approx(1)
