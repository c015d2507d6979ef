"""Runs each question on a thread of its own, for as long as the page is waiting for the reply."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import Future
from threading import BoundedSemaphore, Thread

from mdpkit import progress
from mdpkit.web.answers import Answer, line, outcome
from mdpkit.web.reports import HEARTBEAT, Share

MOST_JOBS = 16  # at once; more wait their turn

_places = BoundedSemaphore(MOST_JOBS)


class Job:
    def __init__(self, answer: Answer, body: bytes) -> None:
        self._answer, self._body = answer, body
        self._share: float | None = None
        self._cancelled = False

    async def lines(self) -> AsyncIterator[str]:
        """Lines of JSON: any number of {"share"}, then a {"reply"} or an {"error"}. Closing this cancels the job."""
        result: Future[str] = Future()
        waiting = asyncio.wrap_future(result)
        Thread(target=lambda: result.set_result(self._run()), name="workbench job", daemon=True).start()
        try:
            while not (await asyncio.wait([waiting], timeout=HEARTBEAT))[0]:
                yield line(share=self._share)
            yield waiting.result()
        finally:
            self._cancelled = True

    def _run(self) -> str:
        while not _places.acquire(timeout=HEARTBEAT):
            if self._cancelled:
                return ""
        try:
            with progress.listening(self._hear):
                return outcome(self._answer, self._body)
        except asyncio.CancelledError:
            return ""
        finally:
            _places.release()

    def _hear(self, status: str) -> None:
        if self._cancelled:
            raise asyncio.CancelledError
        if isinstance(status, Share):
            self._share = float(status)
