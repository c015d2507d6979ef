"""Times a job on a small input, a large one and one ten times as large, as a row of a Markdown table. Needs Unix."""

import signal
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import mdpkit as mk

HEADER = "| feature | sizes | small | large | ten times | growth |\n|---|---|--:|--:|--:|--:|"
LIMIT = 60  # seconds for one run, with room to compile
ENOUGH = 0.2  # seconds: a quicker job gets a third run


class Row(NamedTuple):
    feature: str
    large: int
    job: Callable[[Any], object]
    given: Callable[[int], Any] = int  # makes the job's input of some size, untimed
    small: int = 25


class OutOfTime(BaseException):
    """Stops a job as Ctrl-C would."""


def stop(*_: object) -> None:
    raise OutOfTime


def once(row: Row, size: int) -> float:
    given = row.given(size)
    signal.signal(signal.SIGALRM, stop)
    try:
        signal.alarm(LIMIT)
        began = time.perf_counter()
        row.job(given)
        return time.perf_counter() - began
    except OutOfTime:
        return np.inf
    finally:
        signal.alarm(0)


def best(row: Row, size: int) -> float:
    """Of at least two runs, since the first may compile."""
    try:
        times = [once(row, size), once(row, size)]
    except mk.ConvergenceError:
        return np.nan
    if sum(times) < ENOUGH:
        times.append(once(row, size))
    return min(times)


def shown(seconds: float) -> str:
    if np.isnan(seconds):
        return "refused"
    if seconds < 1:
        return f"{1000 * seconds:.{1 if seconds < 0.01 else 0}f} ms"
    return f"{seconds:.1f} s" if seconds < np.inf else f"over {LIMIT} s"


def report(row: Row) -> None:
    sizes = row.small, row.large, 10 * row.large
    times = [best(row, size) for size in sizes]
    growth = f"×{times[2] / times[1]:.1f}" if np.isfinite(times).all() else ""
    cells = row.feature, " / ".join(f"{size:,}" for size in sizes), *map(shown, times), growth
    print(f"| {' | '.join(cells)} |", flush=True)
