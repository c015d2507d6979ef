"""Times building, reading and printing models, and the command's start-up, for docs/performance-features.md."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas

import mdpkit as mk
from mdpkit.cli.output import print_solution

COMMAND = "import sys; from mdpkit.cli import main; sys.exit(main())"


def best(job: Callable[[], object], runs: int = 2) -> float:
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def python(*arguments: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, "-c", *arguments], check=True, stdout=subprocess.DEVNULL)


def row(job: str, seconds: float, peer: str = "", theirs: float = 0) -> None:
    beside = f"{seconds / theirs:.2f} times `{peer}` ({theirs:.2f} s)" if peer else ""
    print(f"| {job} | {seconds:.2f} s | {beside} |", flush=True)


def write_csv(path: Path, states: int = 250_000, actions: int = 4, outcomes: int = 5) -> None:
    """Text labels, random successors, and numbers with all their digits."""
    import pyarrow
    from pyarrow import csv

    rng, rows = np.random.default_rng(0), states * actions * outcomes
    names = pyarrow.array([f"s{state}" for state in range(states)])
    moves = pyarrow.array([f"a{action}" for action in range(actions)])
    columns = {
        "state": names.take(np.arange(rows) // (actions * outcomes)),
        "action": moves.take(np.arange(rows) // outcomes % actions),
        "next_state": names.take(rng.integers(states, size=rows)),
        "probability": rng.dirichlet(np.ones(outcomes), rows // outcomes).ravel(),
        "reward": rng.normal(size=rows),
    }
    csv.write_csv(pyarrow.table(columns), path, csv.WriteOptions(quoting_style="none"))


def main(folder: Path) -> None:
    print("| job | time | beside |\n|---|---|---|")
    numpy = best(python("import numpy"), 10)
    row("`mdpkit solve courier`", best(python(COMMAND, "solve", "courier"), 10), 'python -c "import numpy"', numpy)
    hunt = ["treasure", "1000", "--treasure", "999,999", "--start", "0,0"]
    row("`mdpkit treasure 1000`, far corners", best(python(COMMAND, *hunt)))

    def maze() -> mk.MDP:
        return mk.grid(("." + " ." * 999 + "\n") * 1000, 0.8, -0.04, {(999, 999): 1, (500, 500): -1}, 0.9)

    row("a slippery grid of a million cells, from its map", best(maze, 3))
    solution = mk.solve(maze(), horizon=3)
    for kind in ("json", "csv"):
        row(f"its solution as {kind.upper()}", best(lambda kind=kind: print_solution(solution, kind, folder / "out")))

    write_csv(path := folder / "model.csv")
    theirs = best(lambda: pandas.read_csv(path))
    row("loading a CSV of 5 million rows", best(lambda: mk.load(path)), "pandas.read_csv", theirs)
    mdp = mk.load(path)
    row("saving that model as CSV", best(lambda: mk.save(mdp, path), 1))
    row("saving it as .npz", best(lambda: mk.save(mdp, folder / "model.npz")))
    row("loading that .npz", best(lambda: mk.load(folder / "model.npz")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
