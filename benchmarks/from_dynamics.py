"""Times `MDP.from_dynamics` and its solve, beside an expert's program or `from_function`. Compiling is left out.

python benchmarks/from_dynamics.py [lost-sales growth growth-proved perishable perishable-17 airline ...]
"""

import resource
import sys
from itertools import product
from time import perf_counter

import other_dynamics
import published_dynamics as published

import mdpkit as mk

OTHERS = ("airline", "call_centre", "epidemic", "reservoir", "maintenance")


def timed(function, repeats):
    """The least time of some runs, and the last result."""
    times = []
    for _ in range(repeats):
        began, result = perf_counter(), function()
        times.append(perf_counter() - began)
    return min(times), result


def solved(rules, **options):
    return mk.solve(mk.MDP.from_dynamics(**rules), tolerance=1e-6, **options)


def through_function(rules):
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

    states = list(product(*rules["states"].values()))
    mdp = mk.MDP.from_function(states, transitions, rules["discount"], minimize=rules.get("minimize", False))
    return mk.solve(mdp.with_start(None), tolerance=1e-6)


def compare(name, ours, theirs, repeats=3):
    theirs_time, expected = timed(theirs, repeats)
    ours_time, solution = timed(ours, max(repeats, 2))  # the first run compiles
    assert abs(solution.start_value - expected) < 3e-6, (solution.start_value, expected)
    print(f"{name:14} {ours_time:7.3f} s against {theirs_time:7.3f} s: {theirs_time / ours_time:6.2f} times as fast")


def main(names):
    for name in names:
        if name == "lost-sales":
            model = published.lost_sales()
            compare(name, lambda model=model: solved(model.rules, criterion="average"), model.by_hand)
        elif name.startswith("growth"):
            model, assume = published.growth(), "monotone" if name == "growth" else None
            repeats = 3 if assume else 2
            compare(name, lambda model=model, assume=assume: solved(model.rules, assume=assume), model.by_hand, repeats)
        elif name.startswith("perishable"):
            solved(published.perishable(8))  # large enough to compile every loop
            began, solution = perf_counter(), solved(published.perishable(int(name.partition("-")[2] or 10)))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            print(f"{name:14} {perf_counter() - began:7.3f} s, {solution.iterations} backups, peak {peak:.2f} GiB")
        else:
            rules = getattr(other_dynamics, name)()
            compare(name, lambda rules=rules: solved(rules), lambda rules=rules: through_function(rules).start_value, 1)


if __name__ == "__main__":
    main(sys.argv[1:] or ["lost-sales", "growth", "growth-proved", "perishable", *OTHERS])
