"""The method that picks its course from the model's structure and from its own progress."""

from collections.abc import Generator, Iterator

from mdpkit.kernels.table import Array
from mdpkit.planning import graph
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.by_components import by_components
from mdpkit.planning.from_goal import from_goal, goal_states
from mdpkit.planning.in_one_call import SMALL, in_one_call
from mdpkit.planning.inexact_policy_iteration import inexact_policy_iteration
from mdpkit.planning.linear import DENSE_STATES
from mdpkit.planning.modified_policy_iteration import modified_policy_iteration, while_promising
from mdpkit.planning.policy_iteration import policy_iteration
from mdpkit.planning.relaxation import with_sweeps

SLOWEST = 0.8  # the share of the residual that a sweep may leave before sweeping counts as slow
PARTS = 16  # no component may hold more than one in this many states, to be worth solving alone
FAR = 30  # moves from a goal, beyond which the order of the sweeps matters
FEWEST_ITERATIONS = 4  # of BiCGSTAB, with which a rough solve has a chance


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
    steps = with_sweeps(bellman, (yield from _head_start(bellman, step)))
    del step  # or its arrays would last as long as the solve
    yield from steps


def _head_start(bellman: Bellman, step: Step) -> Generator[Step, None, Step]:
    """Come near the optimum by the model's structure, or else by cheap steps. Returns the last step."""
    guess = _from_components(bellman, step)
    if guess is None and not bellman.warm:
        guess = _from_goal(bellman, step)
    if guess is not None:
        yield (step := bellman.backup(guess))
        bellman.notes.append("then policy iteration with BiCGSTAB")
        return step
    step = yield from _while_cheap(bellman, step)
    bellman.notes.append("policy iteration with BiCGSTAB, as the model mixes slowly")
    if (order := graph.local_order(bellman.table, step.policy)) is not None:
        bellman.reorder(order)
    return step


def _while_cheap(bellman: Bellman, step: Step) -> Generator[Step, None, Step]:
    """Evaluate each policy for about what improving it costs: by BiCGSTAB while that is enough, and then by sweeps."""
    sweep = bellman.packed.work
    budget = 5 * bellman.work + 10 * sweep
    iterations = budget / (3 * sweep + 34 * bellman.table.n_states)
    if iterations >= FEWEST_ITERATIONS:

        def attempt(policy: Array, rewards: Array, reduction: float) -> Array | None:
            return bellman.equations.attempt(policy, rewards, min(reduction, 0.01), pace=iterations / 2)

        bellman.notes.append("policy iteration with BiCGSTAB, as it needs few iterations")
        for step in inexact_policy_iteration(bellman, step, solve=attempt):  # noqa: B020
            yield step
        bellman.notes.pop()
    bellman.notes.append("modified policy iteration, as sweeps converge steadily")
    step = yield from while_promising(bellman, step, 2 * budget // (3 * sweep))
    bellman.notes.pop()
    return step


def _from_components(bellman: Bellman, step: Step) -> Array | None:
    n = bellman.table.n_states
    if not (found := graph.components(bellman.table, limit=max(min(DENSE_STATES, n // 2), n // PARTS))):
        return None
    bellman.notes.append(f"{int(found.label.max()) + 1:,} components in turn, as none leads back to an earlier one")
    bellman.reorder(found.order)
    return by_components(bellman, found, step.backed_up, auto)


def _from_goal(bellman: Bellman, step: Step) -> Array | None:
    if (goals := goal_states(bellman, step)) is None:
        return None
    # A search backwards costs many sweeps, so look first whether anything is far from anything.
    if bellman.table.size > SMALL and graph.moves_to_cover(bellman.table, len(goals) // 16) < FAR / 4:
        return None
    reach = graph.reach(bellman.table, goals)
    if (distance := int(reach.distance[reach.order[-1]])) < FAR:
        return None
    bellman.notes.append(f"Gauss-Seidel outwards from the best states, as some are {distance:,} moves away")
    return from_goal(bellman, reach, step)
