"""The seconds that a first solve spends compiling, and a solve of 200 million transitions."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import workloads
from apart import measure

import mdpkit as mk

FIRST_SOLVE = """
import time, workloads, mdpkit as mk
work = workloads.{}()
for _ in range(2):
    start = time.perf_counter()
    mk.solve(mk.MDP.from_sparse(*work, copy=False))
    print(time.perf_counter() - start)
"""


def compiling(family):
    with tempfile.TemporaryDirectory() as empty:
        command, settings = [sys.executable, "-c", FIRST_SOLVE.format(family)], os.environ | {"NUMBA_CACHE_DIR": empty}
        done = subprocess.run(command, env=settings, cwd=Path(__file__).parent, capture_output=True, check=True)
    first, second = map(float, done.stdout.split())
    return first - second


def solve(work):
    return mk.solve(mk.MDP.from_sparse(*work, copy=False), tolerance=1e-6).error_bound


if __name__ == "__main__":
    for family in workloads.FAMILIES:
        print(f"{family.__name__}: {compiling(family.__name__):.1f} s compiling", flush=True)
    work = workloads.random_sparse(2_000_000)
    result = measure(lambda: lambda: solve(work), lambda: solve(workloads.random_sparse()), 1, 600)
    print(f"{work.transitions.nnz:,} transitions: {result.seconds:.1f} s, {result.megabytes:.0f} MB extra")
