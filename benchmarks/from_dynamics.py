"""Times `MDP.from_dynamics` and its solve, beside an expert's program, mdpax or `from_function`.

python benchmarks/from_dynamics.py [--mdpax PYTHON] [lost-sales growth perishable-27 airline ...]

Each case has a process of its own, so that its compiling and its peak of memory are its own.
"""

import argparse
import logging
import resource
import subprocess
import sys
from collections import deque
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from time import perf_counter

import everyday_dynamics as everyday
import other_dynamics as other
import published_dynamics as published

import mdpkit as mk

OTHERS = (other.reservoir, other.airline, other.maintenance, other.epidemic, other.call_centre)
USERS = {model.__name__: model for model in (*OTHERS, everyday.hospital, everyday.fishery, everyday.bike_share)}
CASES = ("lost-sales", "growth", "growth-proved", "perishable", "perishable-17", *USERS)
COLUMNS = ("model", "states", "`from_dynamics`", "compiling", "peak", "beside", "its time", "ratio")


def timed(function, repeats=1):
    """The least time of some runs, and the last result."""
    times = []
    for _ in range(repeats):
        began, result = perf_counter(), function()
        times.append(perf_counter() - began)
    return min(times), result


def solved(rules, **options):
    return mk.solve(mk.MDP.from_dynamics(**rules), tolerance=1e-6, **options)


def ours(rules, repeats, smaller=None, **options):
    """The time, the solution, and the first cells of a row. A first run compiles, on a smaller model if given."""
    first = timed(lambda: solved(smaller or rules, **options))[0]
    seconds, solution = timed(lambda: solved(rules, **options), repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    compiling = "" if smaller else f"{first - seconds:.1f} s"
    return seconds, solution, [f"{len(solution.mdp.states):,}", f"{seconds:.3g} s", compiling, f"{peak:.2f} GiB"]


def beside(peer, theirs, seconds):
    return [peer, f"{theirs:.3g} s", f"{theirs / seconds:.3g}"]


def beside_expert(model, repeats, **options):
    seconds, solution, cells = ours(model.rules, repeats, **options)
    theirs, expected = timed(model.by_hand, 2)
    assert abs(solution.start_value - expected) < 3e-6, (solution.start_value, expected)
    return cells + beside("hand-written", theirs, seconds)


def beside_mdpax(python):
    seconds, _, cells = ours(published.perishable(), 1)
    if not python:
        return [*cells, "", "", ""]
    theirs = float(subprocess.check_output([python, Path(__file__).with_name("mdpax_sweeps.py")]))
    return cells + beside("four sweeps of mdpax", theirs, seconds)


def beside_from_function(rules):
    seconds, solution, cells = ours(rules, 3)
    states, transitions = list(product(*rules["states"].values())), as_one_function(rules)
    building, mdp = timed(
        lambda: mk.MDP.from_function(states, transitions, rules["discount"], minimize=rules.get("minimize", False))
    )
    solving, expected = timed(lambda: mk.solve(mdp.with_start(None), tolerance=1e-6), 2)
    assert abs(solution.start_value - expected.start_value) < 3e-6, (solution.start_value, expected.start_value)
    some = states[::7]
    inside = timed(lambda: [deque(transitions(state), 0) for state in some])[0] * len(states) / len(some)
    return cells + beside(f"`from_function` ({1 - inside / building:.0%})", building + solving, seconds)


def as_one_function(rules):
    """The same rules, as a user would give them to `from_function`."""
    actions, step, decide, chance = map(rules.get, ("actions", "step", "decide", "chance"))

    def transitions(state):
        for action in actions(state) if callable(actions) else actions:
            if step:
                for outcome in step(state, action):
                    yield action, *outcome
            elif decision := decide(state, action):
                for following, probability, reward in chance(decision[0]):
                    yield action, following, probability, decision[1] + reward

    return transitions


def row(case, mdpax):
    match case.split("-"):
        case ["lost", "sales"]:
            return beside_expert(published.lost_sales(), 2, criterion="average")
        case ["growth"]:
            return beside_expert(published.growth(), 3, assume="monotone")
        case ["growth", "proved"]:
            return beside_expert(published.growth(), 1, smaller=published.growth(2000).rules)
        case ["perishable"]:
            return beside_mdpax(mdpax)
        case ["perishable", largest_order]:
            return [*ours(published.perishable(int(largest_order)), 1, published.perishable(8))[2], "", "", ""]
    return beside_from_function(USERS[case]())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--mdpax", default=sys.executable if find_spec("mdpax") else "", help="a Python that has mdpax")
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # notes of progress would break up the table
    if len(options.cases) == 1:
        print("|", " | ".join([options.cases[0], *row(options.cases[0], options.mdpax)]), "|")
        return
    print("|", " | ".join(COLUMNS), "|\n|---|--:|--:|--:|--:|---|--:|--:|", flush=True)
    for case in options.cases:
        subprocess.run([sys.executable, __file__, case, "--mdpax", options.mdpax], check=True)


if __name__ == "__main__":
    main()
