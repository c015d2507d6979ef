"""Average reward: the gain inside each end component, then the best way to choose among them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.kernels.table import INDEX, NONE, Array, Table, spans
from mdpkit.planning import graph
from mdpkit.planning.bellman import Bellman
from mdpkit.planning.driver import optimise
from mdpkit.planning.gains import Gains, component_gains, improve_exactly
from mdpkit.planning.graph import EndComponents
from mdpkit.planning.linear import DENSE_STATES
from mdpkit.planning.problem import Answer, Problem, expectations, largest
from mdpkit.planning.reduction import reduce
from mdpkit.planning.run import SWEEPING, Run
from mdpkit.planning.subtables import chain_of, isolate, pick, select

SHARE = 1 / 8  # of the tolerance, for each stage: their errors count several times


def solve_average(problem: Problem, run: Run) -> Answer:
    table = problem.table
    if table.exact:
        return _solve_exactly(problem, run)
    ends = graph.end_components(table, np.arange(len(table.rewards), dtype=INDEX))
    if not ends.number:
        run.note("every policy ends, so every gain is 0")
        gains = Gains(np.zeros(0), np.zeros(0), problem.zeros(), np.full(table.n_states, NONE, INDEX))
    else:
        # A small model costs no more to solve to the last digits, which people will compare with their own.
        thorough = table.n_states <= DENSE_STATES and run.method not in SWEEPING
        tolerance = replace(run.tolerance, share=0 if thorough else SHARE)
        gains = component_gains(
            problem, ends, run, lambda so_far: tolerance.target(_least_scale(so_far), problem.reward_scale)
        )
    if ends.number == 1 and (ends.label == 0).all():
        return Answer(np.full(table.n_states, gains.middle[0]), gains.policy, float(gains.radius[0]))
    return _choose_components(problem, ends, gains, run)


def _least_scale(gains: Gains) -> float:
    """The best component keeps its gain, so the largest value is at least this in size."""
    return float(max(gains.low.max(), -gains.high.max(), 0))


def _choose_components(problem: Problem, ends: EndComponents, gains: Gains, run: Run) -> Answer:
    """A total-reward problem, in which only settling in a component pays, and pays its gain."""
    table = problem.table
    unpaid = Problem(table.paying(np.zeros_like(table.rewards)), 1.0, problem.roundoff)
    if ends.number > 1:
        run.note(f"then the best of {ends.number:,} end components to settle in")
    regions, worth, staying = _with_sure_best(table, ends, gains)
    choice = reduce(unpaid, regions, stay=worth)
    aside = Run(tolerance=replace(run.tolerance, share=SHARE))
    answer = choice.lift(optimise(choice.problem, aside), staying)
    answer = answer._replace(bound=answer.bound + gains.radius.max(initial=0) / 2)
    own_gain = pick(gains.middle, ends.label, -np.inf)
    settled = table.terminal | (own_gain >= answer.values - answer.bound)
    policy = np.where(settled, gains.policy, answer.policy)
    with suppress(ConvergenceError):  # the policy has the best gain already
        better = _best_route(problem, answer, policy, settled, gains.potential)
        if _gain_lost(unpaid, better, settled, answer.values, aside) <= 2 * answer.bound:
            policy = better
    return Answer(answer.values, policy, float(gains.radius.max(initial=0) + 4 * answer.bound))


def _with_sure_best(table: Table, ends: EndComponents, gains: Gains) -> tuple[EndComponents, Array, Array]:
    """The components, their gains and their policy, with all states that can be sure of the best gain as one more.

    Among those states every safe action ties, and a tie that dawdles for aeons would leave no bound to prove.
    """
    gain = np.where(table.terminal, 0.0, pick(gains.middle, ends.label, -np.inf))
    best = gain >= gain.max() - gains.radius.max(initial=0) / 2
    sure, safe_rows = graph.surely_reaching(table, best)
    sure &= ~table.terminal
    label = np.where(sure, INDEX(ends.number), ends.label)
    names, label[label != NONE] = np.unique(label[label != NONE], return_inverse=True)
    inner = sure[table.owners()]
    inner[ends.rows] = True
    staying = np.where(sure & ~best, graph.towards(table, best, safe_rows), gains.policy)
    return (
        EndComponents(label, np.flatnonzero(inner).astype(INDEX), len(names)),
        np.append(gains.middle, gain.max())[names],
        staying,
    )


def _best_route(problem: Problem, answer: Answer, policy: Array, settled: Array, potential: Array) -> Array:
    """Among the actions that keep the gain, those that earn most on the way to the states that are settled."""
    table, gain, passing = problem.table, answer.values, np.flatnonzero(~settled)
    if not len(passing):
        return policy
    owners = table.owners()
    level = expectations(table, gain) >= gain[owners] - 2 * answer.bound
    level[policy[passing]] = True
    rows = np.flatnonzero(level).astype(INDEX)
    excess = problem.on(select(table.paying(table.rewards - gain[owners]), rows))
    route = isolate(excess, passing, potential)
    bellman = Bellman(route)
    step = Run(max_iterations=1000).approach(bellman, 1e-10 * route.reward_scale)
    better = policy.copy()
    better[passing] = rows[spans(excess.table.offsets, passing)][bellman.proper(step.policy)[:-1]]
    return better


def _gain_lost(unpaid: Problem, policy: Array, settled: Array, gain: Array, run: Run) -> float:
    """The most that a policy which is sure to settle falls short of `gain`."""
    shortfall = unpaid.on(chain_of(unpaid.table, np.where(settled, INDEX(NONE), policy))).relative_to(gain)
    if largest(shortfall.table.rewards) == 0:
        return 0.0
    answer = optimise(shortfall, run)
    return float(answer.bound - answer.values.min())


def _solve_exactly(problem: Problem, run: Run) -> Answer:
    policy = np.where(problem.table.terminal, INDEX(NONE), problem.table.offsets[:-1])
    with suppress(ConvergenceError, ModelError):  # the floats only save time
        policy = solve_average(problem.in_floats(), Run(run.method, max_iterations=1000)).policy
    run.note("policy iteration in fractions, from the best policy in floats")
    gain, _, policy = improve_exactly(problem, policy, run)
    return Answer(gain, policy, 0)
