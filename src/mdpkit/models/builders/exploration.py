"""Finds the states that a step function reaches."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import count, islice
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np

from mdpkit import progress
from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.table import INDEX, Array
from mdpkit.models.builders.packing import Parts, joined_rewards, number_array, pack_outcomes, reward_array
from mdpkit.models.checks import RESIDUE
from mdpkit.models.labels import Label, Labels

MAX_STATES = 2_000_000
MAX_OUTCOMES = 2_000_000  # of one state
BATCH = 2048  # outcomes held as Python objects: few enough to stay in the processor's cache

_FORM = "the step function must yield (action, next_state, probability, reward), with a hashable action and state"


def start_distribution(start: Any) -> Mapping[Label, Any]:
    """A state, a collection of equally likely ones, or {state: probability}."""
    if isinstance(start, Mapping):
        return start
    try:
        one = isinstance(start, Hashable) and not isinstance(start, range) and not hasattr(start, "__next__")
        states = dict.fromkeys([start] if one else start.tolist() if isinstance(start, np.ndarray) else start)
    except TypeError as error:
        raise ModelError(f"A state must be hashable, such as a string or a tuple: {error}.") from None
    return {state: Fraction(1, len(states)) for state in states}


def explore(
    starts: Iterable[Label], step: Callable[[Any], Iterable[Sequence[Any]] | None], max_states: int, ends: set[Label]
) -> Parts:
    """Breadth first from the starts. An outcome that cannot happen is not followed."""
    check_count("max_states", max_states, least=1)
    if not callable(step):
        raise ModelError(f"from_function takes the start and then a step function, not {step!r}.")
    states = list(starts)
    positions = {state: position for position, state in enumerate(states)}
    find, columns = positions.get, _Columns(states)
    counts, actions, successors, probabilities, rewards = columns.batch
    for source, state in enumerate(states):  # the list grows meanwhile
        yielded = () if ends and state in ends else step(state)
        try:
            outcomes = islice(yielded or (), MAX_OUTCOMES + 1)
        except TypeError:
            raise ModelError(
                f"State {state!r}: the step function must yield its outcomes, not return {yielded!r}."
            ) from None
        before = len(actions)
        for outcome in outcomes:  # the hot loop: every check that can wait is made on a whole batch
            try:
                action, successor, probability, reward = outcome
                position = find(successor)
            except (TypeError, ValueError):
                raise ModelError(f"State {state!r}: {_FORM}, not {outcome!r}.") from None
            if position is None:
                position = source
                if probability and not (isinstance(probability, float) and -RESIDUE <= probability < 0):
                    position = positions[successor] = len(states)
                    states.append(successor)
            actions.append(action)
            successors.append(position)
            probabilities.append(probability)
            rewards.append(reward)
        counts.append(len(actions) - before)
        if len(states) > max_states:
            raise ModelError(
                f"More than {max_states:,} states can be reached, such as {states[-1]!r}. If they are endless, cap what"
                " grows in the step function; if not, raise the limit with max_states."
            )
        if len(actions) >= BATCH:
            columns.store_batch()
            progress.report(f"Exploring: {source + 1:,} of {len(states):,} states found so far")
    columns.store_batch()
    return columns.parts()


class _Columns:
    """The outcomes found so far. They are gathered in the lists of `batch`, and then stored as arrays."""

    def __init__(self, states: list[Label]) -> None:
        self.batch: tuple[list[Any], ...] = [], [], [], [], []
        self._states, self._states_stored = states, 0
        self._codes: dict[Label, int] = defaultdict(count().__next__)  # a new action gets the next number
        self._stored: list[tuple[Array, ...]] = []

    def store_batch(self) -> None:
        counts, actions, successors, probabilities, rewards = self.batch
        first, self._states_stored = self._states_stored, self._states_stored + len(counts)
        if counts and counts[-1] > MAX_OUTCOMES:
            state = self._states[self._states_stored - 1]
            raise ModelError(f"State {state!r}: the step function yields more than {MAX_OUTCOMES:,} outcomes.")
        sources = np.repeat(np.arange(first, self._states_stored, dtype=INDEX), _indices(counts))

        def place(entry: int) -> str:
            return f"State {self._states[sources[entry]]!r}, action {actions[entry]!r}"

        try:
            codes = itemgetter(*actions)(self._codes) if len(actions) > 1 else [self._codes[each] for each in actions]
        except TypeError as error:
            entry = next((at for at, action in enumerate(actions) if not isinstance(action, Hashable)), 0)
            raise ModelError(f"{place(entry)}: {_FORM} ({error}).") from None
        numbers = number_array(probabilities, "probability", place), reward_array(rewards, place)
        self._stored.append((sources, _indices(codes), _indices(successors), *numbers))
        for column in self.batch:
            column.clear()

    def parts(self) -> Parts:
        labels = Labels(tuple(self._states)), Labels(tuple(self._codes), "action")
        *columns, rewards = zip(*self._stored, strict=True)
        sources, actions, successors, probabilities = map(np.concatenate, columns)
        return pack_outcomes(*labels, sources, actions, successors, probabilities, joined_rewards(rewards))


def _indices(numbers: Sequence[int]) -> Array:
    return np.frombuffer(Struct(f"{len(numbers)}I").pack(*numbers), INDEX)  # several times quicker than `np.array`
