"""A model's parameters as the page's sliders and switches."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from numbers import Real
from typing import Any, NamedTuple

from mdpkit.errors import ModelError
from mdpkit.formats.numerals import format_number
from mdpkit.models.builders.packing import compact
from mdpkit.models.grids.grid import SLIPS
from mdpkit.models.mdp import MDP
from mdpkit.models.measures import SENSES
from mdpkit.rational import fraction
from mdpkit.web.limits import LIMITS, MOST_COUNT
from mdpkit.web.question import Reply
from mdpkit.web.sources import checked_model, is_count
from mdpkit.web.variants import FAILURE, OBJECTIVE, Variant, is_grid

GRID_CHOICES = {"slip": list(SLIPS), "reward_on": ["entry", "occupancy"]}
SMALL = 300  # transitions, in a model that is quick to build many times at each move of a slider
LARGE = 100_000  # transitions, in a model that is too slow to build for each end of each slider
GROWTH = 6  # a model is taken to grow no faster than this power of a whole-number parameter


class Range(NamedTuple):
    low: float
    high: float
    step: float


SHARE = Range(0, 1, 0.01)


def controls(variant: Variant) -> Iterator[Reply]:
    """A slider's range does not depend on its own position, so it holds still while it moves."""
    mdp, original = variant.mdp, variant.source.model
    yield _slider("discount", mdp.discount, SHARE)
    if mdp.measures:
        yield {"name": OBJECTIVE, "value": _objective(mdp), "measures": list(mdp.measures)}
    if is_grid(mdp):
        yield _slider(FAILURE, 1 - fraction(mdp.parameters["success"]), SHARE)
        reach = float(_reach(original.parameters["step_reward"]))
        low, high = (-reach, 2 * reach) if mdp.minimize else (-2 * reach, reach)
        yield _slider("step_reward", mdp.parameters["step_reward"], Range(low, high, reach / 100))
        for name, choices in GRID_CHOICES.items():
            yield {"name": name, "value": mdp.parameters[name], "choices": choices}
        return
    is_small = len(original.table.successors) <= SMALL
    for name, value in mdp.parameters.items():
        if isinstance(own := original.parameters[name], bool):
            if name not in SENSES and _can_switch(variant.text, name):  # the objective has its own menu
                yield {"name": name, "checked": value}
        elif isinstance(own, Real):
            others = tuple(setting for setting in variant.settings if setting[0] not in (name, "discount"))
            found = _range(Variant(variant.text, others if is_small else ()), name)
            yield _slider(name, value, found or _range(variant, name))


def _objective(mdp: MDP) -> str:
    """Empty if none is chosen, or if it weighs several measures."""
    if not mdp.objective or list(mdp.objective.weights.values()) != [1]:
        return ""
    return f"{'minimize' if mdp.minimize else 'maximize'} {next(iter(mdp.objective.weights))}"


@lru_cache(maxsize=64)
def _can_switch(text: str, name: str) -> bool:
    mdp = Variant(text).mdp
    return _builds(mdp, name, not mdp.parameters[name])


@lru_cache(maxsize=64)
def _range(variant: Variant, name: str) -> Range | None:
    """The positions around the parameter's value at which the model can be built, found by building it."""
    try:
        mdp = variant.mdp
    except ModelError:  # the other settings do not fit this parameter's usual value
        return None
    value, builds = fraction(mdp.parameters[name]), partial(_builds, mdp, name)
    positions: Sequence[Any]
    if is_count(mdp, name):
        room = (LIMITS.transitions / max(len(mdp.table.successors), 1)) ** (1 / GROWTH)
        positions = range(1, min(max(2 * int(value), 10), round(max(value, 1) * room), MOST_COUNT) + 1)
    else:
        reach = _reach(value if abs(value) < 1 else 2 * value)
        if value == 1 and not builds(reach):  # a probability
            reach = 1
        positions = [Fraction(reach * place, 100) for place in range(-100 if value < 0 else 0, 101)]
    low = _furthest([position for position in reversed(positions) if position <= value], builds, value)
    high = _furthest([position for position in positions if position >= value], builds, value)
    return Range(float(low), float(high), 1 if is_count(mdp, name) else reach / 100)


def _furthest(positions: list[Any], builds: Callable[[Any], bool], otherwise: Any) -> Any:
    """The last of the positions before the first that is refused."""
    if positions and builds(positions[-1]):
        return positions[-1]
    count = bisect_left(positions, True, key=lambda position: not builds(position))
    return positions[count - 1] if count else otherwise


def _builds(mdp: MDP, name: str, value: Any) -> bool:
    """Whether this value gives a model that has a decision to make."""
    if not isinstance(value, bool) and not is_count(mdp, name):
        value = compact(Fraction(value))
        if len(mdp.table.successors) > LARGE:
            return True
    try:
        return not checked_model(mdp.with_parameters(**{name: value})).table.terminal.all()
    except ModelError:
        return False


def _reach(value: Any) -> int:
    """The least power of ten, from 1 up, that is as large as the value."""
    return int(10 ** min(math.ceil(math.log10(max(abs(value), 1))), 300))


def _slider(name: str, value: Any, limits: Range | None) -> Reply:
    text = "" if value is None else min(format_number(value), format_number(fraction(value)), key=len)  # 1/3
    return {"name": name, "text": text, "value": None if value is None else float(value), **(limits or SHARE)._asdict()}
