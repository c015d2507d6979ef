"""Several named numbers for each transition, such as cost and risk, and the objective that is made of them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from mdpkit.errors import ModelError, check_choice
from mdpkit.kernels.table import Array, Number, frozen
from mdpkit.models.builders.packing import by_name, check_number
from mdpkit.models.checks import UNIT, Checked, Numbers, Place, check_numbers
from mdpkit.rational import ULPS, fraction

SENSES = "minimize", "maximize"


def chosen_objective(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of some settings that name an objective, as `MDP.with_objective` takes them."""
    return {sense: settings[sense] for sense in SENSES if isinstance(settings.get(sense), str | Mapping)}


class Objective(NamedTuple):
    """A weighted sum of measures, to minimise or to maximise."""

    weights: Mapping[str, Number]
    minimize: bool

    @property
    def gains(self) -> dict[str, Number]:
        """The weights of the same objective as one to maximise."""
        return {name: -weight if self.minimize else weight for name, weight in self.weights.items()}

    @property
    def arguments(self) -> dict[str, Mapping[str, Number]]:
        """As `MDP.with_objective` takes them."""
        return {"minimize" if self.minimize else "maximize": self.weights}

    @property
    def formula(self) -> str:
        """Such as "cost + 3 blocked"."""
        terms = [name if weight == 1 else f"{float(weight):.10g} {name}" for name, weight in self.weights.items()]
        return " + ".join(terms).replace("+ -1 ", "- ").replace("+ -", "- ")

    def __str__(self) -> str:
        return f"{'minimize' if self.minimize else 'maximize'} {self.formula}"


class Measures(Mapping[str, Checked]):
    """Each measure's checked numbers, with the signs that the user gave them. All have the same moves."""

    def __init__(self, checked: Mapping[str, Checked] | None = None) -> None:
        self._checked = dict(checked or {})
        self._fractions: dict[str, Numbers] = {}

    @classmethod
    def of(cls, given: Numbers, place: Place) -> "Measures":
        """From rewards that are records, with a field for each measure. Plain rewards have no measures."""
        table, payoffs = given
        checked: dict[str, Checked] = {}
        for name in table.rewards.dtype.names or ():
            numbers = Numbers(table.paying(table.rewards[name]), None if payoffs is None else frozen(payoffs[name]))
            own = check_numbers(numbers, _naming(place, name) if checked else place, 1)
            first = next(iter(checked.values()), own)
            moves = first.numbers.table.paying(own.numbers.table.rewards)  # mended moves are kept only once
            checked[name] = own._replace(numbers=Numbers(moves, own.numbers.payoffs), sharing=first.sharing)
        return cls(checked)

    def __getitem__(self, name: str) -> Checked:
        return self._checked[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._checked)

    def __len__(self) -> int:
        return len(self._checked)

    def __repr__(self) -> str:
        return f"<Measures: {', '.join(self)}>"

    def objective(self, minimize: Any = None, maximize: Any = None) -> Objective:
        """From a measure's name or {measure: weight}, as `mk.solve` takes them."""
        if (minimize is None) == (maximize is None):
            raise ModelError("Give one of minimize and maximize. To weigh measures, give it as {measure: weight}.")
        given = maximize if minimize is None else minimize
        return Objective(self.amounts({given: 1} if isinstance(given, str) else given, "weight"), maximize is None)

    def amounts(self, given: Any, kind: str) -> dict[str, Number]:
        """Check {measure: number}."""
        if not isinstance(given, Mapping) or not given:
            raise ModelError(f"Expected {{measure: {kind}}}, not {given!r}. The measures are {', '.join(self)}.")
        found = {self.find(name): check_number(f"The {kind} of {name}", number) for name, number in given.items()}
        if len(found) < len(given):
            raise ModelError(f"{given!r} names one measure twice.")
        return found

    def find(self, name: Any) -> str:
        """A measure's full name. Letter case and a unit in brackets may be left out: "cost" finds "Cost (EUR)"."""
        like = [known for known in self if plain_name(known) == plain_name(name)]
        if name not in self and len(like) == 1:
            return like[0]
        check_choice("measure", name, list(self))
        return str(name)

    def usual_objective(self, minimize: Any) -> Objective | None:
        """What a builder's `minimize` stands for. With several measures, a flag may not be enough."""
        if isinstance(minimize, Objective):
            return Objective(self.amounts(minimize.weights, "weight"), minimize.minimize)
        if isinstance(minimize, str | Mapping):
            return self.objective(minimize)
        costs = [name for name in self if plain_name(name) == "cost"]
        if len(self) == 1:
            return Objective(dict.fromkeys(self, 1), bool(minimize or costs))
        return Objective({costs[0]: 1}, True) if minimize and len(costs) == 1 else None

    @property
    def stand_in(self) -> Objective:
        """What a model pays until an objective is chosen: its first measure."""
        name = next(iter(self))
        return Objective({name: 1}, plain_name(name) == "cost")

    def weighted(self, weights: Mapping[str, Number]) -> Checked:
        """The numbers of a model that pays this sum."""
        first, (rewards, error) = self[next(iter(weights))], self.rewards(weights)
        payoffs = _weighted_sum([(float(weight), self[name].numbers.payoffs) for name, weight in weights.items()])
        return Checked(
            Numbers(first.numbers.table.paying(rewards), payoffs), None, first.roundoff, error, first.sharing
        )

    def rewards(self, weights: Mapping[str, Number]) -> tuple[Array, float]:
        """This sum for each row, and its absolute error."""
        terms = [(float(weight), self[name].numbers.table.rewards) for name, weight in weights.items()]
        if not np.isfinite(rewards := np.asarray(_weighted_sum(terms))).all():
            raise ModelError("The weighted sum of the measures is too large for floats.")
        error = sum(abs(float(weight)) * self[name].reward_error for name, weight in weights.items())
        if len(terms) > 1:
            roundoff, sizes = (2 * ULPS + len(terms)) * 2 * UNIT, sum(abs(weight * each) for weight, each in terms)
            # What is left when measures cancel is rounding, and its sign could decide whether a total is infinite.
            rewards = np.where(abs(rewards) <= roundoff * sizes, 0.0, rewards)
            error += 2 * roundoff * float((sizes - abs(rewards)).max(initial=0))
        return rewards, error

    def in_fractions(self, weights: Mapping[str, Number]) -> Numbers:
        """The same sum, exactly."""
        for name in weights.keys() - self._fractions.keys():
            self._fractions[name] = (self[name].given or self[name].numbers).in_fractions()
        terms = [(fraction(weight), self._fractions[name]) for name, weight in weights.items()]
        rewards = np.asarray(_weighted_sum([(weight, each.table.rewards) for weight, each in terms]))
        return Numbers(
            terms[0][1].table.paying(rewards), _weighted_sum([(weight, each.payoffs) for weight, each in terms])
        )

    def as_given(self) -> Numbers:
        """All measures as records, in fractions if any was given so."""
        exact = any(each.given is not None for each in self.values())
        numbers = {name: self.in_fractions({name: 1}) if exact else self[name].numbers for name in self}
        table = next(iter(numbers.values())).table
        payoffs = {name: each.payoffs for name, each in numbers.items() if each.payoffs is not None}
        rewards = by_name({name: each.table.rewards for name, each in numbers.items()})
        return Numbers(table.paying(rewards), frozen(by_name(payoffs)) if payoffs else None)


def plain_name(name: Any) -> str:
    return re.sub(r"[(\[].*", "", str(name)).strip().casefold()


def _naming(place: Place, name: str) -> Place:
    return lambda row: f"{place(row)}, measure {name!r}"


def _weighted_sum(terms: list[tuple[Number, Any]]) -> Array | None:
    """Of arrays that are all there, or all `None`."""
    weight, first = terms[0]
    if first is None or (len(terms) == 1 and weight == 1):
        return cast(Array | None, first)
    with np.errstate(over="ignore", invalid="ignore"):
        return frozen(np.asarray(sum(weight * each for weight, each in terms)))
