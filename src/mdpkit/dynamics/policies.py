"""Reads a policy that takes one action in each state, without the model's table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mdpkit.dynamics.simulator import Simulator
from mdpkit.dynamics.solution import RuleSolution
from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array
from mdpkit.models.labels import tupled
from mdpkit.planning.results.solution import Solution


def slots_of(simulator: Simulator, policy: Any) -> Array | None:
    """The slot of each state's action; or `None` for any other form of policy, such as one that draws lots."""
    if isinstance(policy, RuleSolution) and policy.simulator is simulator:
        return policy.answer.policy
    if (choices := _choices(simulator, policy)) is None or any(isinstance(each, Mapping) for each in choices):
        return None
    slots, live = np.full(len(choices), NONE, INDEX), np.flatnonzero(~simulator.terminal)
    labels = simulator.all_actions()
    codes = np.array([-1 if code is None else code for code in map(labels.find, choices)], np.int64)
    if callable(simulator.first.rule.actions):
        for states, slots_here, codes_here in simulator.all_pairs(labels):
            taken = codes_here == codes[states]
            slots[states[taken]] = slots_here[taken]
    else:
        slots[live] = np.where(codes[live] < 0, NONE, codes[live])
    allowed = simulator.first.count(simulator.states.cells[live], slots[live]).rows
    if not allowed.all():
        state, choice = simulator.states[position := live[allowed.argmin()]], choices[position]
        if choice is None:
            raise ModelError(f"The policy has no action for state {state!r}.")
        raise ModelError(f"State {state!r} has no action {choice!r}.")
    return slots


def _choices(simulator: Simulator, policy: Any) -> Sequence[Any] | None:
    states = simulator.states
    if isinstance(policy, Solution) and policy.weights is None:
        same = len(policy.mdp.states) == len(states) and policy.mdp.states == states
        return policy.policy.tolist() if same else [policy.action(state) for state in states]
    if isinstance(policy, Mapping):
        choices = [policy.get(state) for state in states]
        if len(policy) > sum(choice is not None for choice in choices):  # some key is not a state as it stands
            for state, choice in policy.items():
                choices[states.index(state)] = choice
        return list(map(tupled, choices))
    if callable(policy):
        return [None if ends else tupled(policy(state)) for state, ends in zip(states, simulator.terminal, strict=True)]
    if isinstance(policy, list | tuple | np.ndarray) and len(policy) == len(states):
        are_actions = np.ndim(policy[0]) == 0 or getattr(policy, "shape", ()) == (len(states),)  # or rows of chances
        return (policy.tolist() if isinstance(policy, np.ndarray) else policy) if are_actions else None
    return None
