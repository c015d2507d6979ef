"""Reads a policy in any of its forms, and makes the Markov chain that follows it."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress
from numbers import Real
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array, Table, boundaries, spans
from mdpkit.models.builders.packing import number_array
from mdpkit.models.checks import RESIDUE, Numbers, row_sums, rows_not_summing_to_one, sums_to_one
from mdpkit.models.labels import tupled
from mdpkit.models.mdp import MDP
from mdpkit.rational import fractions

FORMS = (
    "{state: action}, {state: {action: probability}}, 'uniform', a solution, an action for each state in order, or a"
    " matrix of probabilities with a row for each state"
)


def policy_weights(mdp: MDP, policy: Any, exact: bool = False) -> Array:
    """The probability of each row of the table."""
    weights = _weights(mdp, policy)
    if (undecided := (row_sums(mdp.table.offsets, weights) == 0) & ~mdp.table.terminal).any():
        raise ModelError(f"The policy has no action for state {mdp.states[int(undecided.argmax())]!r}.")
    return normalised(mdp.table, weights, exact)


def normalised(table: Table, weights: Array, exact: bool) -> Array:
    """In fractions or in floats, adding up to 1 in each state."""
    weights = fractions(weights) if exact else weights.astype(float)
    return np.asarray(weights / np.repeat(row_sums(table.offsets, weights), np.diff(table.offsets)))


def _weights(mdp: MDP, policy: Any) -> Array:
    if isinstance(policy, str) and policy == "uniform":
        return np.ones(len(mdp.table.rewards))
    if hasattr(policy, "row_weights"):  # a solution
        if policy.mdp.table.offsets is mdp.table.offsets:
            return np.asarray(policy.row_weights)
        if (shared := _shared_rows(policy.mdp, mdp)) is not None:
            return np.asarray(policy.row_weights[shared])
        policy = {state: policy.action_probabilities(state) or None for state in mdp.states}
    elif hasattr(policy, "to_dict"):  # from pandas
        policy = policy.to_dict("index") if policy.ndim == 2 else policy.to_dict()
    elif callable(policy):
        policy = {state: policy(state) for state, ends in zip(mdp.states, mdp.table.terminal, strict=True) if not ends}
    if isinstance(policy, Mapping):
        choices: Any = [None] * len(mdp.states)
        positions = dict(zip(mdp.states, range(len(choices)), strict=True))  # quicker than asking a grid for each
        for state, choice in policy.items():
            choices[positions[state] if state in positions else mdp.states.index(state)] = choice
    elif isinstance(policy, list | tuple | np.ndarray) and len(policy) == len(mdp.states):
        choices = policy.tolist() if isinstance(policy, np.ndarray) else policy
        if _is_matrix(mdp, choices):
            return _weights_of_matrix(mdp, policy)
    elif isinstance(policy, list | tuple | np.ndarray):
        raise ModelError(f"The policy has {len(policy):,} rows, but the model has {len(mdp.states):,} states.")
    else:
        raise ModelError(f"A policy is {FORMS}.")
    return _weights_of_choices(mdp, choices)


def _shared_rows(whole: MDP, part: MDP) -> Array | None:
    """Which of a model's rows another has, if that is the same model with perhaps more terminal states."""
    if whole.states is not part.states or whole.action_labels is not part.action_labels:
        return None
    counts, acting = np.diff(whole.table.offsets), ~part.table.terminal
    rows, alike = np.repeat(acting, counts), np.array_equal(counts * acting, np.diff(part.table.offsets))
    return rows if alike and np.array_equal(whole.action_codes()[rows], part.action_codes()) else None


def _is_matrix(mdp: MDP, choices: Sequence[Any]) -> bool:
    """Whether the choices are rows of numbers, and not actions that are tuples."""
    if not all(isinstance(choice, list | tuple | np.ndarray) for choice in choices):
        return False
    live = compress(choices, ~mdp.table.terminal)
    return not all(tupled(choice) in mdp.action_labels for choice in live)


def _weights_of_matrix(mdp: MDP, rows: Any) -> Array:
    """From `rows[s][a]`, with the actions in the order of `mdp.action_labels`."""
    table, width = mdp.table, len(mdp.action_labels)

    def place(cell: int) -> str:
        return f"State {mdp.states[cell // width]!r}, action {mdp.action_labels[cell % width]!r}"

    if lengths := set(map(len, rows)) - {width}:
        raise ModelError(f"A policy matrix needs a column for each of the {width} actions, not {lengths.pop()}.")
    cells = np.asarray(rows).ravel() if isinstance(rows, np.ndarray) else chain.from_iterable(rows)
    chances = number_array(cells, "policy's probability", place)
    taken, live = table.owners().astype(int) * width + mdp.action_codes(), np.repeat(~table.terminal, width)
    floats, missing = chances.astype(float), live.copy()
    missing[taken] = False
    if len(wrong := np.flatnonzero(missing & (abs(floats) > RESIDUE))):
        raise ModelError(f"{place(wrong[0])}: the policy takes this action, but the state does not have it.")
    if len(wrong := taken[~(floats[taken] >= -RESIDUE)]):
        raise ModelError(f"{place(wrong[0])}: the policy's probability is {floats[wrong[0]]}.")
    wrong = rows_not_summing_to_one(table.offsets, floats[taken])
    if len(wrong := wrong[~table.terminal[wrong]]):
        total = row_sums(table.offsets, floats[taken])[wrong[0]]
        raise ModelError(f"State {mdp.states[wrong[0]]!r}: the policy's probabilities sum to {total:.10g}, not 1.")
    return np.asarray(np.maximum(chances[taken], 0))


def _weights_of_choices(mdp: MDP, choices: list[Any]) -> Array:
    table, codes = mdp.table, _codes(mdp, choices)
    weights = (mdp.action_codes() == np.repeat(codes, np.diff(table.offsets))).astype(float)
    # A terminal state needs no action, and whatever is given for it is never taken.
    unmatched = np.flatnonzero((row_sums(table.offsets, weights) == 0) & ~table.terminal).tolist()
    given = [
        (position, action, chance)
        for position in unmatched
        if (choice := choices[position]) is not None
        for action, chance in _checked(mdp, position, choice)
    ]
    if given:
        positions, actions, chances = zip(*given, strict=True)
        weights = weights if set(map(type, chances)) <= {float, int} else weights.astype(object)
        weights[_rows(mdp, positions, actions)] = chances
        weights = np.maximum(weights, 0)
    return np.asarray(weights)


def _codes(mdp: MDP, actions: Sequence[Any]) -> Array:
    """The position of each action among the model's, or -1."""
    return np.array([-1 if code is None else code for code in map(mdp.action_labels.find, actions)], int)


def _rows(mdp: MDP, positions: Sequence[int], actions: Sequence[Any]) -> Array:
    """The row of each action in the state at that position."""
    width = len(mdp.action_labels) + 1
    keys = mdp.table.owners().astype(int) * width + mdp.action_codes()
    wanted, order = np.array(positions) * width + _codes(mdp, actions), np.argsort(keys, kind="stable")
    rows = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    for unknown in np.flatnonzero(keys[rows] != wanted).tolist():  # the model says what is wrong
        rows[unknown] = mdp.row(mdp.states[positions[unknown]], actions[unknown])
    return np.asarray(rows)


def _checked(mdp: MDP, position: int, choice: Any) -> Iterable[tuple[Any, Any]]:
    """The actions of one state's choice, with their probabilities."""
    if not isinstance(choice, Mapping):
        return [(choice, 1)]
    for action, chance in choice.items():
        if not isinstance(chance, (float, Real)) or not float(chance) >= -RESIDUE:  # `float` is the quicker test
            state = mdp.states[position]
            raise ModelError(f"State {state!r}, action {action!r}: the policy's probability is {chance!r}.")
    if not sums_to_one(choice.values()):
        total = float(sum(choice.values()))
        raise ModelError(f"State {mdp.states[position]!r}: the policy's probabilities sum to {total:.10g}, not 1.")
    return [(action, chance) for action, chance in choice.items() if chance or action not in mdp.action_labels]


def likeliest_rows(table: Table, weights: Array) -> Array:
    """The first of each state's most probable rows."""
    policy = np.full(table.n_states, NONE, INDEX)
    policy[~table.terminal] = first_best_rows(table.offsets, weights.astype(float))
    return policy


def first_best_rows(offsets: Array, numbers: Array) -> Array:
    """For each state that has rows, the first with its greatest number."""
    counts = np.diff(offsets)
    firsts = offsets[:-1][counts > 0].astype(np.intp)
    best = np.flatnonzero(numbers == np.repeat(np.maximum.reduceat(numbers, firsts), counts[counts > 0]))
    return np.asarray(best[np.searchsorted(best, firsts)])


def mixed(numbers: Numbers, weights: Array) -> Numbers:
    """One row for each state, with the outcomes of all its actions, weighted, and the reward of each outcome."""
    table, rows = numbers.table, np.flatnonzero(weights)
    entries, lengths = spans(table.starts, rows), np.diff(table.starts)[rows]
    probabilities = table.probabilities[entries] * np.repeat(weights[rows], lengths)
    payoffs = np.repeat(table.rewards[rows], lengths) if numbers.payoffs is None else numbers.payoffs[entries]
    acting = ~table.terminal
    sizes = np.bincount(table.owners()[rows], lengths, table.n_states)[acting].astype(INDEX)
    rewards = np.zeros(len(sizes), payoffs.dtype)
    moves = Table.of(boundaries(acting), boundaries(sizes), table.successors[entries], probabilities, rewards)
    return Numbers(moves, payoffs).expected()
