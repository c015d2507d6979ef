"""The built-in examples: every TOML file in this folder, and the functions listed here."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from mdpkit.errors import check_choice
from mdpkit.formats.documents import parse_toml
from mdpkit.formats.files import naming
from mdpkit.formats.toml import model_from_document
from mdpkit.models.mdp import MDP
from mdpkit.models.recipe import Recipe

# {example: the module that has a function of that name}. The first line of the function's docstring describes it.
_FUNCTIONS = {
    "bandit": "bandits",
    "blackjack": "games",
    "car-rental": "operations",
    "cliff-walking": "grids",
    "forest": "operations",
    "gambler": "games",
    "gridworld-5x5": "grids",
    "growth": "dynamics",
    "inventory": "operations",
    "lost-sales": "dynamics",
    "maximisation-bias": "bandits",
    "perishable": "dynamics",
    "savings": "dynamics",
    "treasure": "grids",
    "windy-gridworld": "grids",
}


def example(name: str, /, **parameters: Any) -> MDP:
    """A built-in model, with any of its parameters, its `discount` or its `start` changed.

    `mdpkit examples` lists them.
    """
    check_choice("example", name, names())
    with naming(name):
        if name in _FUNCTIONS:
            return Recipe.of(_function(name)).make(parameters)
        return model_from_document(parse_toml(source(name)), parameters)


def names() -> list[str]:
    return sorted([*files(), *_FUNCTIONS])


def files() -> dict[str, Path]:
    """The examples that are TOML files."""
    return {path.stem: path for path in Path(__file__).parent.glob("*.toml")}


def exercise_file(name: str) -> Path | None:
    """An example's own file or, if it is made by a function, the file of its exercise."""
    path = files().get(name) or Path(__file__).with_name("exercises") / f"{name}.toml"
    return path if path.is_file() else None


def descriptions() -> dict[str, str]:
    """One line on each example."""
    return {name: _description(name) for name in names()}


def source(name: str) -> str:
    """An example as the text of a TOML file."""
    check_choice("example", name, names())
    if name not in _FUNCTIONS:
        return files()[name].read_text(encoding="utf-8")
    from mdpkit.formats.toml_writer import model_to_toml

    return model_to_toml(example(name), _description(name))


def _description(name: str) -> str:
    if name in _FUNCTIONS:
        return (_function(name).__doc__ or "").partition("\n")[0].removesuffix(".")
    return str(parse_toml(source(name))["description"])


def _function(name: str) -> Callable[..., MDP]:
    function: Callable[..., MDP] = getattr(import_module(f"{__name__}.{_FUNCTIONS[name]}"), name.replace("-", "_"))
    return function
