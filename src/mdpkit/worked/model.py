"""A model being worked: its numbers, its optimum, and the states that the reader is shown."""

import math
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np

from mdpkit.algebra.given import listed, number
from mdpkit.errors import ConvergenceError, ModelError, check_choice, check_count
from mdpkit.kernels.bellman import action_value
from mdpkit.kernels.table import Array, Number, Table
from mdpkit.models.effort import is_quick_in_fractions
from mdpkit.models.labels import Label, Labels
from mdpkit.models.mdp import MDP
from mdpkit.planning.methods import Search
from mdpkit.planning.methods.gauss_seidel import gauss_seidel
from mdpkit.planning.methods.value_iteration import value_iteration
from mdpkit.planning.operators import Step
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.solve import solve
from mdpkit.rational import fraction

MOST_STATES, MOST_PAIRS = 100, 600  # the most that a document shows
EXACT_MICROSECONDS = 1_000_000  # a slower model is worked in floats, unless fractions are asked for
LONGEST_DENOMINATOR = 10**60  # past this, value iteration goes on in floats
TIE = 1e-12  # floats tie if they differ by this share of the largest
TYPED_DECIMALS = 4

COMMA = re.compile(r"[,;](?![^(\[]*[)\]])")  # a separator that is not inside brackets


class Model:
    """Inside, as in the solver, rewards are maximised. `shown` turns a value into the user's reward or cost."""

    def __init__(self, mdp: MDP, criterion: str | None = None, horizon: int | None = None, exact: bool = False) -> None:
        mdp.check_objective()
        mdp.check_stationary()
        if mdp.clock:
            raise ModelError("A model of rates can be solved, but has no worked solution.")
        if criterion is not None:
            check_choice("criterion", criterion, ("discounted", "total", "average"))
        horizon = None if horizon is None else check_count("The horizon", horizon, 1)
        self.mdp, self.criterion, self.horizon, self.forced_exact = mdp, criterion, horizon, exact
        self._chosen: list[int] | None = None
        self._actions: dict[int, Label] = {}  # by row, as they are looked up
        self.solve = cache(self._solve)  # shared with the views that `showing` makes

    @cached_property
    def exact(self) -> bool:
        """Whether the working is in fractions."""
        return self.forced_exact or is_quick_in_fractions(self.mdp, EXACT_MICROSECONDS)

    def showing(self, states: Any) -> "Model":
        """The same model, of which only these states are shown."""
        if states is None:
            return self
        view = copy(self)
        items = [states] if isinstance(states, tuple) and states in self.mdp.states else listed(states, "states")
        view._chosen = list(dict.fromkeys(state for item in items for state in self._positions(item)))
        view.__dict__.pop("states", None)
        return view

    def _positions(self, item: Any) -> list[int]:
        """One state, or several typed with commas between them."""
        try:
            return [self.position(item)]
        except ModelError:
            if not isinstance(item, str):
                raise
            return [self.position(piece.strip()) for piece in COMMA.split(item)]

    def position(self, state: Any) -> int:
        return self.mdp.states.index(self.mdp.states.typed(state))

    @property
    def whole(self) -> bool:
        """Whether every state is shown."""
        return self._chosen is None

    @cached_property
    def readable(self) -> bool:
        table = self.mdp.table
        return len(table.rewards) <= MOST_PAIRS and int(np.count_nonzero(~table.terminal)) <= MOST_STATES

    @cached_property
    def states(self) -> list[int]:
        """The states to show. Terminal ones have no working."""
        terminal = self.mdp.table.terminal
        if self._chosen is None and not self.readable:
            some = " ".join(_as_typed(self.mdp.states[int(state)]) for state in np.flatnonzero(~terminal)[:2])
            raise ModelError(
                f"The model has {len(terminal):,} states and {len(self.mdp.table.rewards):,} state-action pairs, too"
                f" many to read. Name the states to show with --states (in Python, states=), such as --states {some}"
            )
        states = [state for state in self._chosen or range(len(terminal)) if not terminal[state]]
        if not states:
            raise ModelError("The states to show are all terminal: their value is 0, and they have no working.")
        if len(states) > MOST_STATES or (len(states) > 1 and sum(map(len, map(self.rows, states))) > MOST_PAIRS):
            raise ModelError(f"A document shows up to {MOST_STATES} states and {MOST_PAIRS} state-action pairs.")
        return states

    @cached_property
    def table(self) -> Table:
        return self.mdp.numbers(self.exact).table

    @cached_property
    def discount(self) -> Number:
        if self.criterion in ("total", "average"):
            return Fraction(1) if self.exact else 1.0
        if self.mdp.discount is None:
            raise ModelError(
                "The model has no discount. Give one with --discount, or use --criterion total or average."
            )
        return fraction(self.mdp.discount) if self.exact else float(self.mdp.discount)

    @property
    def solution(self) -> Solution:
        return self.solve()

    def _solve(self) -> Solution:
        options: dict[str, Any] = {"criterion": self.criterion, "horizon": self.horizon, "exact": self.exact}
        try:
            return solve(self.mdp, tolerance=None if self.exact else 1e-9, **options)
        except ConvergenceError:  # the values are too large for that many decimals
            return solve(self.mdp, **options)

    def rows(self, state: int) -> range:
        return range(*self.mdp.table.offsets[state : state + 2].tolist())

    def successors(self, row: int) -> set[int]:
        table = self.mdp.table
        return set(table.successors[table.starts[row] : table.starts[row + 1]].tolist())

    def action(self, row: int) -> Label:
        if row not in self._actions:
            self._actions[row] = self.mdp.action_labels[int(self.mdp.action_codes(np.array([row]))[0])]
        return self._actions[row]

    def row(self, state: Any, action: Any) -> int:
        return self.mdp.row(self.mdp.states.typed(state), self.mdp.action_labels.typed(action))

    def shown(self, value: Number) -> Number:
        return self.mdp.sign * (value.item() if isinstance(value, np.generic) else value)

    def kept(self, values: Array) -> dict[int, Number]:
        """The values of the states shown, which is all that a large model need keep of a sweep."""
        return {state: values[state] for state in self.states}

    def q(self, state: int, values: Array) -> dict[int, Number]:
        """The value of each of a state's rows."""
        with np.errstate(invalid="ignore"):
            q = {row: action_value(self.table, self.discount, values, row) for row in self.rows(state)}
        if undefined := [row for row, value in q.items() if isinstance(value, float) and math.isnan(value)]:
            raise ModelError(f"{self.mdp.place(undefined[0])}: with these infinite values, Q is not defined.")
        return q

    def values(self, given: Any = None) -> Array:
        """Values from {state: value}, a list, one number for all, or "optimum" for V* as typed to four decimals."""
        table, kind = self.mdp.table, object if self.exact else float
        values = np.full(table.n_states, Fraction(0) if self.exact else 0.0, kind)
        for state, value in self._given_values(0 if given is None else given):
            values[state] = self.mdp.sign * value
        if (wrong := table.terminal & (values != 0)).any():
            state = int(wrong.argmax())
            raise ModelError(
                f"State {self.mdp.states[state]!r} is terminal, so its value is 0. Its reward is paid on entry."
            )
        return values

    def _given_values(self, given: Any) -> Iterator[tuple[Any, Any]]:
        live = np.flatnonzero(~self.mdp.table.terminal)
        if isinstance(given, Mapping):
            yield from ((self.position(state), _value(value)) for state, value in given.items())
        elif isinstance(given, str) and given == "optimum":
            optimum = self.solution.values if self.solution.bias is None else self.solution.bias
            yield from ((state, round(_value(optimum[state]), TYPED_DECIMALS)) for state in live)
        elif len(items := listed(given, "values")) in (1, len(live), len(self.mdp.states)):
            ready = not self.exact and getattr(given, "dtype", None) == np.float64 and not np.isnan(given).any()
            yield live if len(items) <= len(live) else slice(None), given if ready else np.array([*map(_value, items)])
        else:
            raise ModelError(f"There are {len(items):,} values for {len(live):,} states that are not terminal.")

    def sweeps(self, values: Array, in_place: bool = False, table: Table | None = None) -> Iterator[Step]:
        """The solver's own value iteration, from sweep 0 on."""
        method, table = gauss_seidel if in_place else value_iteration, table or self.table
        steps = method(StoredRows(table, self.discount), values, Search(stride=1))
        for step in steps:
            if table.exact and max(fraction(value).denominator for value in step.values) > LONGEST_DENOMINATOR:
                rough = StoredRows(table, self.discount).in_floats()
                yield from method(rough, step.values.astype(float), Search(stride=1))
            yield step


def check_no_criterion(settings: Mapping[str, Any]) -> None:
    """Refuse a model's settings for a problem that is not one."""
    for name in ("criterion", "horizon"):
        if name in settings:
            raise ModelError(f"Only a Markov decision process has a {name}.")


def meant(typed: Label, *known: Labels) -> Label:
    """A key of a TOML table is text, though the state or action that it names may be a number or a cell."""
    for labels in known:
        with suppress(ModelError):
            return labels.typed(typed)
    return typed


def _as_typed(label: Label) -> str:
    """A label as it is given to a command."""
    return shlex.quote(",".join(map(repr, label)) if isinstance(label, tuple) and len(label) > 1 else str(label))


def _value(given: Any) -> Number:
    return float(given) if given in (math.inf, -math.inf) else number(given, "Each of the values")


def best_rows(q: Mapping[int, Number]) -> list[int]:
    """The rows of greatest value, with all that tie."""
    best = max(q.values(), default=0)
    sizes = [abs(value) for value in q.values() if isinstance(value, float) and math.isfinite(value)]
    return [row for row, value in q.items() if value >= (best - TIE * max(sizes) if sizes else best)]
