"""Runs independent jobs on any executor."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from threading import Event
from typing import Any

from mdpkit import progress
from mdpkit.engine.dispatch import Result
from mdpkit.engine.threads import thread_count
from mdpkit.errors import ModelError


def run_jobs(
    function: Callable[..., Result],
    calls: Sequence[tuple[Any, ...]],
    executor: Executor | None,
    title: str,
    *,
    in_python: bool = False,
    keep_going: bool = False,
) -> list[Future[Result]]:
    """Call the function with each tuple of arguments, and give the finished futures in that order.

    The first failure is raised and cancels the rest, unless the jobs are to `keep_going`.
    """
    futures: list[Future[Result]] = []
    with _workers(executor, in_python) as (pool, stop):
        try:
            futures.extend(pool.submit(_until_stopped, stop, function, *arguments) for arguments in calls)
            for done, future in enumerate(as_completed(futures), 1):
                if not keep_going:
                    future.result()
                progress.report(f"{title}: {done:,} of {len(futures):,} runs")
        except BaseException:
            for future in futures:
                future.cancel()
            raise
    return futures


def portable(error: Exception) -> Exception:
    """A copy of an error that can be sent to another process."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:  # a user's exception may hold anything
        return RuntimeError(repr(error))
    return copy


@contextmanager
def _workers(executor: Any, in_python: bool) -> Iterator[tuple[Executor, Event | None]]:
    """The user's executor; or else threads, since compiled loops release the GIL; or processes for Python's loops."""
    if hasattr(executor, "get_executor"):  # a Dask client, whose own futures are of another kind
        yield executor.get_executor(), None
    elif hasattr(executor, "submit"):
        yield executor, None
    elif executor is not None:
        raise ModelError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
    elif in_python and thread_count() > 1:
        from concurrent.futures import ProcessPoolExecutor

        with ProcessPoolExecutor(thread_count()) as processes:
            yield processes, None
    else:
        stop = Event()
        with ThreadPoolExecutor(thread_count()) as threads:
            try:
                yield threads, stop
            finally:
                stop.set()


def _until_stopped(stop: Event | None, function: Callable[..., Result], *arguments: Any) -> Result:
    def check(status: str) -> None:
        if stop and stop.is_set():
            raise CancelledError

    with progress.listening(check):
        return function(*arguments)
