"""The questions that the page may ask, however they travel."""

import json
import logging
from collections.abc import Callable

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.web import cartpole, documents, downloads, painting, pdf_figure, scenes, uploads
from mdpkit.web.messages import in_language, refusal
from mdpkit.web.question import Question, Reply

Answer = Callable[[Question], Reply]

ANSWERS: dict[str, Answer] = {
    "open": uploads.upload,
    "preview": uploads.preview,
    "scene": scenes.scene,
    "paint": painting.paint,
    "resize": painting.resize,
    "new-grid": painting.new_grid,
    "backup": documents.backup,
    "solution": documents.solution,
    "download": downloads.download,
    "figure": pdf_figure.figure,
    "cartpole-step": cartpole.step,
    "cartpole-learn": cartpole.learn,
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
