"""Bellman backups as formulas, which come from running the solver's own backup on unknown values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from mdpkit.kernels.bellman import action_value
from mdpkit.kernels.table import Array, Number, Table
from mdpkit.worked.document import Equation
from mdpkit.worked.inline import Factor, Given, Inline, Name, formula, joined, signed_sum
from mdpkit.worked.model import Model

WORKINGS = ("collected", "outcomes")  # 0.78 + 0.09 × 0.5, or 0.8 [1 + 0] + 0.1 [-0.1 + 0.9 × 0.5] + ...
MOST_TERMS = 12  # in one formula; the rest are counted in its result, and shown as dots


@dataclass(frozen=True)
class Linear:
    """A constant, plus a multiple of the value of each of some states."""

    constant: Number
    multiples: dict[int, Number]

    __array_ufunc__ = None  # NumPy's floats then leave the arithmetic to this class

    def __add__(self, other: "Linear | Number") -> "Linear":
        if not isinstance(other, Linear):
            return Linear(self.constant + other, self.multiples)
        added = {state: self.multiples.get(state, 0) + multiple for state, multiple in other.multiples.items()}
        return Linear(self.constant + other.constant, self.multiples | added)

    def __mul__(self, factor: Number) -> "Linear":
        return Linear(factor * self.constant, {state: factor * multiple for state, multiple in self.multiples.items()})

    __radd__, __rmul__ = __add__, __mul__


class _Unknowns:
    """Stands in for an array of values."""

    def __init__(self, table: Table) -> None:
        self.offsets = table.offsets

    def __getitem__(self, state: int) -> Linear:
        return Linear(0, {int(state): 1} if self.offsets[state] < self.offsets[state + 1] else {})


def value_of(model: Model, state: int, symbol: Inline = "V") -> Inline:
    label = model.mdp.states[state]
    return formula("{V}{state}" if isinstance(label, tuple) else "{V}({state})", V=symbol, state=Name(label))


def q_of(model: Model, state: int, row: int, symbol: Inline = "Q") -> Inline:
    return formula("{Q}({s}, {a})", Q=symbol, s=Name(model.mdp.states[state]), a=Name(model.action(row)))


def _collected(model: Model, table: Table, row: int, term: Callable[[int], Inline]) -> Inline:
    """A row's backup with like terms added up: 0.78 + 0.09 V(b) + 0.09 V(c). `term` writes a state's value."""
    linear = action_value(table, model.discount, cast(Array, _Unknowns(table)), row)
    multiples = sorted(linear.multiples.items())
    terms = [(multiple, term(state)) for state, multiple in multiples[:MOST_TERMS]]
    total = signed_sum([(model.shown(linear.constant), ""), *terms], in_full=True)  # rounding would change a sum
    return [total, " + …"] if len(multiples) > MOST_TERMS else total


def in_values(model: Model, table: Table, row: int, symbol: Inline = "V") -> Inline:
    return _collected(model, table, row, lambda state: [" ", value_of(model, state, symbol)])


def with_numbers(model: Model, state: int, row: int, values: Array, working: str) -> Inline:
    """A row's backup with the values put in, and its result. The `working` is "collected", or by "outcomes"."""
    result = model.shown(action_value(model.table, model.discount, values, row))

    def discounted(successor: int) -> Inline:
        value = model.shown(values[successor])
        if not value:
            return Given(0)
        return Factor(value) if model.discount == 1 else [Given(model.discount), " × ", Factor(value)]

    if working == "outcomes":
        return [_by_outcome(model, state, row, discounted), " = ", result]
    if not model.discount or not any(map(model.rows, model.successors(row))):
        return cast(Inline, result)
    terms = _collected(model, model.table, row, lambda state: [" × ", Factor(model.shown(values[state]))])
    return [terms, " = ", result]


def _by_outcome(model: Model, state: int, row: int, later: Callable[[int], Inline]) -> Inline:
    """A row's backup with a term for each outcome. `later` writes a next state's discounted value."""
    outcomes = model.mdp.outcomes(model.mdp.states[state], model.action(row), model.exact)
    terms: list[Inline] = [
        [Given(chance), " [", Given(reward), " + ", later(model.mdp.states.index(successor)), "]"]
        for successor, chance, reward in outcomes[:MOST_TERMS]
    ]
    return joined([*terms, "…"] if len(outcomes) > MOST_TERMS else terms, " + ")


def by_outcome(model: Model, state: int, row: int) -> Inline:
    """0.8 [1 + 0.9 V(M)] + ..."""
    discount: Inline = "" if model.discount == 1 else [Given(model.discount), " "]
    return _by_outcome(model, state, row, lambda successor: [discount, value_of(model, successor)])


def backed_up(model: Model, state: int, row: int, values: Array | None, working: str) -> Equation:
    """Q(s, a) outcome by outcome, then with like terms added up, then with any values put in."""
    steps = [by_outcome(model, state, row)]
    if values is None or working == "collected":
        steps.append(in_values(model, model.table, row))
    if values is not None:
        steps.append(with_numbers(model, state, row, values, working))
    return Equation(q_of(model, state, row), steps)


def optimality(model: Model, new: Inline = "", old: Inline = "") -> list[Equation]:
    """The Bellman equations in general, with marks such as a sweep's number on the new and the old values."""
    best, paid = ("min", "C") if model.mdp.minimize else ("max", "R")
    expectation = f"Σ_(s′) P(s′ | s, a) [{paid}(s, a, s′) + γ V{{old}}(s′)]"
    return [
        Equation(formula("Q{new}(s, a)", new=new), [formula(expectation, old=old)]),
        Equation(formula("V{new}(s)", new=new), [formula(f"{best}_a Q{{new}}(s, a)", new=new)]),
    ]
