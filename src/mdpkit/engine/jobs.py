"""Runs independent jobs on any executor."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, as_completed
from contextlib import contextmanager, suppress
from threading import Event, get_ident
from typing import Any

from mdpkit import progress
from mdpkit.engine.dispatch import Result
from mdpkit.engine.threads import thread_count
from mdpkit.errors import ModelError


class Threads(Executor):
    """A pool of threads. With a count of 1, or where it can start none, `submit` does the job itself.

    A browser has no threads, and Python's pools take no work once the main thread has ended.
    """

    def __init__(self, count: int) -> None:
        self._pool: Executor | None = None
        if count > 1:
            with suppress(RuntimeError):
                from concurrent.futures import ThreadPoolExecutor

                self._pool = ThreadPoolExecutor(count)

    def submit(self, function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        if self._pool:
            with suppress(RuntimeError):
                return self._pool.submit(function, *args, **kwargs)
        future: Future[Result] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if self._pool:
            self._pool.shutdown(wait, cancel_futures=cancel_futures)


def pools_work() -> bool:
    """Whether a pool can start a thread here. One of processes needs a thread too."""
    with Threads(2) as threads:
        return threads.submit(get_ident).result() != get_ident()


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

    def finishing(pool: Executor, stop: Event | None) -> Iterator[Future[Result]]:
        waiting = []
        for arguments in calls:
            futures.append(future := pool.submit(_until_stopped, stop, function, *arguments))
            if future.done():
                yield future
            else:
                waiting.append(future)
        yield from as_completed(waiting)

    with _workers(executor, in_python) as (pool, stop):
        try:
            for done, future in enumerate(finishing(pool, stop), 1):
                if not keep_going:
                    future.result()
                progress.report(f"{title}: {done:,} of {len(calls):,} runs")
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
    elif in_python and thread_count() > 1 and pools_work():
        from concurrent.futures import ProcessPoolExecutor

        with ProcessPoolExecutor(thread_count()) as processes:
            yield processes, None
    else:
        stop = Event()
        with Threads(thread_count()) as threads:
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
