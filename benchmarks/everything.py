"""Times every feature through every interface: `python benchmarks/everything.py [PART OF A ROW'S NAME ...]`.

Each row has a small input, a large one, and one ten times as large; its growth is the last time over the one before.
An untimed run comes first, which leaves compiling out. A command's time includes its start-up, and a size counts
states unless the row says otherwise. Needs Unix.
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import replace
from functools import cache, partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

import numpy as np
from scipy import sparse

import mdpkit as mk
from mdpkit.learning.algorithms import ALGORITHMS
from mdpkit.planning.run import METHODS

LIMIT = 10  # seconds for one measurement
COMPILING = 300  # seconds for the untimed run
ENOUGH = 0.2  # seconds: a quicker job is run up to three times, and its best time counts
MDPKIT = [sys.executable, "-c", "import sys; from mdpkit.cli import main; sys.exit(main())"]


class Row(NamedTuple):
    feature: str
    large: int
    job: Callable[[Any], object]
    given: Callable[[int], Any] = int  # makes the job's input of some size, untimed
    small: int = 25


def plan(n: int) -> np.ndarray:
    """A map of about n cells, wider than high, with holes here and there, from S to G."""
    height = round((n / 1.5) ** 0.5)
    cells = np.where(np.random.default_rng(n).random((height, n // height)) < 0.03, "H", ".")
    cells[0, 0], cells[0, -1], cells[-1, -1] = "S", "H", "G"
    return cells


def on_map(cells: np.ndarray) -> mk.MDP:
    return mk.grid(cells, 0.85, -0.02, {"G": 2, "H": -1}, 0.97, start="S")


@cache
def maze(n: int) -> mk.MDP:
    return on_map(plan(n))


@cache
def arrays(n: int) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """Three actions in each state, with four random outcomes each."""
    rng = np.random.default_rng(n)
    entries = rng.dirichlet(np.ones(4), 3 * n).ravel(), rng.integers(n, size=12 * n), np.arange(0, 12 * n + 1, 4)
    return sparse.csr_array(entries, (3 * n, n)), rng.normal(size=3 * n), np.arange(0, 3 * n + 1, 3)


@cache
def network(n: int) -> mk.MDP:
    return mk.MDP.from_sparse(*arrays(n), 0.97)


def queue(n: int) -> mk.MDP:
    def step(length):
        for speed, chance, price in [("slow", 0.45, 0), ("fast", 0.7, 6)]:
            yield speed, max(length - 1, 0), chance, length + price
            yield speed, min(length + 1, n - 1), 1 - chance, length + price

    return mk.MDP.from_function(0, step, 0.97, minimize=True)


def lake(n: int) -> Any:
    import gymnasium

    return gymnasium.make("FrozenLake-v1", desc=["".join(row).replace(".", "F") for row in plan(n)])


@cache
def saved(model: Callable[[int], mk.MDP], suffix: str, n: int) -> str:
    mk.save(model(n), path := f"{model.__name__}-{n}.{suffix}")
    return path


@cache
def untidy(n: int) -> str:
    """A CSV file with a column for notes, which most rows stop short of."""
    header, first, rest = Path(saved(network, "csv", n)).read_text().split("\n", 2)
    Path(path := f"untidy-{n}.csv").write_text(f"{header},note\n{first},checked\n{rest}")
    return path


def solved(n: int) -> mk.Solution:
    """A copy, which has yet to work out its labels, its Q values and its chain."""
    return replace(_solved(n))


_solved = cache(lambda n: mk.solve(maze(n)))


def written(choose: Callable[[Any], Any], n: int) -> tuple[mk.MDP, dict]:
    """A model, and a policy as a dictionary."""
    return maze(n), dict(zip(maze(n).states, map(choose, solved(n).policy), strict=True))


def building() -> Iterator[Row]:
    def by_action(n):
        moves, rewards, _ = arrays(n)
        return [moves[action::3] for action in range(3)], rewards.reshape(n, 3)

    yield Row("`grid`", 100_000, on_map, plan)
    yield Row("`from_transitions`", 3000, mk.MDP.from_transitions, lambda n: list(maze(n).transitions()))
    yield Row("`from_function`", 10_000, queue)
    yield Row("`from_arrays`", 50_000, lambda given: mk.MDP.from_arrays(*given, layout="ass"), by_action)
    yield Row("`from_sparse`", 50_000, lambda given: mk.MDP.from_sparse(*given), arrays)
    yield Row("`from_gymnasium`", 1000, mk.MDP.from_gymnasium, lake)
    for suffix, large in {"toml": 300, "xlsx": 100, "csv": 50_000, "npz": 50_000}.items():
        yield Row(f"save .{suffix}", large, partial(mk.save, path=f"out.{suffix}"), network, small=10)
        yield Row(f"load .{suffix}", large, mk.load, partial(saved, network, suffix), small=10)
    yield Row("load .csv, ragged rows", 10_000, mk.load, untidy)


def solving() -> Iterator[Row]:
    for method in METHODS:
        large = {"auto": 30_000, "linear-programming": 200}.get(method, 3000)
        yield Row(f"solve a maze, {method}", large, partial(mk.solve, method=method), maze)
    yield Row("solve a network", 50_000, mk.solve, network)
    yield Row("solve a maze, total", 3000, partial(mk.solve, criterion="total"), maze)
    yield Row("solve a network, average", 10_000, partial(mk.solve, criterion="average"), network)
    yield Row("solve a queue, average", 3000, partial(mk.solve, criterion="average"), queue)
    yield Row("solve a maze, horizon 50", 30_000, partial(mk.solve, horizon=50), maze)
    yield Row("solve a maze, exact", 15, partial(mk.solve, exact=True), maze, small=6)


def following() -> Iterator[Row]:
    as_given, at_random = (
        partial(written, lambda action: action),
        partial(written, lambda _: {"up": 0.25, "left": 0.75}),
    )
    yield Row("evaluate a solution", 30_000, lambda s: mk.evaluate(s.mdp, s), solved)
    yield Row("evaluate `uniform`", 30_000, partial(mk.evaluate, policy="uniform"), maze)
    yield Row("evaluate a dictionary", 30_000, lambda given: mk.evaluate(*given), as_given)
    yield Row("evaluate a dictionary of chances", 3000, lambda given: mk.evaluate(*given), at_random)
    yield Row("`policy`", 30_000, lambda s: s.policy, solved)
    yield Row("`best_rows`", 30_000, lambda s: s.best_rows, solved)
    for name in ("to_frame", "path", "expected_steps"):
        yield Row(f"`{name}`", 30_000, getattr(mk.Solution, name), solved)
    for name in ("ending_probabilities", "long_run_share"):
        yield Row(f"`{name}`", 10_000, getattr(mk.Solution, name), solved)
    yield Row("`simulate` (episodes)", 10_000, lambda n: solved(3000).simulate(n, seed=0))
    for parameter in ("step_reward", "discount"):
        yield Row(f"sensitivity to {parameter}", 1000, partial(mk.sensitivity, parameter=parameter), maze)


def learning() -> Iterator[Row]:
    def train(world, algorithm, steps):
        return mk.learn(world, algorithm, steps=steps, seed=0)

    for name, algorithm in ALGORITHMS.items():
        large = 50_000 if algorithm.needs_table else 300_000
        yield Row(f"learn, {name} (steps)", large, partial(train, maze(3000), name), small=1000)
    yield Row("learn CartPole (steps)", 300_000, partial(train, "CartPole-v1", "sarsa-lambda"), small=1000)
    yield Row("learn for 100,000 steps", 30_000, lambda mdp: train(mdp, "q-learning", 100_000), maze)
    yield Row("`predict` (steps)", 100_000, lambda n: mk.predict(maze(3000), "uniform", steps=n, seed=0), small=1000)


def showing() -> Iterator[Row]:
    yield Row("explain as HTML", 10, lambda mdp: mk.explain(mdp).render("html"), maze, small=6)
    yield Row("explain one state", 3000, lambda mdp: mk.explain(mdp, states=["S"]).render("latex"), maze)
    yield Row("plot as PNG", 30_000, partial(mk.plot, file="out.png"), solved)


def commands() -> Iterator[Row]:
    def row(line, large, given, small=25):
        def run(model):
            subprocess.run([*MDPKIT, *line.format(model).split()], check=True, stdout=subprocess.DEVNULL)

        return Row(f"`{line.format('N' if given is int else 'FILE')}`", large, run, given, small)

    grid = partial(saved, maze, "toml")
    yield row("solve {} --discount 0.97", 10_000, partial(saved, network, "csv"))
    yield row("solve {} --criterion average --format json", 10_000, partial(saved, network, "npz"))
    yield row("solve {} --format csv", 30_000, grid)
    yield row("solve {} --plot out.png", 3000, grid)
    yield row("evaluate {} --policy uniform", 30_000, grid)
    yield row("sensitivity {}", 300, grid)
    yield row("explain {} --states S", 3000, grid)
    yield row("learn four-by-three --steps {}", 500_000, int, small=1000)


def questions(address: str) -> Iterator[Row]:
    def ask(name, /, **fields):
        connection = HTTPConnection(urlsplit(address).netloc)
        connection.request("POST", f"/api/{name}", json.dumps(fields), {"Content-Type": "application/json"})
        answer = json.loads(connection.getresponse().read().splitlines()[-1])
        connection.close()
        if fault := answer.get("error") or answer["reply"].get("fault"):
            raise mk.ModelError(fault)
        return answer["reply"]

    def upload(path):  # under a new name, so that no reply comes from a cache
        return ask("open", name=uuid4().hex + path, content=b64encode(Path(path).read_bytes()).decode())

    def row(feature, name, **fields):
        return Row(feature, 3000, lambda model: ask(name, **model, **fields), lambda n: upload(saved(maze, "toml", n)))

    yield Row("open a .csv", 1000, upload, partial(saved, network, "csv"))
    for method in ("optimum", "value-iteration", "policy-iteration", "learning"):
        yield row(f"show {method}", "scene", method=method)
    yield row("worked solution", "solution")
    yield row("download a .csv", "download", what="model", format="csv")


@contextmanager
def workbench() -> Iterator[str]:
    """The address of a running server."""
    command = [*MDPKIT, "workbench", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.terminate()


class OutOfTime(BaseException):
    """Stops a job as Ctrl-C would."""


def stop(*_: object) -> None:
    raise OutOfTime


def once(row: Row, size: int, limit: int) -> float:
    given = row.given(size)
    try:
        signal.alarm(limit)
        began = time.perf_counter()
        row.job(given)
        return time.perf_counter() - began
    except OutOfTime:
        return np.inf
    finally:
        signal.alarm(0)


def best(row: Row, size: int) -> float:
    try:
        times = [once(row, size, LIMIT)]
    except mk.ConvergenceError:
        return np.nan
    while len(times) < 3 and sum(times) < ENOUGH:
        times.append(once(row, size, LIMIT))
    return min(times)


def shown(seconds: float) -> str:
    if np.isnan(seconds):
        return "refused"
    if seconds < 1:
        return f"{1000 * seconds:.{1 if seconds < 0.01 else 0}f} ms"
    return f"{seconds:.1f} s" if seconds < np.inf else f"over {LIMIT} s"


def report(row: Row, interface: str) -> None:
    sizes = row.small, row.large, 10 * row.large
    once(row, row.large, COMPILING)
    times = [best(row, size) for size in sizes]
    growth = f"×{times[2] / times[1]:.1f}" if np.isfinite(times).all() else ""
    cells = row.feature, interface, " / ".join(f"{size:,}" for size in sizes), *map(shown, times), growth
    print(f"| {' | '.join(cells)} |", flush=True)


def main(wanted: list[str]) -> None:
    signal.signal(signal.SIGALRM, stop)
    print("| feature | interface | sizes | small | large | ten times | growth |\n|---|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), workbench() as address:
        mk.solve(network(50_000))  # enough work that the library turns to its compiled code
        library = [*building(), *solving(), *following(), *learning(), *showing()]
        for interface, rows in {"library": library, "command": commands(), "workbench": questions(address)}.items():
            for row in rows:
                if not wanted or any(part in f"{row.feature} {interface}" for part in wanted):
                    report(row, interface)


if __name__ == "__main__":
    main(sys.argv[1:])
