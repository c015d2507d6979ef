"""How a model was built, so that it can be built again with a parameter changed."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

from mdpkit.errors import check_choice
from mdpkit.models.builders.packing import check_flag
from mdpkit.models.measures import chosen_objective


class Rebuildable(Protocol):
    def with_recipe(self, recipe: "Recipe[Any]") -> Self: ...
    def with_parameters(self, /, **changes: Any) -> Any: ...


Model = TypeVar("Model", bound=Rebuildable)


@dataclass(frozen=True)
class Recipe(Generic[Model]):
    """A builder, and the keyword arguments to call it with."""

    build: Callable[..., Model]
    parameters: Mapping[str, Any]

    @classmethod
    def of(cls, build: Callable[..., Model]) -> Self:
        """With the builder's own defaults."""
        return cls(build, {name: each.default for name, each in inspect.signature(build).parameters.items()})

    def make(self, changes: Mapping[str, Any] | None = None) -> Model:
        """Build the model, with the changes that `MDP.with_parameters` takes. It remembers its recipe."""
        parameters, common = dict(self.parameters), {}
        for name, value in (changes or {}).items():
            table, dot, entry = name.partition(".")
            if name in ("discount", "start") or chosen_objective({name: value}):
                common[name] = value
            elif dot and isinstance(parameters.get(table), Mapping):
                parameters[table] = {**parameters[table], entry: value}
            else:
                check_choice("parameter", name, [*parameters, "discount", "start"])
                parameters[name] = check_flag(name, value) if isinstance(parameters[name], bool) else value
        mdp: Model = self.build(**parameters).with_recipe(Recipe(self.build, parameters)).with_parameters(**common)
        return mdp
