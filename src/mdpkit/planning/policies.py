"""Reads a policy in any of its forms, and makes the Markov chain that follows it."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array, Table, boundaries, spans
from mdpkit.models.checks import SUM_TOLERANCE, Numbers, row_sums
from mdpkit.models.mdp import MDP
from mdpkit.rational import fractions

FORMS = "{state: action}, {state: {action: probability}}, 'uniform', a solution, or an action for each state in order"


def policy_weights(mdp: MDP, policy: Any, exact: bool = False) -> Array:
    """The probability of each row of the table."""
    weights = _weights(mdp, policy)
    for state in np.flatnonzero((row_sums(mdp.table.offsets, weights) == 0) & ~mdp.table.terminal)[:1]:
        raise ModelError(f"The policy has no action for state {mdp.states[state]!r}.")
    weights = fractions(weights) if exact else weights.astype(float)
    return np.asarray(weights / np.repeat(row_sums(mdp.table.offsets, weights), np.diff(mdp.table.offsets)))


def _weights(mdp: MDP, policy: Any) -> Array:
    if isinstance(policy, str) and policy == "uniform":
        return np.ones(len(mdp.table.rewards))
    if hasattr(policy, "row_weights"):  # a solution
        if policy.mdp.table.offsets is mdp.table.offsets:
            return np.asarray(policy.row_weights)
        policy = {state: policy.action_probabilities(state) or None for state in mdp.states}
    elif callable(policy):
        policy = {state: policy(state) for state, ends in zip(mdp.states, mdp.table.terminal, strict=True) if not ends}
    if isinstance(policy, Mapping):
        choices: Any = [None] * len(mdp.states)
        positions = dict(zip(mdp.states, range(len(choices)), strict=True))  # quicker than asking a grid for each
        for state, choice in policy.items():
            choices[positions[state] if state in positions else mdp.states.index(state)] = choice
    elif isinstance(policy, list | tuple | np.ndarray) and len(policy) == len(mdp.states):
        choices = policy.tolist() if isinstance(policy, np.ndarray) else policy
    else:
        raise ModelError(f"A policy is {FORMS}.")
    return _weights_of_choices(mdp, choices)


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
        if not isinstance(chance, (float, Real)) or not float(chance) >= 0:  # asking about `float` is much quicker
            state = mdp.states[position]
            raise ModelError(f"State {state!r}, action {action!r}: the policy's probability is {chance!r}.")
    if abs((total := float(sum(choice.values()))) - 1) > SUM_TOLERANCE:
        raise ModelError(f"State {mdp.states[position]!r}: the policy's probabilities sum to {total:.10g}, not 1.")
    return choice.items()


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
    chain = Table.of(boundaries(acting), boundaries(sizes), table.successors[entries], probabilities, rewards)
    return Numbers(chain, payoffs).expected()
