"""What a model holds, and the ways to read it."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpkit.display import Displayable
from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, Array, Number, Table, frozen
from mdpkit.models.absorbing import absorbing_states
from mdpkit.models.builders.packing import Parts
from mdpkit.models.checks import Checked, Numbers, check_discount, check_numbers, check_start
from mdpkit.models.grids.layout import Layout
from mdpkit.models.labels import Label, Labels, tupled
from mdpkit.models.measures import Measures, Objective
from mdpkit.models.recipe import Recipe
from mdpkit.rational import fractions

if TYPE_CHECKING:
    from mdpkit.models.mdp import MDP

Discount = float | Fraction | None


class Contents(Displayable):
    """The checked states, actions and numbers of an `MDP`."""

    def __init__(
        self,
        parts: Parts,
        discount: Discount = None,
        start: Any = None,
        minimize: Any = False,
        layout: Layout | None = None,
        time_limit: int | None = None,
    ) -> None:
        if not parts.states:
            raise ModelError("The model has no states.")
        self._parts = parts
        self._describe(parts.states, discount, start, minimize, layout, time_limit)
        self._measures = Measures.of(parts.numbers, self.place)
        if self._measures:
            self._pursue(self._measures.usual_objective(minimize))
        elif isinstance(minimize, str | Mapping):
            raise ModelError(f"minimize={minimize!r} names a measure, but no reward is given as {{measure: number}}.")
        else:
            self._checked = check_numbers(parts.numbers.negated() if minimize else parts.numbers, self.place, self.sign)
        self._parts = parts._replace(numbers=self._checked.numbers, origin=None)  # lets go of the raw input

    def _describe(
        self,
        states: Labels,
        discount: Discount,
        start: Any,
        minimize: Any,
        layout: Layout | None,
        time_limit: int | None,
    ) -> None:
        """All that does not depend on the table."""
        self._discount = check_discount(discount)
        self._start = check_start(start, states)
        self._chosen_start: Any = None  # a start that overrides the recipe's own
        self._minimize = bool(minimize)
        self._layout, self._time_limit = layout, time_limit
        self._axes: tuple[str, ...] = ()
        self._recipe: Recipe[MDP] | None = None
        self._objective: Objective | None = None

    @property
    def states(self) -> Labels:
        """The states, in the order of every array of results."""
        return self._parts.states

    @property
    def action_labels(self) -> Labels:
        """Every action that some state has."""
        return self._parts.actions

    @property
    def labels(self) -> dict[str, Array]:
        """Named sets of states, each as a boolean for every state. `reach` and `avoid` take their names."""
        return dict(self._parts.labels)

    @property
    def discount(self) -> Discount:
        return self._discount

    @property
    def notes(self) -> tuple[str, ...]:
        """What a result should say about how the model's file was read, such as which columns were not used."""
        if self.measures and not self.objective:
            return *self._parts.notes, f"No objective is chosen, so values are of {self.measures.stand_in.formula}"
        return self._parts.notes

    @property
    def minimize(self) -> bool:
        """Whether the rewards are costs."""
        return self._minimize

    @property
    def amount_name(self) -> str:
        """What the amounts are called, if they are not named measures."""
        return "cost" if self._minimize else "reward"

    @property
    def measures(self) -> Measures:
        """The named measures, if rewards were given as {measure: number}. Iterating gives their names."""
        return self._measures

    @property
    def objective(self) -> Objective | None:
        """The sum of measures that the table pays. If none was chosen, the table pays the first measure."""
        return self._objective

    @property
    def sense(self) -> Objective | bool:
        """What to give a builder as `minimize`, for a model with the same objective."""
        return self.objective or (self.minimize and not self.measures)

    @property
    def sign(self) -> int:
        """Turns the table's rewards, which are always maximised, into the user's rewards or costs, and back."""
        return -1 if self._minimize else 1

    @property
    def layout(self) -> Layout | None:
        """Where the states lie, if on a grid."""
        return self._layout

    @property
    def axes(self) -> tuple[str, ...]:
        """The name of each number in a state's label."""
        return self._axes

    @property
    def time_limit(self) -> int | None:
        """The number of steps after which Gymnasium cuts an episode short."""
        return self._time_limit

    @property
    def recipe(self) -> "Recipe[MDP] | None":
        return self._recipe

    @property
    def checked(self) -> Checked:
        return self._checked

    @cached_property
    def absorbing(self) -> Array:
        """Whether each state ends an episode: it is terminal, or it is never left and pays nothing."""
        paying = [each.numbers for each in self.measures.values()] or [self.numbers()]
        return frozen(np.logical_and.reduce([absorbing_states(numbers) for numbers in paying]))

    @property
    def table(self) -> Table:
        return self.checked.numbers.table

    @property
    def is_stored(self) -> bool:
        """False for a large model from rules: its `table` is written only when something reads it, and may not fit."""
        return True

    @property
    def offsets(self) -> Array:
        """Where the rows of each state begin. Like the next two, this does not write out a model from rules."""
        return self.table.offsets

    def table_pieces(self) -> Iterator[Table]:
        """The table, as the rows of one run of states after another."""
        yield self.table

    @property
    def terminal(self) -> Array:
        """Whether each state is terminal."""
        return self.table.terminal

    @property
    def terminal_states(self) -> list[Label]:
        return [self.states[state] for state in np.flatnonzero(self.terminal).tolist()]

    @property
    def start(self) -> dict[Label, Number] | None:
        """The start distribution as it was given; `None` means uniform over the states that are not terminal."""
        return {self.states[state]: weight for state, weight in self._start.items()} if self._start else None

    def start_weights(self, exact: bool = False) -> Array:
        """The probability of starting in each state."""
        weights = np.zeros(len(self.states), object if exact else float)
        if self._start:
            weights[list(self._start)] = list(self._start.values())
        else:
            weights[~self.terminal | self.terminal.all()] = 1
        weights = fractions(weights) if exact else weights
        return np.asarray(weights / weights.sum())

    def numbers(self, exact: bool = False) -> Numbers:
        """The table and the reward of each outcome, as floats or as fractions."""
        return self._fractions if exact else self.checked.numbers

    def as_given(self) -> Parts:
        """What builds this model again: costs as costs, and in fractions if it was given any."""
        if self.measures:
            return self._parts._replace(numbers=self.measures.as_given())
        numbers = self.numbers(exact=self.checked.given is not None)
        return self._parts._replace(numbers=numbers.negated() if self.minimize else numbers)

    @cached_property
    def _fractions(self) -> Numbers:
        if self.measures:
            return self.measures.in_fractions(self._gains)
        return (self.checked.given or self.checked.numbers).in_fractions()

    def rows(self, state: Label) -> range:
        """The rows of the table that are a state's actions."""
        position = self.states.index(state)
        return range(*self.table.offsets[position : position + 2].tolist())

    def row(self, state: Label, action: Label) -> int:
        """The row of the table for an action in a state."""
        actions, action = self.actions(state), tupled(action)
        if action not in actions:
            known = f"it has {Labels(actions).listing()}" if actions else "it is terminal"
            raise ModelError(f"State {state!r} has no action {action!r}: {known}.")
        return self.rows(state)[actions.index(action)]

    def action_codes(self, rows: Array | None = None) -> Array:
        """The position in `action_labels` of each given row's action, or of every row's."""
        if self._parts.action_codes is not None:
            return self._parts.action_codes if rows is None else self._parts.action_codes[rows]
        offsets = self.table.offsets
        if rows is None:
            return frozen(np.arange(offsets[-1], dtype=INDEX) - offsets[self.table.owners()])
        return frozen(rows - offsets[np.searchsorted(offsets, rows, side="right") - 1])

    def actions(self, state: Label) -> list[Any]:
        """The actions of a state; none if it is terminal."""
        codes = self.action_codes(np.array(self.rows(state), INDEX))
        return [self.action_labels[code] for code in codes.tolist()]

    def outcomes(self, state: Label, action: Label, exact: bool = False) -> list[tuple[Label, Number, Number]]:
        """The (next_state, probability, reward) of an action, with equal outcomes added up."""
        return self.numbers(exact).outcomes(self.row(state, action), self.states, self.sign)

    def transitions(self, exact: bool = False) -> Iterator[tuple[Label, Label, Label, Number, Number]]:
        """The model as rows of (state, action, next_state, probability, reward)."""
        for row, (owner, code) in enumerate(zip(self.table.owners(), self.action_codes(), strict=True)):
            for outcome in self.numbers(exact).outcomes(row, self.states, self.sign):
                yield self.states[int(owner)], self.action_labels[int(code)], *outcome

    def place(self, row: int) -> str:
        """Names a row in a message."""
        return self._parts.place(row)

    def check_spelling(self) -> None:
        """Refuse a model that was opened although one of its states may be mistyped."""
        if self._parts.slip:
            raise ModelError(self._parts.slip)

    def check_objective(self) -> None:
        """Refuse a model that has several measures, until an objective is chosen."""
        self.check_spelling()
        if self.measures and not self.objective:
            raise ModelError(
                f"The model has the measures {', '.join(map(repr, self.measures))}. Which is the objective? Choose with"
                " minimize= or maximize= in mk.solve or mdp.with_objective, or in any command with --set minimize=NAME."
            )

    def _pursue(self, objective: Objective | None) -> None:
        """Only while the model is being made, as is `_pay`."""
        self._objective, paid = objective, objective or self.measures.stand_in
        self._minimize, self._gains = paid.minimize, paid.gains
        self._pay(self.measures.weighted(paid.gains))

    def _pay(self, checked: Checked) -> None:
        self._checked = checked
        for cached in ("_fractions", "absorbing"):
            vars(self).pop(cached, None)

    def __repr__(self) -> str:
        sizes = f"{len(self.states):,} states, {len(self.table.rewards):,} state-action pairs"
        measures = f", measures {', '.join(self.measures)}" if self.measures else ""
        return f"<MDP: {sizes}, {len(self.table.successors):,} transitions, discount {self.discount}{measures}>"
