"""What ten times the states cost, on models whose values must travel far.

python benchmarks/scaling.py
"""

from functools import partial

from apart import measure
from awkward import roads
from more_workloads import terrain
from workloads import tandem_queue

import mdpkit as mk
from mdpkit import engine

SIZES = 100_000, 1_000_000
REPEATS, LIMIT = 3, 300


def on_a_square(workload, states):
    return mk.MDP.from_sparse(*workload(int(states**0.5)), copy=False)


MODELS = {"roads": roads, "terrain": partial(on_a_square, terrain), "tandem_queue": partial(on_a_square, tandem_queue)}


def seconds(build, states, criterion):
    def job(states):
        mdp = build(states)
        return lambda: mk.solve(mdp, tolerance=1e-6, criterion=criterion).error_bound

    found = measure(lambda: job(states), lambda: job(SIZES[0])(), REPEATS, LIMIT)
    assert found, f"no answer for {states:,} states"
    return found.seconds


def main():
    engine.expect(10**9)
    print(f"| model | criterion | {SIZES[0]:,} states | {SIZES[1]:,} states | growth |\n|---|---|--:|--:|--:|")
    for name, build in MODELS.items():
        for criterion in None, "average":
            small, large = (seconds(build, states, criterion) for states in SIZES)
            print(
                f"| `{name}` | {criterion or 'its own'} | {small:.2f} s | {large:.1f} s | ×{large / small:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
