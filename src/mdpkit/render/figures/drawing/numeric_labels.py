"""Labels that are numbers, or pairs of them, and so say where to draw a state or an action."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mdpkit.kernels.table import Array
from mdpkit.models.mdp import MDP


def own_coordinates(mdp: MDP, most: int = 2) -> tuple[Array, Array] | None:
    """The states whose labels are up to `most` numbers, and those numbers; `None` if too many labels are not.

    Terminal states, such as "end", need no numbers. Nor does one in fifty of the rest, such as "deal" before a game.
    """
    everyone = np.arange(len(mdp.states))
    if isinstance(mdp.states.items, range):
        return everyone, mdp.states.array()[:, None].astype(float)
    labels, live = mdp.states.array(), ~mdp.table.terminal
    is_text = np.array([isinstance(label, str) for label in labels])
    choices = [everyone, everyone[live]]
    if 50 * (live & is_text).sum() <= live.sum():
        choices.append(everyone[live & ~is_text])
    for states in choices:
        if (at := as_points(labels[states].tolist(), most)) is not None:
            return states, at
    return None


def as_points(labels: Sequence[Any], most: int = 1) -> Array | None:
    """A row of coordinates for each label. Labels from a spreadsheet are text, so "3" counts as a number."""
    with suppress(ValueError, TypeError, OverflowError):
        at = np.array(labels, float).reshape(len(labels), -1)
        if 1 <= at.shape[1] <= most and np.isfinite(at).all():
            return at
    return None
