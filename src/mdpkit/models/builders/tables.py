"""Reads a table in Gymnasium's style: `P[state][action]` lists (probability, next_state, reward, terminated)."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from mdpkit.errors import ModelError, suggestion
from mdpkit.models.builders.packing import Parts, pack_transitions
from mdpkit.models.labels import Label, end_label

Outcome = tuple[Any, Label, Any, bool]
OutcomeTable = dict[Label, dict[Label, list[Outcome]]]

_FORM = "P[state][action] must list (probability, next_state, reward, terminated)"


def read_table(given: Any) -> OutcomeTable:
    """From dictionaries or lists, nested in any mix."""
    table: OutcomeTable = {}
    for state, actions in _items(given, "The table"):
        table[state] = {}
        for action, outcomes in _items(actions, f"State {state!r}"):
            try:
                table[state][action] = [_outcome(*outcome) for outcome in outcomes]
            except (TypeError, ValueError):
                raise ModelError(f"State {state!r}, action {action!r}: {_FORM}, not {outcomes!r:.200}.") from None
    return table


def _items(given: Any, place: str) -> Iterable[tuple[Label, Any]]:
    if isinstance(given, list | tuple | np.ndarray):
        return enumerate(given)
    if not isinstance(given, Mapping):
        raise ModelError(f"{place} is not a dictionary or a list: {_FORM}.")
    items = {plain(key): value for key, value in given.items()}
    return sorted(items.items()) if set(map(type, items)) == {int} else items.items()


def _outcome(chance: Any, successor: Any, reward: Any, terminated: Any = False) -> Outcome:
    if terminated not in (False, True):
        raise ValueError
    hash(successor := plain(successor))
    return chance, successor, reward, bool(terminated)


def plain(label: Any) -> Any:
    """A label in Python's own types."""
    label = label.tolist() if isinstance(label, np.generic | np.ndarray) else label
    return tuple(label) if isinstance(label, list) else label


def pack_table(table: OutcomeTable) -> Parts:
    """A transition that ends the episode in a state that is otherwise live leads to one more state, "end"."""
    return pack_transitions(_rows(table), table)


def _is_over(state: Label, outcome: Outcome) -> bool:
    _, successor, reward, terminated = outcome
    paid = reward.values() if isinstance(reward, Mapping) else [reward]
    return terminated and successor == state and all(amount == 0 for amount in paid)


def _rows(table: OutcomeTable) -> Iterator[tuple[Any, ...]]:
    over = {
        state
        for state, actions in table.items()
        if all(_is_over(state, outcome) for outcomes in actions.values() for outcome in outcomes)
    }
    end = end_label(table)
    for state, actions in table.items():
        for action, outcomes in () if state in over else actions.items():
            for chance, successor, reward, terminated in outcomes:
                if not terminated and successor not in table:
                    hint = suggestion(successor, table) if isinstance(successor, str) else ""
                    raise ModelError(f"State {state!r}, action {action!r}: the table has no state {successor!r}.{hint}")
                yield state, action, end if terminated and successor not in over else successor, chance, reward
