"""What the commands write, and what they never replace."""

import json
import os
import subprocess
import sys

import pytest

import mdpkit as mk
from mdpkit.cli import main

MAIN = "import sys; from mdpkit.cli import main; sys.exit(main())"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and limits")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("examples courier", "mine.toml"),
        ("examples courier", "mine.parquet"),
        ("solve courier", "mine.csv"),
        ("solve courier", "mine.txt"),
        ("solve courier", "mine.xlsx"),
        ("evaluate courier --policy uniform", "mine.toml"),
        ("explain courier --format text", "mine.toml"),
        ("sensitivity courier --format json", "mine.csv"),
        ("learn courier --steps 10 --score-episodes 1", "mine.npz"),
    ],
)
def test_a_model_is_replaced_only_by_force(tmp_path, capsys, line, name):
    mk.save(mk.example("bush-taxi"), path := tmp_path / name)
    saved, arguments = path.read_bytes(), [*line.split(), "--output", name]
    assert main(arguments) == 1
    assert "add --force" in capsys.readouterr().err
    assert path.read_bytes() == saved
    assert main([*arguments, "--force"]) == 0
    assert path.read_bytes() != saved


def test_a_model_with_its_own_headings_is_kept(tmp_path):
    (tmp_path / "mine.csv").write_text("Plan\nÉtat;Choix;Suivant;Chance;Coût\na;b;c;1;2\n", "utf-16")
    assert main(["solve", "courier", "--output", "mine.csv"]) == 1


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.txt", "out.json"])
def test_results_replace_results(name):
    for _ in range(2):
        assert main(["evaluate", "twelve-cells", "--policy", "uniform", "--output", name]) == 0


def test_a_trace_and_a_frontier_replace_their_own_kind(tmp_path):
    (tmp_path / "model.csv").write_text("s,a,sp,p,cost,qaly,risk\na,fast,end,1,5,2,0\na,slow,end,1,1,1,0\n")
    for line in ("trace courier --steps 3", "frontier model.csv --discount 1 --minimize cost --maximize qaly"):
        assert [main([*line.split(), "--output", "out.csv"]) for _ in range(2)] == [0, 0]


def test_a_trace_of_many_states_replaces_its_own_kind():
    mk.save(mk.grid((90, 90), 1, -1, {(0, 0): 0}, 0.5), "grid.npz")
    line = "trace grid.npz --horizon 1 --output out.csv"
    assert [main(line.split()) for _ in range(2)] == [0, 0]


def test_every_result_names_the_columns_that_were_not_used(tmp_path, capsys, caplog):
    (tmp_path / "model.csv").write_text("1,a,sp,p,r,weight\ns,go,t,1,2,heavy\n")
    printed = {}
    for format in ("table", "json", "csv"):
        assert main(["solve", "model.csv", "--discount", "1", "--set", "columns.state=1", "--format", format]) == 0
        printed[format] = capsys.readouterr()
    assert "Columns not used: weight\n" in printed["table"].out
    assert json.loads(printed["json"].out)["model_notes"] == ["Columns not used: weight"]
    assert printed["csv"].err == "Columns not used: weight\n"
    mk.explain("model.csv", discount=1, changes={"columns.state": "1"})
    assert "Columns not used: weight" in caplog.messages
    assert "Columns not used: weight" in repr(mk.solve(mk.load("model.csv", 1, columns={"state": 1})))


@linux
@pytest.mark.parametrize("mode", ["a", "w"])
@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "link"])
def test_an_open_file_is_appended_to(tmp_path, name, mode):
    with open("log", mode) as log:
        print("before", file=log, flush=True)
        os.symlink(f"/proc/self/fd/{log.fileno()}", "link")  # as /dev/stdout is
        assert main(["solve", "bush-taxi", "--format", "csv", "--output", name.format(log.fileno())]) == 0
        print("after", file=log)
    lines = (tmp_path / "log").read_text().splitlines()
    assert (lines[:2], lines[4:]) == (["before", "state,value,action"], ["after"])


def test_data_reach_the_disk_before_the_rename(tmp_path, monkeypatch):
    path, synced = tmp_path / "model.csv", []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_size, path.exists())))
    mk.save(mk.example("courier"), path)
    assert synced == [(path.stat().st_size, False)]


FULL_DISK = """
import resource
from mdpkit.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
for name in {}:
    assert main(["examples", "courier", "--output", name, "--force"]) == 1
"""


@linux
def test_a_failed_write_names_the_file_and_keeps_the_old_one(tmp_path):
    names = [f"model.{suffix}" for suffix in ("csv", "npz", "parquet", "toml", "xlsx")]
    for name in names:
        (tmp_path / name).write_text("old")
    done = subprocess.run([sys.executable, "-B", "-c", FULL_DISK.format(names)], capture_output=True, text=True)
    assert done.stderr.splitlines() == [f"Error: {name}: File too large." for name in names]
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(names, "old")


@linux
def test_a_full_standard_output():
    with open("/dev/full", "w") as full:
        done = subprocess.run([sys.executable, "-c", MAIN, "examples"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: standard output: No space left on device.\n")
