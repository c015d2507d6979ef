"""Solves under a real mpiexec."""

import json
import os
import re
import signal
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.cli import main
from mdpkit.distributed.checksums import Checksum, joined
from mdpkit.distributed.halo import _localise

# Leaves its process id where the test can find it, and then is the command.
NAMED = "import os, sys, mdpkit.cli; from mpi4py import MPI; from pathlib import Path; "
NAMED += "Path(f'{MPI.COMM_WORLD.rank}.pid').write_text(str(os.getpid())); sys.exit(mdpkit.cli.main())"


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_ranks_agree_with_one_process(jobs, ranks):
    jobs.check(ranks, "small_models", "families", "methods_and_tolerances", "krylov_spans_the_ranks", "fallbacks")


def test_more_ranks_than_states(jobs):
    mdp = mk.MDP.from_transitions([("a", "go", "b", 1, 1), ("b", "go", "a", 1, 0)], 0.99)
    mk.save(mdp, "two.npz")
    found = json.loads(jobs.solve(5, "two.npz", "--format", "json", "--checkpoint", "saved").stdout)
    assert [each["state"] for each in found["states"]] == ["a", "b"]
    values = [each["value"] for each in found["states"]]
    assert values == pytest.approx([1 / 0.0199, 0.99 / 0.0199], abs=found["error_bound"])


def test_blocks(jobs):
    checks = "blocks_are_balanced_and_local", "borrowed_arrays_stay_as_they_were", "long_messages_are_cut"
    jobs.check(3, *checks, "communicators_and_threads", "results_are_written")


def test_failures_and_checkpoints(jobs):
    jobs.check(3, "errors_reach_every_rank", "other_questions_are_refused", "damage_is_refused", "checkpoints")


def test_released_checkpoints_and_step_limits(jobs):
    jobs.check(3, "released_checkpoints", "step_limits")


def many_ends():
    rows = [(s, "go", 400 + s % 30, 1, (s * 37) % 101) for s in range(400)]
    return mk.MDP.from_transitions(rows, 0.5, start=333, minimize=True)


def ties():
    rows = [(("room", s), a, ("room", s + 1), 1, 1 + (a == "=跳")) for s in range(2) for a in ("x", "=跳", "y,z")]
    return mk.MDP.from_transitions([*rows, (("room", 0), "tie", ("room", 1), 1, 2)], 0.5)


def cut_short():
    """Costs, with a step limit and a note."""
    rows = ["a,wait,b,1,1,0.5,2,Ann", "a,jump,a,1,8,,,Ann", "b,wait,a,1,4,,,Bo"]
    Path("model.csv").write_text("\n".join(["state,action,next_state,probability,cost,gamma,step_limit,by", *rows]))
    mk.save(mk.load("model.csv"), "model.npz")
    mdp = mk.load("model.npz")
    assert (mdp.time_limit, mdp.notes) == (2, ("Columns not used: by",))
    return mdp


@pytest.mark.parametrize(
    ("model", "arguments"),
    [
        (lambda: mk.example("courier"), []),
        (ties, ["--digits", "2"]),
        (many_ends, []),
        (cut_short, []),
        (cut_short, ["--format", "json", "--horizon", "5"]),
        (many_ends, ["--format", "csv", "--horizon", "2"]),
        (ties, ["--format", "json", "--horizon", "3", "--discount", "1"]),
        (many_ends, ["--horizon", "2", "--output", "out.json"]),
        (ties, ["--horizon", "2", "--output", "out.csv"]),
    ],
)
def test_output_is_as_without_mpi(jobs, capsys, model, arguments):
    def comparable(printed):
        if "--output" in arguments:
            assert printed == ""
            printed = Path(arguments[-1]).read_text("utf-8")
            Path(arguments[-1]).write_text("an older file")
        differing = ("Method:", "Error bound:", '  "note"', '  "error_bound"')
        return ["" if line.startswith(differing) else line for line in printed.split("\n")]

    mk.save(model(), "model.npz")
    assert main(["solve", "model.npz", *arguments]) == 0
    expected = comparable(capsys.readouterr().out)
    job = jobs.solve(3, "model.npz", *arguments)
    assert (job.returncode, job.stderr) == (0, "")
    assert comparable(job.stdout) == expected


@pytest.mark.parametrize(("model", "ranks"), [(many_ends, 3), (ties, 4)])
def test_a_workbook_is_as_without_mpi(jobs, model, ranks):
    from openpyxl import load_workbook

    mk.save(model(), "model.npz")
    assert main(["solve", "model.npz", "--horizon", "2", "--output", "one.xlsx"]) == 0
    job = jobs.solve(ranks, "model.npz", "--horizon", "2", "--output", "many.xlsx")
    assert (job.returncode, job.stdout, job.stderr) == (0, "", "")
    one, many = (list(load_workbook(name).active.values) for name in ("one.xlsx", "many.xlsx"))
    assert len(many) == 1 + len(model().states)
    assert many == one


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bad.npz"], "bad.npz: State 399, action 'go': the probabilities sum to 0.5, not 1."),
        (["missing.npz"], "missing.npz: No such file"),
        (["courier"], "MPI reads only .npz files"),
        (["bad.npz", "--criterion", "average"], "MPI does not serve the criterion 'average'"),
        (["bad.npz", "--horizon", "many"], "--horizon"),
    ],
)
def test_bad_input_gives_one_message(jobs, arguments, message):
    mk.save(many_ends(), "bad.npz")
    arrays = dict(np.load("bad.npz"))
    arrays["probabilities"][-1] = 0.5
    np.savez("bad.npz", **arrays)
    job = jobs.solve(2, *arguments)
    assert job.returncode != 0
    assert job.stdout == ""
    (line,) = job.stderr.splitlines()
    assert message in line


def test_an_uncaught_exception_is_reported_once(jobs):
    script = (
        "from mdpkit.distributed import *; solve(Builder.from_function(9, lambda s: [(0, s, 1, 1 / (s - 8))], 0.9))"
    )
    job = jobs.run(3, "-c", script)
    assert job.returncode != 0
    assert job.stderr.count("ZeroDivisionError") == 1
    assert "On rank 2" in job.stderr


def test_a_rank_that_exits_ends_the_job(jobs):
    script = "from mdpkit.distributed import *; solve(Builder.from_function(9, lambda s: s == 8 and exit(), 0.9))"
    assert jobs.run(2, "-c", script).returncode != 0


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_job_resumes_on_other_ranks(jobs, blow):
    # Two states that swap: value iteration would need hundreds of millions of sweeps.
    rows = [(s, "go", s ^ 1, 1, s * 1e-7) for s in range(6)]
    mk.save(mdp := mk.MDP.from_transitions(rows, 1 - 1e-7), "slow.npz")
    common = "slow.npz", "--checkpoint", "saved", "--format", "json"
    with jobs.started(2, "-c", NAMED, "solve", *common, "--mpi", "--method", "value-iteration") as job:
        deadline, path = time.monotonic() + 120, Path("saved/values.checkpoint")
        while not path.exists() or json.loads(path.read_bytes().split(b"\n")[0])["iterations"] < 5:
            assert job.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.02)
        os.kill(int(Path("1.pid").read_text()), blow)
        job.communicate(timeout=60)
    assert job.returncode != 0
    found, expected = json.loads(jobs.solve(3, *common).stdout), mk.solve(mdp, exact=True)
    assert "resumed after iteration" in found["note"]
    assert found["error_bound"] <= 1e-6
    values = [each["value"] for each in found["states"]]
    assert values == pytest.approx(expected.values.astype(float), abs=found["error_bound"])
    assert os.listdir("saved") == ["values.checkpoint"]


def test_the_manuals_builder(jobs):
    page = (Path(__file__).parents[2] / "docs" / "scale.md").read_text("utf-8")
    job = jobs.run(2, "-c", re.search(r"# file: engine.py\n(.*?)```", page, re.DOTALL)[1], 200_000)
    assert job.stdout.startswith("A new engine is worth"), job.stderr
    assert len(Path("values.csv").read_text().splitlines()) == 200_001


def test_a_checkpoint_needs_mpi(capsys):
    assert main(["solve", "courier", "--checkpoint", "saved"]) == 1
    assert "--checkpoint needs --mpi" in capsys.readouterr().err


@given(st.lists(st.binary(max_size=300), max_size=5))
def test_checksums_join(pieces):
    whole = b"".join(pieces)
    assert joined(Checksum.of(np.frombuffer(piece, np.uint8)) for piece in pieces) == (zlib.crc32(whole), len(whole))


@pytest.mark.usefixtures("either_engine")
@pytest.mark.parametrize("seed", range(6))
def test_ghosts_follow_the_blocks_own_states(seed):
    rng = np.random.default_rng(seed)
    first, last = sorted(rng.integers(20, 100, 2).tolist())
    given = rng.integers(10, 110, 2000 if seed % 2 else 60, np.uint32)  # all of a range, or some of it
    renumbered = given.copy()
    ghosts = _localise(renumbered, first, last, 120).tolist()
    assert ghosts == sorted(set(given.tolist()) - set(range(first, last)))
    assert np.array_equal(np.array([*range(first, last), *ghosts])[renumbered], given)
