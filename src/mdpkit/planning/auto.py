"""The method that picks its course from the model's structure and from its own progress."""

from collections.abc import Iterator

from mdpkit.kernels.table import Array
from mdpkit.planning import graph
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.by_components import by_components
from mdpkit.planning.from_goal import from_goal, goal_states
from mdpkit.planning.in_one_call import SMALL, in_one_call
from mdpkit.planning.inexact_policy_iteration import inexact_policy_iteration
from mdpkit.planning.linear import DENSE_STATES
from mdpkit.planning.modified_policy_iteration import modified_policy_iteration
from mdpkit.planning.policy_iteration import policy_iteration

SLOWEST = 0.8  # the share of the residual that a sweep may leave before sweeping counts as slow
PARTS = 16  # no component may hold more than one in this many states, to be worth solving alone
FAR = 10  # moves from a goal, beyond which the order of the sweeps matters


def auto(bellman: Bellman, values: Array) -> Iterator[Step]:
    """Sweep while that is fast; then use what structure there is; then finish with Newton's method."""
    notes = bellman.notes
    if bellman.problem.sharing:
        notes.append(f"the actions share {len(bellman.problem.sharing.names):,} distributions")
    if bellman.discount < 1 and bellman.table.size <= SMALL:
        notes.append("policy iteration, as the model is small")
        values, rounds = in_one_call(bellman, values)
        yield bellman.backup(values)._replace(sweeps=max(rounds, 1))
        notes.pop()
    if bellman.table.n_states <= DENSE_STATES:
        notes.append("policy iteration, as the model is small")
        yield from policy_iteration(bellman, values)
        return
    notes.append("modified policy iteration, as the model mixes fast")
    step = yield from modified_policy_iteration(bellman, values, SLOWEST)
    notes.pop()
    if (guess := _from_structure(bellman, step)) is not None:
        yield (step := bellman.backup(guess))
        notes.append("then policy iteration with BiCGSTAB")
    else:
        notes.append("policy iteration with BiCGSTAB, as the model mixes slowly")
    yield from inexact_policy_iteration(bellman, step)


def _from_structure(bellman: Bellman, step: Step) -> Array | None:
    """Far better values, if the graph shows a way to them. Also picks the order of the states for linear solves."""
    table = bellman.table
    if found := graph.components(table, limit=max(min(DENSE_STATES, table.n_states // 2), table.n_states // PARTS)):
        bellman.notes.append(f"{int(found.label.max()) + 1:,} components in turn, as none leads back to an earlier one")
        bellman.reorder(found.order)
        return by_components(bellman, found, step.backed_up, auto)
    if not bellman.warm and (goals := goal_states(bellman, step)) is not None:
        reach = graph.reach(table, goals)
        if (distance := int(reach.distance[reach.order[-1]])) >= FAR:
            bellman.notes.append(f"Gauss-Seidel outwards from the best states, as some are {distance:,} moves away")
            return from_goal(bellman, reach)
    if (order := graph.local_order(table, step.policy)) is not None:
        bellman.reorder(order)
    return None
