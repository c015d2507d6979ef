"""Where an episode is over."""

import numpy as np

from mdpkit.kernels.table import Array, frozen, spans
from mdpkit.models.checks import Numbers


def absorbing_states(numbers: Numbers) -> Array:
    """Whether each state is terminal, or else is never left and pays nothing: the only end that a matrix can show."""
    table, payoffs = numbers
    result, bounds = table.terminal, table.starts[table.offsets]
    live = np.flatnonzero(~result)
    looping = live[table.successors[bounds[live]] == live]  # the first outcome rules out most states
    result[looping] = True
    entries = spans(bounds, looping)
    owners = np.repeat(looping, bounds[looping + 1] - bounds[looping])
    result[owners[table.successors[entries] != owners]] = False
    if payoffs is None:
        owners = np.repeat(looping, table.offsets[looping + 1] - table.offsets[looping])
        result[owners[table.rewards[spans(table.offsets, looping)] != 0]] = False
    else:
        result[owners[payoffs[entries] != 0]] = False
    return frozen(result)
