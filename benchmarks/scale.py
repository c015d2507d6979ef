"""Prints the tables on MPI in docs/performance-features.md: `python benchmarks/scale.py [STATES]`.

Needs `mpiexec`, two idle cores, about 3 GB of memory and 1 GB in the temporary folder.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import mdpkit as mk

REPEATS = 3  # the best time counts, so that neither loading nor compiling the kernels does


def best_of(job):
    seconds = []
    for _ in range(REPEATS):
        began = perf_counter()
        job()
        seconds.append(perf_counter() - began)
    return min(seconds)


def as_rank(paths):
    """Times all of `distributed.solve`: reading, checking, finding the ghosts and solving."""
    from mpi4py import MPI

    from mdpkit import distributed

    seconds = [best_of(lambda path=path: distributed.solve(path)) for path in paths]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    peaks = MPI.COMM_WORLD.gather(peak)
    if peaks:
        print(json.dumps([seconds, max(peaks)]))


def launch(ranks, *arguments):
    command = ["mpiexec", "-n", str(ranks), sys.executable, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=600).stdout


def measure(ranks, paths):
    return json.loads(launch(ranks, __file__, "--rank", *paths))


def saved(workload, path):
    mk.save(mk.MDP.from_sparse(*workload, copy=False), path)
    return path


def scaling(folder, states):
    from workloads import random_sparse

    path = saved(random_sparse(states), folder / "large.npz")
    command = "-c", "import sys, mdpkit.cli; sys.exit(mdpkit.cli.main())", "solve", path, "--mpi"
    figures = []
    for ranks in (1, 2):
        (seconds,), peak = measure(ranks, [path])
        figures.append((seconds, best_of(lambda ranks=ranks: launch(ranks, *command)), peak / 1e6))
    path.unlink()
    print(f"| `random_sparse`, {states:,} states | 1 rank | 2 ranks | |\n|---|--:|--:|---|")
    for name, one, two in zip(("`distributed.solve`", "the whole command"), *figures, strict=False):
        print(f"| {name} | {one:.2f} s | {two:.2f} s | {one / two:.2f} times as fast |")
    one, two = (each[-1] for each in figures)
    print(f"| peak memory of a rank | {one:,.0f} MB | {two:,.0f} MB | {two / one:.0%} |\n")


def families(folder):
    from workloads import FAMILIES

    paths = [saved(family(), folder / f"{family.__name__}.npz") for family in FAMILIES]
    ordinary = [best_of(lambda path=path: mk.solve(mk.load(path), threads=1)) for path in paths]
    print("| family | `mk.load` and `mk.solve` | 1 rank | 2 ranks |\n|---|--:|--:|--:|")
    for path, *seconds in zip(paths, ordinary, measure(1, paths)[0], measure(2, paths)[0], strict=True):
        print(f"| `{path.stem}` |", *(f"{each:.2f} s |" for each in seconds))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--rank"]:
        as_rank(sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            scaling(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 600_000)
            families(Path(scratch))
