"""Average reward: the gain inside each end component, then the best way to choose among them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.graphs.end_components import EndComponents, end_components, owners_of
from mdpkit.graphs.graph import Graph
from mdpkit.graphs.subtables import chain_of, select
from mdpkit.kernels.table import INDEX, NONE, Array, boundaries, largest, pick
from mdpkit.linalg import solver
from mdpkit.planning.criteria.gains import Gains, component_gains, improve_exactly
from mdpkit.planning.criteria.total import solve_merged
from mdpkit.planning.driver import LONGEST, optimise
from mdpkit.planning.operators import Answer
from mdpkit.planning.operators.stored import StoredRows, expectations
from mdpkit.planning.run import SWEEPING, Run

SHARE = 1 / 8  # of the tolerance, for each stage: their errors count several times


def solve_average(operator: StoredRows, run: Run) -> Answer:
    table = operator.table
    if table.exact:
        return _solve_exactly(operator, run)
    ends = end_components(operator.graph)
    if not ends.number:
        run.route["no cycle"] = "every policy ends, so every gain is 0"
    gains = _gains_that_matter(operator, ends, run)
    if ends.number == 1 and (ends.label == 0).all():
        return Answer(np.full(table.n_states, gains.middle[0]), gains.policy, float(gains.radius[0]))
    return _choose_components(operator, ends, gains, run)


def _gains_that_matter(operator: StoredRows, ends: EndComponents, run: Run) -> Gains:
    """A component that is surely worth leaving is not solved. Its worst reward stands for its gain."""
    table, (states, counts) = operator.table, owners_of(operator.table, ends.rows)
    of_rows, policy = np.repeat(ends.label[states], counts), np.full(table.n_states, NONE, INDEX)
    policy[states] = ends.rows[boundaries(counts)[:-1]]
    low, high = np.full(ends.number, np.inf), np.full(ends.number, -np.inf)
    np.minimum.at(low, of_rows, table.rewards[ends.rows])
    np.maximum.at(high, of_rows, table.rewards[ends.rows])
    matters, high = ~_outclassed(operator, ends, low, high), low.copy()
    if not matters.any():
        return Gains(low, high, operator.zeros(), policy)
    label = pick(np.where(matters, boundaries(matters)[:-1], INDEX(NONE)), ends.label, NONE)
    # A small model costs no more to solve to the last digits, which people will compare with their own.
    thorough = table.n_states <= solver.DENSE_STATES and run.method not in SWEEPING
    tolerance = replace(run.tolerance, share=0 if thorough else SHARE)
    rest = EndComponents(label, ends.rows[matters[of_rows]], int(matters.sum()))
    gains = component_gains(
        operator, rest, run, lambda so_far: tolerance.target(_least_scale(so_far), operator.reward_scale)
    )
    low[matters], high[matters] = gains.low, gains.high
    return Gains(low, high, gains.potential, np.where(label == NONE, policy, gains.policy))


def _outclassed(operator: StoredRows, ends: EndComponents, worst: Array, best: Array) -> Array:
    """Whether each component is sure of a way to others, whose worst reward beats its best."""
    floors = np.where(operator.terminal, 0.0, pick(worst, ends.label, -np.inf))
    if (outclassed := best + 2 * operator.rounding(largest(best)) < floors.max()).any():
        sure = operator.graph.surely_reach(floors == floors.max(), operator.graph.all_rows()).found
        outclassed[ends.label[~sure & (ends.label != NONE)]] = False
    return np.asarray(outclassed)


def _least_scale(gains: Gains) -> float:
    """The best component keeps its gain, so the largest value is at least this in size."""
    return float(max(gains.low.max(), -gains.high.max(), 0))


def _choose_components(operator: StoredRows, ends: EndComponents, gains: Gains, run: Run) -> Answer:
    """A total-reward problem, in which only settling in a component pays, and pays its gain."""
    table = operator.table
    unpaid = operator.paying(np.zeros_like(table.rewards), reward_error=0.0)
    if ends.number > 1:
        run.route["end components"] = f"then the best of {ends.number:,} end components to settle in"
    top = gains.low.max(initial=0 if operator.terminal.any() else -np.inf)
    blur = gains.radius[gains.high >= top].max(initial=0)  # of those that may be the best
    regions, worth, staying = _with_sure_best(operator.graph, ends, gains, blur / 2)
    aside = Run(tolerance=replace(run.tolerance, share=SHARE))
    answer = solve_merged(unpaid, regions, lambda merged, _: optimise(merged, aside), staying=staying, stay=worth)
    answer = answer._replace(bound=answer.bound + blur / 2)
    own_gain = pick(gains.middle, ends.label, -np.inf)
    settled = table.terminal | (own_gain >= answer.values - answer.bound)
    policy = np.where(settled, gains.policy, answer.policy)
    with suppress(ConvergenceError):  # the policy has the best gain already
        better = _best_route(operator, answer, policy, settled, gains.potential)
        if _gain_lost(unpaid, better, settled, answer.values, aside) <= 2 * answer.bound:
            policy = better
    # The error of a gain does not matter if its component is clearly worth leaving.
    chosen = pick(gains.high, ends.label, -np.inf) >= answer.values - answer.bound
    return Answer(answer.values, policy, float(gains.radius[ends.label[chosen]].max(initial=blur) + 4 * answer.bound))


def _with_sure_best(
    graph: Graph, ends: EndComponents, gains: Gains, slack: float
) -> tuple[EndComponents, Array, Array]:
    """The components, their gains and their policy, with all states that can be sure of the best gain as one more.

    Among those states every safe action ties, and ties that take extremely many steps would leave no bound to prove.
    """
    table, safe_rows = graph.table, graph.all_rows()
    gain = np.where(table.terminal, 0.0, pick(gains.middle, ends.label, -np.inf))
    best = gain >= gain.max() - slack
    reach = graph.surely_reach(best, safe_rows)
    sure = reach.found & ~table.terminal
    label = np.where(sure, INDEX(ends.number), ends.label)
    names, label[label != NONE] = np.unique(label[label != NONE], return_inverse=True)
    inner = sure[table.owners()]
    inner[ends.rows] = True
    staying = np.where(sure & ~best, graph.towards(reach, safe_rows), gains.policy)
    return (
        EndComponents(label, np.flatnonzero(inner).astype(INDEX), len(names)),
        np.append(gains.middle, gain.max())[names],
        staying,
    )


def _best_route(operator: StoredRows, answer: Answer, policy: Array, settled: Array, potential: Array) -> Array:
    """Among the actions that keep the gain, those that earn most on the way to the states that are settled."""
    table, gain, passing = operator.table, answer.values, np.flatnonzero(~settled)
    if not len(passing):
        return policy
    owners = table.owners()
    level = expectations(table, gain) >= gain[owners] - 2 * answer.bound
    level[policy[passing]] = True
    rows = np.flatnonzero(level).astype(INDEX)
    excess = operator.on(select(table.paying(table.rewards - gain[owners]), rows))
    route, chosen = excess.isolate(passing, potential)
    scale = route.reward_scale or 1.0
    step = Run(max_iterations=1000).approach(route, 1e-10 * scale, limit=LONGEST * scale)
    better = policy.copy()
    better[passing] = rows[chosen[route.proper(step.policy)[:-1]]]
    return better


def _gain_lost(unpaid: StoredRows, policy: Array, settled: Array, gain: Array, run: Run) -> float:
    """The most that a policy which is sure to settle falls short of `gain`."""
    shortfall = unpaid.on(chain_of(unpaid.table, np.where(settled, INDEX(NONE), policy))).remainder(gain)
    if largest(shortfall.table.rewards) == 0:
        return 0.0
    answer = optimise(shortfall, run)
    return float(answer.bound - answer.values.min())


def _solve_exactly(operator: StoredRows, run: Run) -> Answer:
    policy = np.where(operator.table.terminal, INDEX(NONE), operator.table.offsets[:-1])
    with suppress(ConvergenceError, ModelError):  # the floats only save time
        policy = solve_average(operator.in_floats(), Run(run.method, max_iterations=1000)).policy
    run.route["exact"] = "policy iteration in fractions, from the best policy in floats"
    gain, _, policy = improve_exactly(operator, policy, run)
    return Answer(gain, policy, 0)
