"""Finds the states that a step function reaches."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

from mdpkit import progress
from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.table import INDEX
from mdpkit.models.builders.packing import Parts, number_array, pack_outcomes
from mdpkit.models.labels import Label, Labels

MAX_STATES = 2_000_000
MAX_OUTCOMES = 2_000_000  # of one state
REPORT_EVERY = 1024  # states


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
    codes: dict[Label, int] = {}
    counts, actions, successors = array("I"), array("I"), array("I")
    probabilities, payoffs = [], []
    for source, state in enumerate(states):  # the list grows meanwhile
        if not hasattr(yielded := () if state in ends else step(state), "__iter__") and yielded:
            raise ModelError(f"State {state!r}: the step function must yield its outcomes, not return {yielded!r}.")
        outcomes = list(islice(yielded or (), MAX_OUTCOMES + 1))
        if len(outcomes) > MAX_OUTCOMES:
            raise ModelError(f"State {state!r}: the step function yields more than {MAX_OUTCOMES:,} outcomes.")
        for outcome in outcomes:
            try:
                action, successor, probability, reward = outcome
                position = positions.setdefault(successor, len(states)) if probability else source
                actions.append(codes.setdefault(action, len(codes)))
            except (TypeError, ValueError):
                raise ModelError(
                    f"State {state!r}: the step function must yield (action, next_state, probability, reward), with a"
                    f" hashable action and state, not {outcome!r}."
                ) from None
            if position == len(states):
                states.append(successor)
            successors.append(position)
            probabilities.append(probability)
            payoffs.append(reward)
        counts.append(len(outcomes))
        if len(states) > max_states:
            raise ModelError(
                f"More than {max_states:,} states can be reached, such as {states[-1]!r}. If they are endless, cap what"
                " grows in the step function; if not, raise the limit with max_states."
            )
        if source % REPORT_EVERY == REPORT_EVERY - 1:
            progress.report(f"Exploring: {source + 1:,} of {len(states):,} states found so far")

    sources = np.repeat(np.arange(len(states), dtype=INDEX), np.asarray(counts))
    labels = Labels(tuple(states)), Labels(tuple(codes), "action")

    def place(entry: int) -> str:
        return f"State {states[sources[entry]]!r}, action {labels[1][actions[entry]]!r}"

    numbers = number_array(probabilities, "probability", place), number_array(payoffs, "reward", place)
    return pack_outcomes(*labels, sources, np.asarray(actions), np.asarray(successors), *numbers)
