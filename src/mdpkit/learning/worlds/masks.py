"""Action masks, in the forms of Gymnasium's `space.sample` and of Stable-Baselines3's `action_masks`."""

from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array

EITHER = 2  # in Gymnasium's mask of a MultiBinary space, where 0 and 1 stand for themselves

Choices = int | tuple[int, ...]  # how many actions there are or, where they have axes, how many along each


def allowed_actions(mask: Any, choices: Choices) -> Array:
    """Whether the mask allows each action."""
    with suppress(TypeError, ValueError, LookupError):
        if isinstance(choices, int):
            if (allowed := np.asarray(mask, bool)).shape == (choices,):
                return allowed
        elif tuple(map(len, axes := _by_axis(mask, choices))) == choices and all(axis.ndim == 1 for axis in axes):
            return np.asarray(reduce(np.logical_and.outer, axes)).ravel()
    if isinstance(choices, int):
        raise ModelError(f"A mask needs one item for each of the {choices} actions, not {mask!r}.")
    raise ModelError(
        f"A mask needs a part for each axis of the actions, of the lengths {choices}, as a tuple or laid end to end,"
        f" not {mask!r}. To mask combinations, number them as one Discrete space."
    )


def _by_axis(mask: Any, choices: tuple[int, ...]) -> list[Array]:
    if np.ndim(mask[0]):
        return [np.asarray(part, bool) for part in mask]
    flat = np.asarray(mask)
    if len(flat) == len(choices) and set(choices) == {2} and flat.dtype.kind == "i":
        return [(fixed == np.arange(2)) | (fixed == EITHER) for fixed in flat]
    return np.split(flat.astype(bool), np.cumsum(choices[:-1]))
