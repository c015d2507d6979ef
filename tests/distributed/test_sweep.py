"""Sweeps and comparisons, on every kind of executor."""

import csv
import json
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import mdpkit as mk

# Everything that is compared across executors, as source, so that an MPI job can run it too.
WORK = """
import warnings
import numpy as np
import mdpkit as mk

def work(executor):
    class OddError(Exception):
        def __init__(self, cannot_be, unpickled):
            super().__init__(cannot_be + unpickled)

    def dense(seed, size):
        if not size:
            raise OddError("no ", "states")
        rng = np.random.default_rng(seed)
        return mk.MDP.from_arrays(rng.dirichlet(np.ones(size), (2, size)), rng.random(size), 0.9)

    courier = mk.example("courier")
    with warnings.catch_warnings(action="ignore"):
        solved = mk.sweep(courier, {"success": [0.7, 2, 0.9]}, measure=lambda s: s.action("d"), executor=executor)
        random = mk.sweep(dense, {"size": [0, 20, 30]}, seeds=2, executor=executor)
    learned = mk.sweep(courier, {"alpha": [0.1, 0.5]}, seeds=2, algorithm="q-learning", steps=2000, executor=executor)
    compared = mk.compare(courier, ["q-learning"], steps=2000, seeds=3, executor=executor)["q-learning"]
    return [solved.rows, random.rows, learned.rows, compared.scores.tolist(), compared.curves.tolist()]
"""


def work(executor):
    exec(WORK, namespace := {"__name__": "work"})
    return json.dumps(namespace["work"](executor))


@pytest.fixture(scope="module")
def by_default():
    return work(None)


def test_threads_and_fresh_processes(by_default):
    for executor in (ThreadPoolExecutor(1), ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))):
        with executor:
            assert work(executor) == by_default


def test_dask(by_default):
    dask = pytest.importorskip("dask.distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with dask.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, dask.Client(cluster) as client:
        assert work(client.get_executor()) == by_default
        assert mk.sweep("courier", executor=client) == mk.sweep("courier")


def test_mpi_pool(jobs, by_default):
    main = "if __name__ == '__main__':\n    with MPIPoolExecutor() as pool:\n        print(json.dumps(work(pool)))\n"
    Path("pool.py").write_text(f"import json\nfrom mpi4py.futures import MPIPoolExecutor\n{WORK}\n{main}")
    job = jobs.run(3, "-m", "mpi4py.futures", "pool.py")
    assert job.stdout.strip() == by_default, job.stderr


def test_rows_match_single_solves():
    grid = {"step_reward": np.array([-2, -0.1]), "discount": [0.5, 0.9], "horizon": [None, 2]}
    table = mk.sweep("courier", grid, measure=lambda s: {"b": s.value("b")}, success=0.9)
    assert table.columns == [*grid, "start_value", "error_bound", "iterations", "b", "error"]
    assert table["discount"] == [0.5, 0.5, 0.9, 0.9] * 2
    for row in table:
        mdp = mk.example("courier", step_reward=row["step_reward"], discount=row["discount"], success=0.9)
        expected = mk.solve(mdp, horizon=row["horizon"])
        assert (row["start_value"], row["b"]) == pytest.approx((expected.start_value, expected.value("b")))


def test_rows_match_single_runs():
    courier = mk.example("courier")
    for row in mk.sweep(courier, [{"algorithm": "q-learning", "success": 0.6}], seeds=[3, 8], steps=500):
        agent = mk.learn(courier.with_parameters(success=0.6), steps=500, seed=row["seed"])
        assert (row["score"], row["start_value"]) == (agent.score().mean, agent.assess().value)


def test_a_function_keeps_its_own_names():
    def loop(horizon):
        return mk.MDP.from_transitions([(0, "stay", 0, 1, horizon)])

    assert mk.sweep(loop, {"horizon": [1, 3]}, discount=0.5)["start_value"] == pytest.approx([2, 6])


def test_environments():
    options = {"algorithm": "q-learning", "steps": 500, "discount": 0.9}
    by_id = mk.sweep("FrozenLake-v1", {"is_slippery": [False, True]}, **options)
    assert by_id["optimum"] == pytest.approx([0.9**5, 0.0688909], abs=1e-6)
    assert mk.sweep(gymnasium.make("FrozenLake-v1"), **options)["optimum"] == by_id["optimum"][1:]
    solved = mk.sweep("FrozenLake-v1", {"is_slippery": [False, True]}, discount=0.9)
    assert solved["start_value"] == pytest.approx(by_id["optimum"])


def test_a_failed_point_keeps_the_others(tmp_path):
    def model(label):
        return mk.MDP.from_transitions([(0, "stay", 0, 1, 1 / len(label))], 0.5)

    with pytest.warns(UserWarning, match="1 of 3 points failed"):
        table = mk.sweep(model, {"label": ["=1+1", "", "<b>"]})
    assert table["start_value"] == [pytest.approx(2 / 4), None, pytest.approx(2 / 3)]
    assert table.failures == [table[1]]
    assert table[1]["error"] == "ZeroDivisionError: division by zero"
    assert "ZeroDivisionError" in repr(table)
    assert "&lt;b&gt;" in table._repr_html_()
    assert table.to_frame().shape == (3, 5)
    assert pickle.loads(pickle.dumps(table)) == table
    table.to_csv(tmp_path / "sweep.csv")
    rows = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    assert [row["label"] for row in rows] == ["'=1+1", "", "<b>"]
    assert float(rows[2]["start_value"]) == table[2]["start_value"]


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"sucess": [0.7, 0.8]}, {}, "Did you mean 'success'"),
        ({"success": 0.7}, {}, "a list of values"),
        ({"method": "auto"}, {}, "a list of values"),
        ({"success": []}, {}, "no values"),
        ([0.7], {}, "must be"),
        ({"success": [0.7]}, {"success": 0.8}, "given once"),
        ({"success": range(2000), "discount": range(2000)}, {}, "up to 1,000,000 points"),
        ({}, {"measure": lambda solution: {"error": 0.1}}, "is for failures"),
        ({}, {"seeds": 2}, "Solving takes no seed"),
        ({}, {"executor": 4}, "must be a concurrent.futures.Executor"),
    ],
)
def test_bad_sweeps(grid, options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.sweep("courier", grid, **options)


def test_without_mpi4py():
    script = "import sys; sys.modules['mpi4py'] = None; import mdpkit as mk, mdpkit.cli; mk.sweep; mdpkit.cli.main()"
    job = subprocess.run([sys.executable, "-c", script, "solve", "a.npz", "--mpi"], capture_output=True, text=True)
    (line,) = job.stderr.splitlines()
    assert "pip install 'mdpkit[mpi]'" in line
