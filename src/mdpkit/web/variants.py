"""The model that the page's settings describe."""

from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any

from mdpkit.errors import check_choice
from mdpkit.formats.files import naming
from mdpkit.formats.formulas import number
from mdpkit.models.builders.packing import compact
from mdpkit.models.grids.grid import build_grid
from mdpkit.models.mdp import MDP
from mdpkit.models.measures import SENSES
from mdpkit.rational import fraction
from mdpkit.web.limits import MOST_COUNT, check_size
from mdpkit.web.messages import refusal
from mdpkit.web.question import Question
from mdpkit.web.sources import Source, checked_model, find_source, is_count

FAILURE = "failure"  # a grid's chance to slip, which is 1 - success
OBJECTIVE = "objective"  # of a model with measures, such as "minimize cost"


@dataclass(frozen=True)
class Variant:
    """A source with some parameters changed: the key to every cache."""

    text: str
    settings: tuple[tuple[str, str], ...] = ()  # as they were typed

    @classmethod
    def of(cls, question: Question) -> "Variant":
        return cls(question.get("model", ""), tuple(sorted(question.texts("set").items())))

    @property
    def source(self) -> Source:
        return find_source(self.text)

    @property
    def mdp(self) -> MDP:
        return _built(self)

    @property
    def changes(self) -> dict[str, Any]:
        """The settings as `MDP.with_parameters` takes them."""
        if not self.source.is_model:
            return {}
        return dict(_change(self.source.model, name, text) for name, text in self.settings)


@lru_cache(maxsize=4)
def _built(variant: Variant) -> MDP:
    if not variant.source.is_model:
        raise refusal("no-model")
    return checked_model(variant.source.model.with_parameters(**variant.changes))


def _change(mdp: MDP, name: str, text: str) -> tuple[str, Any]:
    if name == OBJECTIVE and mdp.measures:
        sense, _, measure = text.partition(" ")
        check_choice("objective", sense, SENSES)
        return sense, measure
    if isinstance(own := mdp.parameters.get(name), bool):
        return name, text == "true"
    if name == "start" or isinstance(own, str):
        return name, text
    if name in mdp.parameters and not isinstance(own, Real):
        raise refusal("fixed", name=name)
    with naming(name):
        value = number(text)
    if name == FAILURE and is_grid(mdp):
        if not 0 <= value <= 1:
            raise refusal("slip", value=text)
        return "success", compact(1 - fraction(value))
    if is_count(mdp, name) and value % 1 == 0:
        check_size("count", value := int(value), MOST_COUNT, name=name)
    return name, value


def is_grid(mdp: MDP) -> bool:
    """Whether it can be painted: `mk.grid` built it, and each cell pays one number."""
    return mdp.recipe is not None and mdp.recipe.build is build_grid and not mdp.measures
