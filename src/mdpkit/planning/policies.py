"""Reads a policy in any of its forms, and makes the Markov chain that follows it."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array, Table, boundaries, spans
from mdpkit.models.checks import SUM_TOLERANCE, Numbers, row_sums
from mdpkit.models.labels import Label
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
        for state, choice in policy.items():
            choices[mdp.states.index(state)] = choice
    elif isinstance(policy, list | tuple | np.ndarray) and len(policy) == len(mdp.states):
        choices = policy.tolist() if isinstance(policy, np.ndarray) else policy
    else:
        raise ModelError(f"A policy is {FORMS}.")
    return _weights_of_choices(mdp, choices)


def _weights_of_choices(mdp: MDP, choices: list[Any]) -> Array:
    table, find = mdp.table, mdp.action_labels.find
    codes = np.array([-1 if (code := find(choice)) is None else code for choice in choices])
    weights = (mdp.action_codes() == np.repeat(codes, np.diff(table.offsets))).astype(float)
    # A terminal state needs no action, and whatever is given for it is never taken.
    unmatched = np.flatnonzero((row_sums(table.offsets, weights) == 0) & ~table.terminal).tolist()
    weights = weights.astype(object) if unmatched else weights
    for position in unmatched:
        state, choice = mdp.states[position], choices[position]
        if choice is not None:
            for action, chance in _checked(state, choice if isinstance(choice, Mapping) else [(choice, 1)]):
                weights[mdp.row(state, action)] = chance
    return np.asarray(weights)


def _checked(state: Label, choice: Any) -> list[tuple[Any, Any]]:
    chances = list(choice.items() if isinstance(choice, Mapping) else choice)
    for action, chance in chances:
        if not isinstance(chance, Real) or not float(chance) >= 0:
            raise ModelError(f"State {state!r}, action {action!r}: the policy's probability is {chance!r}.")
    if abs((total := float(sum(chance for _, chance in chances))) - 1) > SUM_TOLERANCE:
        raise ModelError(f"State {state!r}: the policy's probabilities sum to {total:.10g}, not 1.")
    return chances


def likeliest_rows(table: Table, weights: Array) -> Array:
    """The first of each state's most probable rows."""
    rows = np.flatnonzero(weights)
    owners = table.owners()[rows]
    order = np.lexsort((-rows, weights[rows].astype(float), owners))
    policy = np.full(table.n_states, NONE, INDEX)
    policy[owners[order]] = rows[order]
    return policy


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
