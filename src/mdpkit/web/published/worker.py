"""Answers the page's questions inside the browser. `page/asking/worker.js` calls it."""

import json
import sys
from base64 import b64decode
from collections.abc import Callable
from functools import cache
from pathlib import Path
from time import monotonic
from types import ModuleType

from mdpkit import progress
from mdpkit.web.answers import ANSWERS, Answer, line, outcome
from mdpkit.web.opening import welcome
from mdpkit.web.reports import HEARTBEAT, Share
from mdpkit.web.sources import Source, published

SITE = Path(__file__).with_name("site.json")  # which `mdpkit publish` adds to its copy of the package


def answer(name: str, body: str, post: Callable[[str], None]) -> None:
    """Post lines of JSON: any number of {"share"}, then a {"reply"} or an {"error"}."""
    reported = monotonic()

    def hear(status: str) -> None:
        nonlocal reported
        if isinstance(status, Share) and monotonic() > reported + HEARTBEAT:
            reported = monotonic()
            post(line(share=float(status)))

    with progress.listening(hear):
        post(outcome(_answers()[name], body))


@cache
def _answers() -> dict[str, Answer]:
    # Gymnasium imports this for environments in other processes. A browser has none, and Pyodide cannot import it.
    sys.modules["multiprocessing.synchronize"] = ModuleType("multiprocessing.synchronize")
    site = json.loads(SITE.read_text("utf-8"))
    for name, file in site["files"].items():
        published[name] = Source(file["name"], b64decode(file["content"]) or None, file["withheld"])
    return ANSWERS | {"welcome": lambda _: welcome({"model": site["first"]}, site["models"])}
