"""Where an episode is over."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels.checks import mark_closed
from mdpkit.kernels.table import Array, Table, frozen, spans
from mdpkit.models.checks import Numbers


def closed_states(table: Table) -> Array:
    """Whether no action leaves each state."""
    result = np.empty(table.n_states, bool)
    engine.run_split(mark_closed, table.n_states, table, result, work=table.n_states)
    return result


def absorbing_states(numbers: Numbers) -> Array:
    """Whether each state is terminal, or else is never left and pays nothing: the only end that a matrix can show."""
    (table, payoffs), result = numbers, closed_states(numbers.table)
    states, bounds = np.flatnonzero(result), table.offsets if payoffs is None else table.starts[table.offsets]
    paid = (table.rewards if payoffs is None else payoffs)[spans(bounds, states)]
    result[np.repeat(states, bounds[states + 1] - bounds[states])[paid != 0]] = False
    return frozen(result)
