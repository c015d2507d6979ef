"""Where an episode is over."""

import numpy as np

from mdpkit.kernels.table import Array, spans
from mdpkit.models.checks import Numbers
from mdpkit.planning.graph import absorbing


def resting(numbers: Numbers) -> Array:
    """Whether each state is terminal, or else is never left and pays nothing: the only end that a matrix can show."""
    table, result = numbers.table, absorbing(numbers.table)
    states = np.flatnonzero(result)
    bounds = table.offsets if numbers.payoffs is None else table.starts[table.offsets]
    paid = (table.rewards if numbers.payoffs is None else numbers.payoffs)[spans(bounds, states)]
    result[np.repeat(states, bounds[states + 1] - bounds[states])[paid != 0]] = False
    return result
