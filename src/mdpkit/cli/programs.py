"""A model that a Python file defines. Only the command opens one, because to open it is to run it."""

import inspect
import runpy
import sys
import traceback
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.formats.files import naming
from mdpkit.models.mdp import MDP
from mdpkit.models.recipe import Recipe


def is_program(name: str) -> bool:
    return Path(name).suffix.lower() == ".py"


def run_program(name: str, changes: Mapping[str, Any]) -> MDP:
    """The file's only model; or its `model`, which may be a function whose keywords are the model's parameters."""
    with naming(name), redirect_stdout(sys.stderr):  # what it prints must not mix with the results
        Path(name).stat()
        print(f"Running {name} as a Python program.")
        sys.path.insert(0, str(Path(name).resolve().parent))  # as Python does, so that it finds its neighbours
        try:
            return _model_in(runpy.run_path(name), changes)
        except ModelError:
            raise
        except Exception as error:  # the user's program may raise anything
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name]
            raise ModelError(f"{f'Line {lines[-1]}: ' if lines else ''}{type(error).__name__}: {error}") from None


def _model_in(names: Mapping[str, Any], changes: Mapping[str, Any]) -> MDP:
    if inspect.isfunction(build := names.get("model")):
        return Recipe[MDP].of(_giving_a_model(build)).make(changes)
    models = [build] if isinstance(build, MDP) else [each for each in names.values() if isinstance(each, MDP)]
    if len(set(map(id, models))) != 1:
        found = "several models" if models else "no model"
        raise ModelError(f"The file defines {found}. Give the name `model` to one, or to a function that returns it.")
    return models[0].with_parameters(**changes)


def _giving_a_model(build: Any) -> Any:
    def checked(**parameters: Any) -> MDP:
        if missing := [name for name, value in parameters.items() if value is inspect.Parameter.empty]:
            raise ModelError(f"The parameter {missing[0]!r} has no default. Give it one, or use --set {missing[0]}=...")
        if not isinstance(mdp := build(**parameters), MDP):
            raise ModelError(f"The function `model` must return an MDP, not {type(mdp).__name__}.")
        return mdp

    checked.__dict__["__signature__"] = inspect.signature(build)
    return checked
