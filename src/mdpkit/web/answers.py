"""The questions that the page may ask, however they travel."""

import json
import logging
from collections.abc import Callable
from importlib import import_module

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.web.messages import in_language, refusal
from mdpkit.web.question import Question, Reply

Answer = Callable[[Question], Reply]


def _on_demand(module: str, function: str) -> Answer:
    """A browser compiles each module that it imports, so the first picture waits only for those that it needs."""
    return lambda question: dict(getattr(import_module(f"mdpkit.web.{module}"), function)(question))


ANSWERS = {
    "open": _on_demand("files.uploads", "upload"),
    "preview": _on_demand("files.uploads", "preview"),
    "scene": _on_demand("scenes", "scene"),
    "paint": _on_demand("painting", "paint"),
    "resize": _on_demand("painting", "resize"),
    "new-grid": _on_demand("painting", "new_grid"),
    "backup": _on_demand("documents", "backup"),
    "solution": _on_demand("documents", "solution"),
    "download": _on_demand("files.downloads", "download"),
    "figure": _on_demand("files.pdf_figure", "figure"),
    "practice-sheet": _on_demand("practice", "sheet"),
    "practice-marks": _on_demand("practice", "marks"),
    "practice-working": _on_demand("practice", "working"),
    "cartpole-step": _on_demand("cartpole", "step"),
    "cartpole-learn": _on_demand("cartpole", "learn"),
}


def outcome(answer: Answer, body: bytes | str) -> str:
    """A line of JSON: the {"reply"} to a question, or an {"error"} in the language that it was asked in."""
    lang = "en"
    try:
        question = Question(body)
        lang = question.lang
        return line(reply=answer(question))
    except (ModelError, ConvergenceError) as error:
        return line(error=in_language(str(error), lang))
    except Exception as error:
        logging.getLogger("mdpkit").exception("The workbench met a fault.")
        return line(error=in_language(str(refusal("internal", kind=type(error).__name__)), lang))


def line(**message: object) -> str:
    return json.dumps(message, allow_nan=False, separators=(",", ":")) + "\n"
