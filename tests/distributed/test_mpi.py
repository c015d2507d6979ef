"""Solves under a real mpiexec."""

import json
import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import mdpkit as mk
from mdpkit.cli import main
from mdpkit.distributed.halo import _localise

# Leaves its process id where the test can find it, and then is the command.
NAMED = "import os, sys, mdpkit.cli; from mpi4py import MPI; from pathlib import Path; "
NAMED += "Path(f'{MPI.COMM_WORLD.rank}.pid').write_text(str(os.getpid())); sys.exit(mdpkit.cli.main())"


AGREEING = "small_models", "families", "methods_and_tolerances"
SPLIT = "krylov_spans_the_ranks", "fallbacks"
BLOCKS = "blocks_are_balanced_and_local", "borrowed_arrays_stay_as_they_were", "long_messages_are_cut"
FAILURES = "errors_reach_every_rank", "other_questions_are_refused", "damage_is_refused", "bad_input_gives_one_message"
RESULTS = "results_are_written", "output_is_as_without_mpi", "workbooks_are_as_without_mpi", "step_limits", "measures"


def test_one_rank(jobs):
    jobs.check(1, *AGREEING, "measures")


def test_two_ranks(jobs):
    jobs.check(2, *AGREEING, *SPLIT, "slow_models_are_solved_whole", *FAILURES)


def test_three_ranks(jobs):
    checkpoints = "checkpoints", "released_checkpoints"
    jobs.check(3, *AGREEING, *SPLIT, *BLOCKS, "communicators_and_threads", *RESULTS, *checkpoints)


def test_more_ranks_than_states(jobs):
    mdp = mk.MDP.from_transitions([("a", "go", "b", 1, 1), ("b", "go", "a", 1, 0)], 0.99)
    mk.save(mdp, "two.npz")
    job = jobs.solve(4, "two.npz", "--format", "json", "--checkpoint", "saved")
    assert (job.returncode, job.stderr) == (0, "")
    found = json.loads(job.stdout)
    assert [each["state"] for each in found["states"]] == ["a", "b"]
    values = [each["value"] for each in found["states"]]
    assert values == pytest.approx([1 / 0.0199, 0.99 / 0.0199], abs=found["error_bound"])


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
