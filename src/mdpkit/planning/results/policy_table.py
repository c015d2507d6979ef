"""A policy apart from its model's rows: the code of each state's action at each stage."""

from typing import NamedTuple

import numpy as np

from mdpkit.kernels.table import INDEX, NONE, Array
from mdpkit.models.labels import Label, Labels
from mdpkit.planning.results.behaviour import Behaviour


class PolicyTable(NamedTuple):
    actions: Labels
    codes: Array  # for 1, 2, ... decisions left, each state's likeliest action, or NONE; one row if it never changes
    mixtures: Array  # a row of (stage, state, action, probability) for each choice of the states that randomise


def policy_table(behaviour: Behaviour) -> PolicyTable:
    plan = behaviour.rows[None] if behaviour.plan is None else behaviour.plan
    actions: dict[Label, int] = {}
    codes, mixtures = np.full(plan.shape, NONE, INDEX), [np.zeros((0, 4))]
    for stage, rows in enumerate(plan):
        mdp = behaviour.mdp.with_left(stage + 1)
        known = np.array([actions.setdefault(action, len(actions)) for action in mdp.action_labels], INDEX)
        codes[stage, rows != NONE] = known[mdp.action_codes(rows[rows != NONE])]
        if (weights := behaviour.weights if behaviour.plan is None else behaviour.chances.get(stage + 1)) is not None:
            mixed = np.flatnonzero((weights > 0) & (weights < 1))
            columns = mdp.table.owners()[mixed], known[mdp.action_codes()[mixed]], weights[mixed].astype(float)
            mixtures.append(np.column_stack([np.full(len(mixed), stage), *columns]))
    return PolicyTable(Labels(tuple(actions), "action"), codes, np.concatenate(mixtures))
