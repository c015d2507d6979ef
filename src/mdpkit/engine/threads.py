"""Splits a compiled kernel's range over threads."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from itertools import pairwise, zip_longest
from pathlib import Path
from threading import Thread, get_ident
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpkit import progress
from mdpkit.engine.dispatch import Result, compiled_if_worthwhile, run
from mdpkit.errors import check_count
from mdpkit.kernels.crew import SPACING, Crew
from mdpkit.kernels.table import Array

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

WORK_PER_THREAD = 150_000  # less than this takes no longer than waking a thread
PIECE = 20_000  # the least work that a thread takes from a round at once
PIECES = 8  # the most for each thread
LONGEST_PIECE = 50_000_000  # of work, so that Ctrl-C is soon heard
CGROUP = Path("/sys/fs/cgroup")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The number asked for, or `NUMBA_NUM_THREADS`, or else the cores available."""
    if chosen := _threads.get():
        return chosen
    if (setting := os.environ.get("NUMBA_NUM_THREADS", "")).isdecimal():
        return max(1, int(setting))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_quota(CGROUP) or cores)


@cache
def cpu_quota(cgroup: Path) -> int | None:
    """The cores' worth of time that a container is allowed, under either version of Linux's control groups."""
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):  # no such file, or the word "max"
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Use this many threads inside the block; `None` changes nothing."""
    token = _threads.set(_threads.get() if threads is None else check_count("threads", threads, least=1))
    try:
        yield
    finally:
        _threads.reset(token)


def run_split(kernel: Callable[..., Result], items: int | Array, *args: Any, work: int) -> list[Result]:
    """Call `kernel(first, last, *args)` on parts of a range, and list the results in order.

    `items` is the length of the range, or the boundaries of its items' runs, which then balance the parts.
    """
    count = items if isinstance(items, int) else len(items) - 1
    parts = _threads_for(count, work)
    native = compiled_if_worthwhile(kernel, args, work) if parts > 1 else None
    if not native:
        return [run(kernel, 0, count, *args, work=0 if parts > 1 else work)]
    return _together(native, [(first, last, *args) for first, last in pairwise(_cuts(items, parts))])


def run_rounds(kernel: Callable[..., Result], items: Array, rounds: int, *args: Any, work: int) -> list[Result]:
    """Call `kernel(thread, crew, *args)` on threads that share some rounds over a range, each of this much work."""
    count = len(items) - 1
    threads = _threads_for(min(count, work // PIECE), rounds * work)
    native = compiled_if_worthwhile(kernel, args, rounds * work) if threads > 1 else None
    if not native:
        alone = Crew(np.array([0, count]), np.zeros(SPACING + 1, np.int64), 1, rounds, 1)
        return [run(kernel, 0, alone, *args, work=0 if threads > 1 else rounds * work)]
    pieces = threads * min(PIECES, work // PIECE // threads)
    counters = np.zeros(SPACING * threads + 1, np.int64)
    crew = Crew(np.array(_cuts(items, pieces)), counters, threads, rounds, 2 * work // pieces)
    return _together(native, [(thread, crew, *args) for thread in range(threads)])


def run_pieces(function: Callable[[int, int], Result], count: int, work: int) -> list[Result]:
    """Call `function(first, last)`, which releases the GIL, on pieces of a range whose cost may be uneven or long."""
    threads = _threads_for(count, work)
    number = max(threads, min(threads * PIECES, work // WORK_PER_THREAD), work // LONGEST_PIECE)
    pieces = list(enumerate(pairwise(_cuts(count, max(1, min(count, number))))))
    waiting, caller = iter(pieces), get_ident()
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def take_pieces() -> None:
        for index, span in waiting:
            try:
                results[index] = function(*span)
                if work > PIECES * LONGEST_PIECE and get_ident() == caller:
                    progress.report(f"Sweeping: {span[1] / count:.0%} of {count:,} states")
            except BaseException as error:
                errors[index] = error
            if errors:
                return

    run_each([take_pieces] * threads)
    if errors:
        raise errors[min(errors)]
    return [results[index] for index, _ in pieces]


def run_each(functions: Sequence[Callable[[], Any]]) -> list[Any]:
    """Call each on a thread of its own."""
    return _together(lambda function: function(), [(function,) for function in functions])


def _threads_for(count: int, work: int) -> int:
    return max(1, min(thread_count(), count, work // WORK_PER_THREAD)) if work >= 2 * WORK_PER_THREAD else 1


def _together(native: Callable[..., Result], calls: list[tuple[Any, ...]]) -> list[Result]:
    mine, *others = calls
    pending = []
    with suppress(RuntimeError):  # the pool takes no work once the main thread has ended
        for call in others:
            pending.append(_pool(thread_count() - 1).submit(native, *call))
    results = [native(*mine)]
    # On a busy machine a thread may be slow to wake, so take back the calls that none has begun.
    for call, job in zip_longest(others, pending):
        results.append(native(*call) if job is None or job.cancel() else job.result())
    return results


def interruptibly(function: Callable[[], Result]) -> Result:
    """Call a library that ignores Ctrl-C on another thread, so that this one can still be interrupted."""
    from concurrent.futures import Future

    outcome: Future[Result] = Future()

    def call() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)

    try:
        Thread(target=call, daemon=True).start()
    except RuntimeError:  # no thread can start
        return function()
    return outcome.result()


def _cuts(items: int | Array, parts: int) -> list[int]:
    if isinstance(items, int):
        return [items * part // parts for part in range(parts + 1)]
    shares = np.array([int(items[-1]) * part // parts for part in range(1, parts)], items.dtype)
    return [0, *np.searchsorted(items, shares).tolist(), len(items) - 1]


@cache
def _pool(workers: int) -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(workers, thread_name_prefix="mdpkit")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool but not its threads
