"""Times figures of large and small models, from a finished solution to the bytes of the file."""

import time
from dataclasses import replace

import numpy as np

import mdpkit as mk
from mdpkit.render.figures import picture

REPEATS = 3


def maze(side, success):
    marks = np.where(np.random.default_rng(0).random((side, side)) < 0.1, "#", ".")
    marks[:2, :2] = marks[-2:, -2:] = "."
    goal = side - 1, side - 1
    return mk.solve(mk.grid(marks, success, -1, {goal: 0}, discount=0.99, start=(0, 0)))


def seconds(solution, format, kind):
    """The best of a few runs. Each has a fresh solution, which has not yet worked out its ties."""
    times = []
    for _ in range(REPEATS):
        fresh, began = replace(solution), time.perf_counter()
        size = len(picture(fresh, format, kind))
        times.append(time.perf_counter() - began)
    return min(times), size


def main():
    small, large = mk.solve(mk.example("four-by-three")), maze(1000, success=0.8)
    treasure = mk.example("treasure", n=1000).with_start((0, 0))
    jobs = [
        ("4x3 grid, PNG", small, "png", None),
        ("4x3 grid, GIF of the sweeps", small, "gif", "sweeps"),
        ("1000x1000 slippery maze, PNG", large, "png", None),
        ("1000x1000 slippery maze, PDF", large, "pdf", None),
        ("1000x1000 treasure hunt with its path, PNG", mk.solve(treasure), "png", None),
    ]
    print("| figure | seconds | kB |\n|---|---:|---:|")
    for name, *job in jobs:
        took, size = seconds(*job)
        print(f"| {name} | {took:.2f} | {size / 1000:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
