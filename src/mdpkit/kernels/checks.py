"""The one pass that checks a new model's rows."""

from mdpkit.kernels.hints import any_order
from mdpkit.kernels.table import Table


@any_order
def survey_rows(first: int, last: int, table: Table) -> tuple[bool, float, int]:
    """Whether all entries are positive and lead to states, the worst distance of a sum from 1, and the longest row."""
    starts, successors, probabilities = table.starts, table.successors, table.probabilities
    n_states = len(table.offsets) - 1
    faults, drift, width = 0, 0.0, 0
    for entry in range(starts[first], starts[last]):
        faults += (successors[entry] >= n_states) | (not probabilities[entry] > 0)
    for row in range(first, last):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total += probabilities[entry]
        drift = max(drift, abs(total - 1))
        width = max(width, starts[row + 1] - starts[row] + 0)
    return faults == 0, drift, width
