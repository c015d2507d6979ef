"""Writes a model out by running its rules in Python: for a small model, and for rules that cannot be compiled."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from mdpkit.dynamics.grid import GridStates, State
from mdpkit.dynamics.rules import Outcome, Rule
from mdpkit.errors import ModelError
from mdpkit.kernels.table import Table, boundaries, frozen, ranks, spans
from mdpkit.models.builders.exploration import explore
from mdpkit.models.builders.packing import Parts
from mdpkit.models.checks import MAX_ENTRIES, Numbers


def write_in_python(
    rules: Sequence[Rule], starts: Iterable[State], spend: Callable[[int], None], most_states: int = MAX_ENTRIES
) -> Parts:
    """The states that can be reached from the starts. `spend` is told of the work as it is done, and may raise."""
    first, grid = rules[0], rules[0].source
    visited = count(1)
    chance = cache(lambda position: rules[1].outcomes(position, 0))

    def transitions(state: State) -> Iterator[tuple[Any, ...]]:
        spend(1)
        if next(visited) > most_states:
            raise ModelError(
                f"The start reaches more than {most_states:,} states, too many for Python. Shorten an axis."
            )
        for action in first.actions_of(state):
            outcomes = first.outcomes(state, action)
            if outcomes and len(rules) > 1:
                outcomes = _after(outcomes[0], chance, first.place(state, action))
            spend(1 + len(outcomes))
            for outcome in outcomes:
                yield action, *outcome

    parts = explore(starts, transitions, MAX_ENTRIES, set())
    cells = grid.cells(parts.states.items)
    order = np.argsort(cells)
    return _in_order(parts, order)._replace(states=GridStates(grid, cells[order]))


def _after(decision: Outcome, chance: Callable[[State], list[Outcome]], place: str) -> list[Outcome]:
    position, _, paid = decision
    try:
        outcomes = chance(position)
    except ModelError as error:
        raise ModelError(f"{place}: {str(error)[0].lower()}{str(error)[1:]}") from error.__cause__
    return [(state, probability, _added(paid, reward, place)) for state, probability, reward in outcomes]


def _added(paid: Any, reward: Any, place: str) -> Any:
    if not paid or not reward:
        return paid or reward
    if isinstance(paid, Mapping) != isinstance(reward, Mapping):
        raise ModelError(f"{place}: one of decide and chance pays {{measure: number}}, so the other must too, or 0.")
    if isinstance(paid, Mapping):
        return {name: paid.get(name, 0) + reward.get(name, 0) for name in (*paid, *reward)}
    return paid + reward


def _in_order(parts: Parts, order: Any) -> Parts:
    """With the states in another order."""
    (offsets, starts, successors, probabilities, rewards), payoffs = parts.numbers
    assert parts.action_codes is not None
    assert payoffs is not None
    rows = spans(offsets, order)
    entries = spans(starts, rows)
    bounds = boundaries(np.diff(offsets)[order]), boundaries(np.diff(starts)[rows])
    table = Table.of(*bounds, ranks(order)[successors[entries]], probabilities[entries], rewards[rows])
    return parts._replace(
        action_codes=frozen(parts.action_codes[rows]), numbers=Numbers(table, frozen(payoffs[entries]))
    )
