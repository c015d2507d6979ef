"""Topological value iteration: each strongly connected component is solved after all those that it leads to."""

import numpy as np

from mdpkit import engine, progress
from mdpkit.errors import RoundingError
from mdpkit.kernels.ordered import settle_components
from mdpkit.kernels.table import Array
from mdpkit.planning.auto import tuning
from mdpkit.planning.methods import Method, Search
from mdpkit.planning.operators import Operator
from mdpkit.planning.operators.stored import StoredRows


def by_components(operator: Operator, search: Search, method: Method) -> Array | None:
    """Sweeps settle most components. The slow ones that are ready at the same time go to `method` together."""
    n, stored = operator.n_states, operator.stored()
    if not stored or not (found := stored.graph.components_up_to(max(min(100, n // 2), n // tuning.PARTS))):
        return None
    (label, order, bounds), count, size = found, len(found.bounds) - 1, stored.table.size
    goal = search.goal / 2
    values, slow = np.where(stored.terminal, 0.0, -np.inf), np.empty(n)
    spare, begin, turns = tuning.WORK_APART * n // size, 0, tuning.MOST_APART + size // tuning.WORK_APART
    while True:
        arguments = stored.leaving, order, bounds, begin, goal, tuning.COMPONENT_SWEEPS, spare, values, slow
        engine.run(settle_components, *arguments, work=2 * size)
        if not len(waiting := np.flatnonzero(values == np.inf)):
            break
        values[waiting], begin, turns = -np.inf, int(label[waiting].min()), turns - 1
        states = waiting[slow[waiting] < np.inf] if turns else np.flatnonzero(values == -np.inf)
        values[states] = _solve_apart(
            stored, states, values, slow[states] if turns else np.zeros(len(states)), goal, method
        )
    search.route["components"] = f"{count:,} components in turn, as none leads back to an earlier one"
    search.warm = True
    return values


def _solve_apart(stored: StoredRows, states: Array, values: Array, guess: Array, goal: float, method: Method) -> Array:
    part, warm = stored.isolate(states, values)[0], False
    for step in method(part, np.append(guess, np.zeros(part.n_states - len(states))), Search(warm=warm, goal=goal)):
        progress.report(f"solving {len(states):,} states apart: the residual is {step.residual:.1e}")
        if not step.scale < 1e300:
            raise RoundingError("The values are too large for floats.")
        if step.residual <= max(goal, step.rounding):
            break
    return step.backed_up[: len(states)]
