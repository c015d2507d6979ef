"""Sets of states, as users name them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mdpkit.errors import ModelError, suggestion
from mdpkit.kernels.table import Array, Table, boundaries, frozen
from mdpkit.models.builders.packing import Parts
from mdpkit.models.checks import Numbers
from mdpkit.models.labels import Labels


def state_set(given: Any, states: Labels, labels: Mapping[str, Array]) -> Array:
    """Whether each state is in a set.

    The set is a state, a label, a list of these, a boolean for each state, or a function that says so of a state.
    """
    if callable(given):
        return frozen(np.fromiter(map(bool, map(given, states)), bool, len(states)))
    if isinstance(given, str) or not isinstance(given, Iterable) or (isinstance(given, tuple) and given in states):
        given = [given]
    members = given if isinstance(given, np.ndarray) else list(given)
    if _is_mask(members, states):
        return frozen(np.array(members, bool))
    marks = np.zeros(len(states), bool)
    if _are_positions(members, states):
        marks[members] = True
        return frozen(marks)
    for member in members.tolist() if isinstance(members, np.ndarray) else members:
        marks[_place(member, states, labels)] = True
    return frozen(marks)


def _is_mask(members: Any, states: Labels) -> bool:
    if not len(members) or not all(isinstance(member, bool | np.bool_) for member in members[:: len(members) // 9 + 1]):
        return False
    if not isinstance(members, np.ndarray) and all(isinstance(state, bool) for state in states):
        return False
    if np.shape(members) != (len(states),):
        raise ModelError(f"A set of states given as booleans needs one for each of the {len(states):,} states.")
    return True


def _are_positions(members: Any, states: Labels) -> bool:
    """Whether the states are numbered from 0, and these are some of the numbers. They then need no looking up."""
    if states.items != range(len(states)) or not len(members):
        return False
    if isinstance(members, np.ndarray):
        whole = members.dtype.kind in "iu" and members.ndim == 1
    else:
        whole = set(map(type, members)) == {int}
    return bool(whole and np.min(members) >= 0 and np.max(members) < len(states))


def _place(member: Any, states: Labels, labels: Mapping[str, Array]) -> Any:
    """A state's position, or a label's booleans."""
    if not isinstance(member, str) or not labels:
        return states.index(member)
    if member in labels:
        if (position := states.find(member)) is not None and not labels[member][position]:
            raise ModelError(f"{member!r} is both a state and the label of other states. Rename the label.")
        return labels[member]
    if member not in states:
        known = f"The labels are {Labels(list(labels)).listing(most=20)}."
        raise ModelError(f"The model has no state or label {member!r}.{suggestion(member, labels)} {known}")
    return states.index(member)


def ending_in(parts: Parts, ends: Array) -> Parts:
    """The same model, but these states are terminal. Nothing is copied if they already are."""
    table, payoffs = parts.numbers
    if not (ends & ~table.terminal).any():
        return parts
    counts, lengths = np.diff(table.offsets), np.diff(table.starts)
    rows, entries = np.repeat(~ends, counts), np.repeat(~ends, np.diff(table.starts[table.offsets]))
    runs = boundaries(counts * ~ends), boundaries(lengths[rows])
    table = Table.of(*runs, table.successors[entries], table.probabilities[entries], table.rewards[rows])
    return parts._replace(
        numbers=Numbers(table, None if payoffs is None else frozen(payoffs[entries])),
        action_codes=None if parts.action_codes is None else frozen(parts.action_codes[rows]),
    )
