"""Topological value iteration: each strongly connected component is solved after all those that it leads to."""

from dataclasses import replace

import numpy as np

from mdpkit import engine, progress
from mdpkit.errors import RoundingError
from mdpkit.graphs.graph import Components
from mdpkit.kernels.ordered import Aim, settle_components
from mdpkit.kernels.pace import Pace
from mdpkit.kernels.table import INDEX, Array
from mdpkit.linalg import solver
from mdpkit.planning.auto import tuning
from mdpkit.planning.methods import Method, Search
from mdpkit.planning.operators import Operator
from mdpkit.planning.operators.stored import StoredRows


def by_components(operator: Operator, values: Array, search: Search, method: Method) -> Array | None:
    """Values close to the optimum, if the components are small or known anyway."""
    n, stored = operator.n_states, operator.stored()
    limit = max(min(solver.DENSE_STATES, n // 2), n // tuning.PARTS)
    if not stored or n <= solver.DENSE_STATES or not (found := stored.graph.components_up_to(limit)):
        return None
    # At discount 1 the order pays even in a large component. With a discount, other sweeps are quick enough there.
    if (largest := np.diff(found.bounds).max()) > limit and stored.discount < 1:
        return None
    search.route["components"] = f"{len(found.bounds) - 1:,} components in turn, as none leads back to an earlier one"
    guess, (label, _, bounds) = values.copy() if search.warm else np.full(n, -np.inf), found
    inner, search.warm = replace(search, policy=None, goal=search.goal / 2), True
    if largest < max(tuning.LARGE_COMPONENT, limit):
        return _in_turn(stored, found, guess, inner, method)
    order = stored.graph.likely_order
    in_order = Components(label.take(order), np.arange(n, dtype=INDEX), bounds)
    guess[order] = _in_turn(stored.renumbered(order)[0], in_order, guess.take(order), inner, method)
    return guess


def _in_turn(stored: StoredRows, found: Components, guess: Array, search: Search, method: Method) -> Array:
    """Sweeps settle most components. The slow ones that are ready at the same time go to `method` together."""
    (label, order, bounds), size, values = found, stored.table.size, np.where(stored.terminal, 0.0, -np.inf)
    spare, begin, turns = tuning.WORK_APART * len(values) // size, 0, tuning.MOST_APART + size // tuning.WORK_APART
    # These sweeps read every entry, where the other methods read one policy's, or each shared row once.
    share = min(1.0, tuning.FEW_ACTIONS * len(values) / max(len(stored.table.rewards), 1)) * min(1, stored.work / size)
    aim = Aim(search.goal, search.may_fall, Pace(*(share * sweeps for sweeps in tuning.COMPONENT_SWEEPS)))
    while True:
        marked = np.zeros(len(values), bool)
        arguments = stored.leaving, order, bounds, begin, aim, spare, values, guess, marked
        engine.run(settle_components, *arguments, work=2 * size)
        if not len(waiting := np.flatnonzero(values == np.inf)):
            return values
        values[waiting], begin, turns = -np.inf, int(label[waiting].min()), turns - 1
        slow = np.flatnonzero(marked if turns else values == -np.inf)
        part, start = stored.isolate(slow, values)[0], np.append(np.nan_to_num(guess[slow], neginf=0), 0)
        values[slow] = _settled(part, start[: part.n_states], replace(search, route={}), method)[: len(slow)]


def _settled(part: StoredRows, start: Array, search: Search, method: Method) -> Array:
    for step in method(part, start, search):
        progress.report(f"solving {part.n_states:,} states apart: the residual is {step.residual:.1e}")
        if not step.scale < search.limit:
            raise RoundingError(solver.TOO_LONG)
        if (step.high if search.may_fall else step.residual) <= max(search.goal, step.rounding):
            return step.backed_up
    if search.may_fall:
        raise RoundingError(solver.TOO_LONG)
    return step.backed_up
