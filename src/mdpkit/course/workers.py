"""Does one job for each student, on all cores."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from mdpkit import engine, progress
from mdpkit.engine.jobs import pools_work

Result = TypeVar("Result")

JOBS_EACH = 12  # fewer are not worth a process of their own

_job: Callable[[int], Any]  # in a worker


def for_each(job: Callable[[int], Result], count: int, doing: str) -> list[Result]:
    """The results of `job(0)`, `job(1)`, ... They must be plain data, since they may come from other processes."""
    results = []
    for result in _results(job, count):
        results.append(result)
        progress.report(f"{doing} {len(results):,} of {count:,}")
    return results


def _results(job: Callable[[int], Result], count: int) -> Iterator[Result]:
    # A forked process starts at once and has the job's data. Only on Linux is forking safe.
    workers = min(engine.thread_count(), count // JOBS_EACH) if sys.platform == "linux" else 1
    if workers < 2 or multiprocessing.current_process().daemon or not pools_work():
        yield from map(job, range(count))
        return
    from concurrent.futures import ProcessPoolExecutor  # a browser has none

    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _take, (job,))
    try:
        yield from pool.map(_do, range(count), chunksize=4)
    finally:
        pool.shutdown(cancel_futures=True)


def _take(job: Callable[[int], Any]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process answers Ctrl-C


def _do(index: int) -> Any:
    with progress.listening(lambda status: None):
        return _job(index)
