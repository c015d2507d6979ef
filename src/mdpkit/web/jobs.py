"""Runs each question on a thread of its own, for as long as the page is waiting for the reply."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import Future
from threading import BoundedSemaphore, Thread
from typing import TypeVar

from mdpkit import progress
from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.web.question import Reply

Item = TypeVar("Item")

HEARTBEAT = 0.2  # seconds between two reports to the page
MOST_JOBS = 16  # at once; more wait their turn

_places = BoundedSemaphore(MOST_JOBS)


class CancelledError(Exception):
    """The page has stopped waiting."""


class Share(str):
    """A report of how much of a job is done. The page shows it, whatever its language."""


def counted(items: Iterable[Item], total: int) -> Iterator[Item]:
    """The items, with a report after each: there a cancelled job stops."""
    for count, item in enumerate(items, 1):
        yield item
        progress.report(Share(f"{count / total:.3f}"))


class Job:
    def __init__(self, work: Callable[[], Reply]) -> None:
        self._work = work
        self._share: float | None = None
        self._cancelled = False

    async def lines(self) -> AsyncIterator[str]:
        """Lines of JSON: any number of {"share"}, then a {"reply"} or an {"error"}. Closing this cancels the job."""
        outcome: Future[str] = Future()
        waiting = asyncio.wrap_future(outcome)
        Thread(target=lambda: outcome.set_result(self._outcome()), name="workbench job", daemon=True).start()
        try:
            while not (await asyncio.wait([waiting], timeout=HEARTBEAT))[0]:
                yield _line(share=self._share)
            yield waiting.result()
        finally:
            self._cancelled = True

    def _outcome(self) -> str:
        while not _places.acquire(timeout=HEARTBEAT):
            if self._cancelled:
                return ""
        try:
            with progress.listening(self._hear):
                return _line(reply=self._work())
        except (ModelError, ConvergenceError, CancelledError) as error:
            return _line(error=str(error))
        except Exception as error:
            logging.getLogger("mdpkit").exception("The workbench met a fault.")
            return _line(error=f"mdpkit met a fault of its own ({type(error).__name__}). Its terminal has the details.")
        finally:
            _places.release()

    def _hear(self, status: str) -> None:
        if self._cancelled:
            raise CancelledError
        if isinstance(status, Share):
            self._share = float(status)


def _line(**message: object) -> str:
    return json.dumps(message, allow_nan=False, separators=(",", ":")) + "\n"
