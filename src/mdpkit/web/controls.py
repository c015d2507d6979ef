"""A model's parameters as the page's sliders and switches, and the model that their positions give."""

import inspect
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.formats.files import naming
from mdpkit.formats.formulas import number
from mdpkit.formats.numerals import format_number, shortened
from mdpkit.models.builders.packing import compact
from mdpkit.models.grids.grid import SLIPS, build_grid
from mdpkit.models.mdp import MDP
from mdpkit.rational import fraction
from mdpkit.web.limits import MOST_COUNT, check_size
from mdpkit.web.question import Question, Reply
from mdpkit.web.sources import Source, checked_model, find_source

FAILURE = "failure"  # a grid's chance to slip, which is 1 - success
LONGEST_SETTING = 200  # characters
GRID_CHOICES = {"slip": list(SLIPS), "reward_on": ["entry", "occupancy"]}


@dataclass(frozen=True)
class Variant:
    """A source with some parameters changed: the key to every cache."""

    text: str
    settings: tuple[tuple[str, str], ...] = ()  # as they were typed

    @classmethod
    def of(cls, question: Question) -> "Variant":
        settings: dict[str, Any] = question.get("set", {})
        for name, value in settings.items():
            if not isinstance(value, str) or len(value) > LONGEST_SETTING:
                raise ModelError(f"{shortened(name)} cannot be set to {shortened(value)}.")
        return cls(question.get("model", ""), tuple(sorted(settings.items())))

    @property
    def source(self) -> Source:
        return find_source(self.text)

    @property
    def mdp(self) -> MDP:
        return _built(self)

    @property
    def changes(self) -> dict[str, Any]:
        """The settings as `MDP.with_parameters` takes them."""
        return dict(_change(self.source.model, name, text) for name, text in self.settings)


@lru_cache(maxsize=4)
def _built(variant: Variant) -> MDP:
    return checked_model(variant.source.model.with_parameters(**variant.changes))


def _change(mdp: MDP, name: str, text: str) -> tuple[str, Any]:
    if isinstance(own := mdp.parameters.get(name), bool):
        return name, text == "true"
    if name == "start" or isinstance(own, str):
        return name, text
    if name in mdp.parameters and not isinstance(own, Real):
        raise ModelError(f"The workbench cannot set {name}. Change it in the model's file.")
    with naming(name):
        value = number(text)
    if name == FAILURE and is_grid(mdp):
        if not 0 <= value <= 1:
            raise ModelError(f"The chance to slip must be from 0 to 1, not {text}.")
        return "success", compact(1 - fraction(value))
    if _is_count(mdp, name) and value % 1 == 0:
        check_size(f"for {name}", value := int(value), MOST_COUNT)
    return name, value


def is_grid(mdp: MDP) -> bool:
    """Whether `mk.grid` built it, so that it can be painted."""
    return mdp.recipe is not None and mdp.recipe.build is build_grid


def _is_count(mdp: MDP, name: str) -> bool:
    parameter = inspect.signature(mdp.recipe.build).parameters.get(name) if mdp.recipe else None
    return parameter is not None and parameter.annotation is int


def controls(variant: Variant) -> Iterator[Reply]:
    """The ranges come from the source's own values, so they hold still while a slider moves."""
    mdp, original = variant.mdp, variant.source.model
    yield _slider("discount", mdp.discount, 0, 1, 0.01)
    if is_grid(mdp):
        yield _slider(FAILURE, 1 - fraction(mdp.parameters["success"]), 0, 1, 0.01)
        reach = _reach(original.parameters["step_reward"])
        yield _slider("step_reward", mdp.parameters["step_reward"], -2 * reach, reach, reach / 100)
        for name, choices in GRID_CHOICES.items():
            yield {"name": name, "value": mdp.parameters[name], "choices": choices}
        return
    for name, value in mdp.parameters.items():
        if isinstance(own := original.parameters[name], bool):
            yield {"name": name, "checked": value}
        elif _is_count(mdp, name):
            yield _slider(name, value, 1, min(max(2 * own, 10), MOST_COUNT), 1)
        elif isinstance(own, Real):
            usual = float(own)
            reach = _reach(usual if abs(usual) < 1 else 2 * usual)
            yield _slider(name, value, -reach if usual < 0 else 0, reach, reach / 100)


def _reach(value: Any) -> float:
    """The least power of ten, from 1 up, that is as large as the value."""
    return 10.0 ** min(math.ceil(math.log10(max(abs(value), 1))), 300)


def _slider(name: str, value: Any, low: float, high: float, step: float) -> Reply:
    text = "" if value is None else min(format_number(value), format_number(fraction(value)), key=len)  # 1/3
    position = None if value is None else float(value)
    return {"name": name, "text": text, "value": position, "low": low, "high": high, "step": step}
