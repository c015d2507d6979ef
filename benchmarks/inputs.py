"""Times the command's start-up and large files beside their peers, for docs/performance-features.md."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas

import mdpkit as mk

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


def row(job: str, seconds: float, peer: str, theirs: float) -> None:
    print(f"| {job} | {seconds:.2f} s | {peer} | {theirs:.2f} s |", flush=True)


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
    print("| job | mdpkit | beside | its time |\n|---|--:|---|--:|")
    numpy = best(python("import numpy"), 5)
    for command in ("solve", "explain"):
        seconds = best(python(COMMAND, command, "courier"), 5)
        row(f"`mdpkit {command} courier`", seconds, '`python -c "import numpy"`', numpy)
    write_csv(path := folder / "model.csv")
    theirs = best(lambda: pandas.read_csv(path))
    row("loading a CSV file of 5 million rows", best(lambda: mk.load(path), 4), "`pandas.read_csv`", theirs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
