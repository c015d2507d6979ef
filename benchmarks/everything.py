"""Times every feature through every interface: `python benchmarks/everything.py [PART OF A TABLE'S OR ROW'S NAME ...]`.

It prints the tables of docs/performance-features.md, which gives the method.
"""

import json
import subprocess
import sys
import tempfile
from base64 import b64encode
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import cache, partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import everyday
import numpy as np
from everyday import (
    arrays,
    clinic,
    lake,
    log,
    maze,
    network,
    on_map,
    plan,
    queue,
    saved,
    solved,
    trade_off,
    untidy,
    written,
)
from timing import HEADER, Row, report

import mdpkit as mk
from mdpkit.learning.algorithms import ALGORITHMS
from mdpkit.planning.run import METHODS

MDPKIT = [sys.executable, "-c", "import sys; from mdpkit.cli import main; sys.exit(main())"]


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
    yield Row("`from_table`", 1000, mk.MDP.from_table, lambda n: lake(n).unwrapped.P)
    yield Row("`from_rates`", 3000, clinic.__wrapped__)
    yield Row("`to_arrays`, sparse", 50_000, partial(mk.MDP.to_arrays, sparse=True), network)


def files() -> Iterator[Row]:
    for suffix, large in {"toml": 300, "xlsx": 100, "csv": 20_000, "npz": 50_000, "umb": 20_000}.items():
        yield Row(f"save .{suffix}", large, partial(mk.save, path=f"out.{suffix}"), network, small=10)
        yield Row(f"load .{suffix}", large, mk.load, partial(saved, network, suffix), small=10)
    yield Row("load .csv, ragged rows", 10_000, mk.load, untidy)
    yield Row("load .parquet", 20_000, mk.load, everyday.parquet, small=10)
    yield Row("load .mat", 20_000, mk.load, everyday.matlab)
    yield Row("load .prism", 10_000, mk.load, everyday.prism)
    yield Row("save a policy", 30_000, lambda s: s.save("out.npz"), solved)
    yield Row("load a policy and look up every state", 30_000, look_up, everyday.policy)


def look_up(path: str) -> None:
    policy = mk.load_policy(path)
    policy.actions(list(policy.states))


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
    yield Row("solve a maze, `reach`", 3000, lambda mdp: mk.solve(mdp, reach=mdp.terminal_states[-1:]), maze)
    yield Row("solve rates, average", 3000, partial(mk.solve, minimize={"waiting": 1, "doctors": 4}), clinic)
    yield Row("build and solve 12 stages", 20_000, lambda n: mk.solve(everyday.seasons(n)))
    yield Row("build and solve `from_dynamics`", 30_000, lambda n: mk.solve(everyday.shop(n)))
    yield Row(
        "`sweep` a maze over 8 points", 3000, partial(mk.sweep, grid={"success": np.linspace(0.6, 0.95, 8)}), maze
    )


def weighing() -> Iterator[Row]:
    limited = partial(mk.solve, minimize="waiting", at_most={"doctors": 2})
    yield Row("a network's `measures`", 20_000, lambda mdp: mk.solve(mdp, minimize="cost").measures, trade_off)
    yield Row("a network with a limit", 5000, partial(mk.solve, minimize="cost", at_most={"risk": 4.5}), trade_off)
    yield Row("a queue with a limit, average", 3000, limited, clinic)
    yield Row("a network's `frontier`", 50, partial(mk.frontier, minimize="cost", maximize="risk"), trade_off, small=5)
    yield Row("a network with `logit`", 20_000, partial(mk.solve, logit=0.5), network)
    yield Row("a maze with `logit`", 3000, partial(mk.solve, logit=0.01), maze)
    yield Row("`estimate` and its policy (records)", 100_000, lambda path: mk.estimate(path, 0.9).policy, log, 500)
    yield Row("`bootstrap` (records)", 10_000, lambda fit: fit.bootstrap(), lambda n: mk.estimate(log(n), 0.9), 500)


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
    for name in ("to_frame", "path"):
        yield Row(f"`{name}`", 30_000, getattr(mk.Solution, name), solved)
    yield Row("`expected_steps`", 3000, mk.Solution.expected_steps, solved)
    for name in ("ending_probabilities", "long_run_share"):
        yield Row(f"`{name}`", 10_000, getattr(mk.Solution, name), solved)
    yield Row("`simulate` (episodes)", 10_000, lambda n: solved(3000).simulate(n, seed=0))
    yield Row("`distribution`, 50 steps", 30_000, lambda s: s.distribution(50), solved)
    for parameter, large in {"step_reward": 1000, "discount": 300, "success": 50}.items():
        yield Row(f"sensitivity to {parameter}", large, partial(mk.sensitivity, parameter=parameter), maze)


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
    yield Row("plot as PDF", 30_000, partial(mk.plot, file="out.pdf"), solved)
    yield Row("plot a trace", 3000, partial(mk.plot, kind="trace", steps=50, file="out.png"), solved)
    yield Row("animate the sweeps as GIF", 12, partial(mk.plot, kind="sweeps", file="out.gif"), solved, small=6)
    yield Row("`check` (students)", 3, lambda n: [mk.check(without_discount) for _ in range(n)], small=1)


def without_discount(P, R, discount):
    """A student's value iteration, with a usual mistake."""
    values = np.zeros(len(R))
    for _ in range(500):
        values = (R + (P @ values).T).max(axis=1)
    return values


def command(line: str) -> None:
    subprocess.run([*MDPKIT, *line.split()], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@cache
def sat(students: int) -> str:
    command(f"variants courier --count {students} --output class{students}")
    return f"class{students} {everyday.responses(f'class{students}')}"


def commands() -> Iterator[Row]:
    def row(line, large, given, small=25, counted=""):
        name = f"`{line.format('N' if given is int else 'FILE')}` {counted}".strip()
        return Row(name, large, lambda model: command(line.format(model)), given, small)

    two_measures = partial(saved, trade_off, "npz")
    grid = partial(saved, maze, "toml")
    yield row("solve {} --discount 0.97", 10_000, partial(saved, network, "csv"))
    yield row("solve {} --criterion average --format json", 10_000, partial(saved, network, "npz"))
    yield row("solve {} --format csv", 30_000, grid)
    yield row("solve {} --plot out.png", 3000, grid)
    yield row("evaluate {} --policy uniform", 30_000, grid)
    yield row("sensitivity {}", 300, grid)
    yield row("explain {} --states S", 3000, grid)
    yield row("learn four-by-three --steps {}", 500_000, int, small=1000)
    yield row("solve {} --reach G", 3000, grid)
    yield row("solve {} --logit 0.5", 5000, partial(saved, network, "umb"))
    yield row("solve {} --minimize cost --at-most risk=4.5", 2000, two_measures)
    yield row("frontier {} --minimize cost --maximize risk", 30, two_measures, small=3)
    yield row("solve {} --mpi", 10_000, partial(saved, network, "npz"))
    yield row("solve savings --set points={}", 300, int)
    yield row("trace {} --steps 20 --output trace.csv", 3000, grid)
    yield row("estimate {} --discount 0.9", 10_000, log, 500, "(records)")
    yield row("act network-policy.npz {}", 30_000, everyday.cases, counted="(rows)")
    yield row("variants courier --count {} --export moodle qti --output class", 6, int, small=1)
    yield Row("`mark`, one number in ten wrong (students)", 6, lambda files: command(f"mark {files}"), sat, small=1)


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

    def practise(sheets):
        for _ in range(sheets):
            ask("practice-sheet", **upload(saved(maze, "toml", 6)))

    yield Row("open a .csv", 1000, upload, partial(saved, network, "csv"))
    yield Row("open a .parquet", 1000, upload, everyday.parquet)
    for method in ("optimum", "value-iteration", "policy-iteration", "learning"):
        yield row(f"show {method}", "scene", method=method)
    yield row("worked solution", "solution")
    yield Row("practise on a small maze (sheets)", 3, practise, small=1)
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


def main(wanted: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), workbench() as address:
        mk.solve(network(50_000))  # enough work that the library turns to its compiled code
        tables = {
            "Building a model": building(),
            "Files": files(),
            "Solving": solving(),
            "Measures and logs": weighing(),
            "Following a policy": following(),
            "Learners": learning(),
            "Documents and figures": showing(),
            "Commands": commands(),
            "The workbench's answers": questions(address),
        }
        for title, rows in tables.items():
            chosen = [row for row in rows if not wanted or any(part in f"{title}: {row.feature}" for part in wanted)]
            if chosen:
                print(f"\n### {title}\n\n{HEADER}")
            for row in chosen:
                report(row)


if __name__ == "__main__":
    main(sys.argv[1:])
