"""mdpkit beside QuantEcon, Storm and mdpsolver, on the same models at the same tolerance, with every answer checked.

python benchmarks/solvers.py [NAME ...] [--every-setting] [--chart FILE]
"""

import argparse
import sys
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import peers
import workloads
from apart import Measured, measure
from held_out_workloads import HELD_OUT
from more_workloads import MORE_FAMILIES

import mdpkit as mk

TOLERANCE = 1e-6
REPEATS = 3
LIMIT = 60  # seconds for the first peer; each later one is stopped at twice the best so far


def maze_at_discount_1():
    return workloads.slippery_maze(discount=1.0)


def thousand_small_models():
    sizes = np.random.default_rng(0).integers(10, 501, 1000)
    return [workloads.random_sparse(int(size), 4, 5, 0.95, seed) for seed, size in enumerate(sizes)]


CASES = [*workloads.FAMILIES, *MORE_FAMILIES, *HELD_OUT, maze_at_discount_1, thousand_small_models]


class Row(NamedTuple):
    name: str
    transitions: int
    ours: Measured
    peer: str
    theirs: Measured

    @property
    def ratio(self):
        return self.theirs.seconds / self.ours.seconds


def ours(work, setting, tolerance):
    return lambda: mk.solve(mk.MDP.from_sparse(*work, copy=False), setting, tolerance).values


def run_side(side, setting, works, limit):
    def prepare():
        solves = [side(work, setting, TOLERANCE) for work in works]
        return lambda: [solve() for solve in solves]

    # Only mdpkit's compiling depends on the model; a peer's is done on a tiny one.
    tiny = workloads.slippery_maze(5, discount=works[0].discount)
    warm_up = (lambda: prepare()()) if side is ours else (lambda: side(tiny, setting, TOLERANCE)())
    return measure(prepare, warm_up, 1 if side is peers.mdpsolver else REPEATS, limit)


def proven_error(work, values):
    """A bound on the error of any solver's values, from one backup in SciPy and NumPy's long floats."""
    matrix, rewards, offsets, discount = work
    values = values.astype(np.longdouble)
    matrix = matrix.astype(np.longdouble)
    q = rewards + discount * (matrix @ values) / (matrix @ np.ones_like(values))
    change = abs(np.maximum.reduceat(q, offsets[:-1]) - values).max()
    return float(change / (1 - discount) if discount < 1 else change * abs(values).max())  # a step costs 1


def compare(case, every_setting):
    works = built if isinstance(built := case(), list) else [built]
    mine = run_side(ours, "auto", works, LIMIT)
    error = max(map(proven_error, works, mine.result))
    assert error <= TOLERANCE, f"mdpkit's answer to {case.__name__} is only proved to {error:.1e}"

    def right(measured):
        pairs = zip(measured.result, mine.result, strict=True)
        return max(abs(theirs - checked).max() for theirs, checked in pairs) <= TOLERANCE + error

    results = {}
    for side, setting in dict.fromkeys(peers.FASTEST[case.__name__] + peers.EVERY_SETTING * every_setting):
        limit = min([LIMIT, *(2 * measured.seconds + 0.1 for measured in results.values())])
        measured, name = run_side(side, setting, works, limit), f"{side.__name__} {setting}"
        verdict = "too slow" if not measured else f"{measured.seconds:.3f} s" if right(measured) else "wrong"
        print(f"{case.__name__}: {name}: {verdict}", file=sys.stderr)
        if measured and right(measured):
            results[name] = measured
    best = min(results, key=lambda name: results[name].seconds)
    return Row(case.__name__, sum(work.transitions.nnz for work in works), mine, best, results[best])


def print_table(rows):
    print("| model | transitions | mdpkit | best peer | its time | ratio | extra memory: mdpkit | the peer |")
    print("|---|--:|--:|---|--:|--:|--:|--:|")
    for row in rows:
        times = f"{row.ours.seconds:.3f} s | {row.peer} | {row.theirs.seconds:.2f} s | **{row.ratio:.1f}**"
        memory = f"{row.ours.megabytes:.0f} MB | {row.theirs.megabytes:.0f} MB"
        print(f"| `{row.name}` | {row.transitions / 1e6:.1f} M | {times} | {memory} |")
    for title, group in ("first seven", workloads.FAMILIES), ("next twelve", MORE_FAMILIES), ("last seven", HELD_OUT):
        if ratios := [row.ratio for row in rows if row.name in [case.__name__ for case in group]]:
            print(f"Geometric mean of the {title}: {geometric_mean(ratios):.1f}")


def draw_chart(rows, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.3 * len(rows) + 1.2), layout="constrained")
    ax, places = figure.subplots(), -np.arange(len(rows))
    mine, theirs = [row.ours.seconds for row in rows], [row.theirs.seconds for row in rows]
    ax.hlines(places, mine, theirs, color="0.8", zorder=1)
    ax.scatter(mine, places, color="#0072B2", label="mdpkit, untuned")
    ax.scatter(theirs, places, color="#D55E00", marker="s", label="the best peer at its best setting")
    for row, slower, place in zip(rows, np.maximum(mine, theirs), places, strict=True):
        ax.annotate(f"{row.ratio:.1f}×", (slower, place), (8, 0), textcoords="offset points", va="center")
    ax.set_yticks(places, [row.name.replace("_", " ") for row in rows])
    ax.set(xscale="log", xlabel="seconds to solve to 1e-6", xmargin=0.12)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the models to run; by default all")
    parser.add_argument("--every-setting", action="store_true", help="try all the peers' settings, not only the best")
    parser.add_argument("--chart", help="a file for a chart of the times")
    options = parser.parse_args()
    cases = [case for case in CASES if case.__name__ in options.names or not options.names]
    rows = [compare(case, options.every_setting) for case in cases]
    print_table(rows)
    if options.chart:
        draw_chart(rows, options.chart)


if __name__ == "__main__":
    main()
