"""Runs one measurement in a process of its own, so that it can be stopped and its memory counted. Needs Linux."""

import ctypes
import multiprocessing
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

LOADING = 600  # seconds allowed for what is not timed


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # at the peak, beyond what the process held once `warm_up` had run
    result: Any


def measure(prepare: Callable[[], Callable], warm_up: Callable, repeats: int, limit: float) -> Measured | None:
    """The best time of the function that `prepare` gives, or nothing if it fails or outlasts `limit` seconds."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(sender, prepare, warm_up, repeats))
    worker.start()
    sender.close()
    best = None
    try:
        if receiver.poll(LOADING) and receiver.recv():
            while receiver.poll(limit):
                latest = receiver.recv()
                best = latest if best is None else best._replace(seconds=min(best.seconds, latest.seconds))
    except EOFError:
        pass
    worker.kill()
    worker.join()
    return best


def _work(sender, prepare, warm_up, repeats):
    warm_up()
    ctypes.CDLL(None).malloc_trim(0)  # or memory freed by the warm-up would be used again unseen
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    held, job = _megabytes("VmRSS"), prepare()
    sender.send(True)
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds = time.perf_counter() - start
        sender.send(Measured(seconds, _megabytes("VmHWM") - held, result))
        if seconds > 2:
            break


def _megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
