"""Times worked solutions and sensitivity, and prints their tables in docs/performance-features.md."""

import subprocess
import sys
import time

import mdpkit as mk

STARTS = 10


def seconds(job, repeats=2):
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def process(code):
    return seconds(lambda: subprocess.run([sys.executable, "-c", code], check=True, capture_output=True), STARTS)


def maze(side):
    return mk.grid((side, side), 0.8, -0.04, {(0, side - 1): 1, (4, 4): -1, (6, 2): -1}, discount=0.95)


def machine(ages):
    """Running costs rise with wear, and a repair costs 100."""
    wear = [(0, 0.5), (1, 0.3), (2, 0.2)]
    runs = [(age, "run", min(age + more, ages - 1), chance, age / 2) for age in range(ages) for more, chance in wear]
    return mk.MDP.from_transitions(runs + [(age, "repair", 0, 1, 100) for age in range(ages)], minimize=True)


def documents():
    numpy = process("import numpy")
    command = process("from mdpkit.cli import main; main(['explain', 'courier'])")
    print("| job | seconds |\n|---|---:|")
    print(f'| `python -c "import numpy"` | {numpy:.2f} |')
    print(f"| `mdpkit explain courier`, {command / numpy:.1f} times as long | {command:.2f} |")
    large = maze(300)
    jobs = {
        "`bush-taxi` as text, in a running process": lambda: mk.explain("bush-taxi").render(),
        "`courier` as HTML, with its figures": lambda: mk.explain("courier").render("html"),
        "two states of a 300x300 grid": lambda: mk.explain(large, states=[(0, 0), (5, 5)]).render(),
    }
    for name, job in jobs.items():
        print(f"| {name} | {seconds(job):.2f} |", flush=True)


def sensitivities():
    repair = {"action": "repair", "criterion": "average"}
    jobs = [
        ("4x3 world, step reward", mk.example("four-by-three"), {}),
        ("repair cost, average criterion", machine(50), repair),
        ("repair cost, average criterion", machine(10_000), repair),
        ("slippery grid, step reward", maze(100), {}),
        ("slippery grid, discount", maze(30), {"parameter": "discount"}),
    ]
    print("\n| analysis | states | numbers | thresholds | seconds |\n|---|---:|---|---:|---:|")
    for name, mdp, options in jobs:
        result = mk.sensitivity(mdp, **options)
        took = seconds(lambda mdp=mdp, options=options: mk.sensitivity(mdp, **options), 1)
        kind = "fractions" if result.exact else "floats"
        print(f"| {name} | {len(mdp.states):,} | {kind} | {len(result.thresholds)} | {took:.2f} |", flush=True)


if __name__ == "__main__":
    documents()
    sensitivities()
