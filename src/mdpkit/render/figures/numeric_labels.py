"""Labels that are numbers, or pairs of them, and so say where to draw a state or an action."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mdpkit.kernels.table import Array
from mdpkit.models.mdp import MDP


def own_coordinates(mdp: MDP) -> tuple[Array, Array] | None:
    """The states whose labels are coordinates, and those. Only terminal states, such as "end", may have none."""
    everyone = np.arange(len(mdp.states))
    if isinstance(mdp.states.items, range):
        return everyone, mdp.states.array()[:, None].astype(float)
    labels = mdp.states.array()
    for states in (everyone, everyone[~mdp.table.terminal]):
        if (at := as_points(labels[states].tolist())) is not None:
            return states, at
    return None


def as_points(labels: Sequence[Any]) -> Array | None:
    """Labels from a spreadsheet are text, so "3" counts as a number."""
    with suppress(ValueError, TypeError, OverflowError):
        at = np.array(labels, float).reshape(len(labels), -1)
        if at.shape[1] in (1, 2) and np.isfinite(at).all():
            return at
    return None
