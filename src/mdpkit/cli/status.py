"""Shows a long job's progress on one line of the terminal, and lets Ctrl-C stop it."""

import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from threading import current_thread, main_thread
from time import monotonic
from typing import Any, TextIO, cast

from mdpkit import progress

PAUSE = 0.1  # seconds between two drawings of reports of one kind
ERASE = "\r\x1b[K"


@contextmanager
def status_line() -> Iterator[None]:
    """Show the reports made inside the block, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    line = _Line(sys.stderr)
    out, err = (cast(TextIO, _Erasing(stream, line)) for stream in (sys.stdout, sys.stderr))
    try:
        with progress.listening(line.show), redirect_stdout(out), redirect_stderr(err):
            yield
    finally:
        line.erase()


@contextmanager
def interruptible(method: str) -> Iterator[None]:
    """Python cannot handle Ctrl-C while the linear-programming solver runs, so let it end the process at once."""
    if method != "linear-programming" or current_thread() is not main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


class _Line:
    def __init__(self, terminal: TextIO) -> None:
        self.terminal = terminal
        self.shown = ""
        self.drawn = monotonic()

    def show(self, status: str) -> None:
        # A new kind of report is always drawn, because the next report may be a long time coming.
        if monotonic() - self.drawn >= PAUSE or status.split()[:1] != self.shown.split()[:1]:
            self._draw(status)

    def erase(self) -> None:
        if self.shown:
            self._draw("")

    def _draw(self, status: str) -> None:
        if self.shown:  # a notebook does not know ERASE, so cover the last report with spaces
            self.terminal.write("\r" + " " * len(self.shown))
        self.shown, self.drawn = status[: shutil.get_terminal_size().columns - 1], monotonic()
        self.terminal.write(ERASE + self.shown)
        self.terminal.flush()


class _Erasing:
    """A stream that takes the status line away before anything else is printed."""

    def __init__(self, stream: TextIO, line: _Line) -> None:
        self.stream, self.line = stream, line

    def write(self, text: str) -> int:
        self.line.erase()
        return self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)
