"""Total reward: settle from the graph what is sure, infinite, free or undefined, then solve what is left."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdpkit.errors import ModelError, RoundingError
from mdpkit.graphs.end_components import FEW, EndComponents, end_components
from mdpkit.graphs.graph import Graph
from mdpkit.graphs.quotient import quotient
from mdpkit.kernels.table import INDEX, NONE, Array, pick
from mdpkit.planning.criteria.gains import component_gains
from mdpkit.planning.criteria.prize import settle_by_graph
from mdpkit.planning.driver import optimise
from mdpkit.planning.operators import Answer
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.run import Run


class UndefinedError(ModelError):
    """Some states have no total."""

    def __init__(self, reason: str, states: Array) -> None:
        super().__init__(reason)
        self.states = states  # whether each is one of them


class _Cycles(NamedTuple):
    """The end components that do not lose."""

    gaining: Array  # a policy that earns without limit, on the states of those that can; NONE elsewhere
    balanced: EndComponents  # those whose rewards cancel
    potential: Array | None = None  # on these, moving from s to t earns potential[s] - potential[t]


def solve_total(operator: StoredRows, run: Run, start: Array | None = None) -> Answer:
    if not (found := settle_by_graph(operator)):
        return solve_cycles(operator, run, start)
    (values, policy, bound), settled = found
    run.route["graph"] = f"the graph settles {np.count_nonzero(settled):,} of {len(settled):,} states"
    if len(states := np.flatnonzero(~settled)):
        part, rows = operator.isolate(states, values)
        rest = solve_cycles(part, run, None if start is None else np.append(start[states], 0))
        values[states], policy[states], bound = rest.values[:-1], rows.take(rest.policy[:-1]), bound + rest.bound
    return Answer(values, policy, bound)


def solve_cycles(operator: StoredRows, run: Run, start: Array | None) -> Answer:
    """Free cycles are merged first, each with a way to stay that is worth 0."""
    graph, rewards = operator.graph, operator.table.rewards
    rows = np.flatnonzero(rewards >= 0) if np.count_nonzero(rewards >= 0) <= FEW * len(rewards) else None
    if rows is None:
        rows = end_components(graph).rows
        if not len(rows):
            return optimise(operator.paying(rewards, always_ends=True), run, start)
    free = end_components(graph, rows[rewards[rows] == 0])
    stay = np.zeros(free.number, rewards.dtype)
    return solve_merged(operator, free, lambda merged, guess: _solve_without_free(merged, run, guess), start, stay=stay)


def solve_merged(
    operator: StoredRows,
    ends: EndComponents,
    solve: Callable[[StoredRows, Array | None], Answer],
    start: Array | None = None,
    staying: Array | None = None,
    **options: Array,
) -> Answer:
    """Solve the quotient, with these `options`, and carry its answer back."""
    merged = quotient(operator.graph, operator.table, ends, **options)
    try:
        values, policy, bound = solve(operator.on(merged.table), merged.carry(start))
    except UndefinedError as error:
        raise UndefinedError(str(error), merged.spread(error.states)) from None
    return Answer(merged.spread(values), merged.lift(policy, staying), bound)


def _solve_without_free(operator: StoredRows, run: Run, start: Array | None) -> Answer:
    graph, (gaining, balanced, potential) = operator.graph, _cycles(operator)
    if not balanced.number and (gaining == NONE).all() and graph.all_may_end():
        return optimise(operator, run, start)
    allowed = graph.all_rows()
    safe = graph.surely_reach(operator.terminal | (gaining != NONE), allowed).found
    endless = _endless_gain(graph, gaining, allowed)
    finite = safe & (endless == NONE)
    allowed &= finite[graph.arrivals.sources]
    shaped = operator if potential is None else operator.remainder(potential)
    values, policy, bound = solve_merged(
        shaped, balanced, lambda merged, guess: optimise(merged, run, guess), start, allowed=allowed
    )
    values = values if potential is None else values + potential
    if not finite.all():
        run.route["infinite"] = f"the graph shows {np.count_nonzero(~finite):,} infinite values"
        values = np.where(finite, values, np.where(safe, np.inf, -np.inf))
        policy = np.where(finite, policy, np.where(safe, endless, operator.table.offsets[:-1]))
    _refuse_swinging(balanced, values)
    return Answer(values, policy, bound)


def _cycles(operator: StoredRows) -> _Cycles:
    table, graph = operator.table, operator.graph
    nothing = end_components(graph, np.empty(0, INDEX))
    paying = np.flatnonzero(table.rewards > 0).astype(INDEX)
    if not len(paying) or operator.expectation(paying, operator.zeros() + operator.terminal).all():  # each may end
        return _Cycles(nothing.label, nothing)
    ends = end_components(graph)
    paid, owners = table.rewards[ends.rows], table.owners()
    # No cycle is free any more, so one without a loss gains.
    lossless = end_components(graph, ends.rows[paid >= 0])
    gaining = np.full(table.n_states, NONE, INDEX)
    gaining[owners[lossless.rows]] = lossless.rows
    in_doubt = np.zeros(ends.number, bool)
    in_doubt[ends.label[owners[ends.rows[paid > 0]]]] = True
    in_doubt[ends.label[gaining != NONE]] = False
    if not in_doubt.any():
        return _Cycles(gaining, nothing)

    mixed = end_components(graph, ends.rows[in_doubt[ends.label[owners[ends.rows]]]])
    gains = component_gains(operator, mixed, Run(), lambda so_far: 0.9 * abs(so_far.middle))
    gaining = np.where(pick(gains.low > 0, mixed.label, False), gains.policy, gaining)
    if not (even := (gains.low <= 0) & (gains.high >= 0)).any():
        return _Cycles(gaining, nothing)
    if not table.exact:
        raise RoundingError("The gain of a cycle is too close to 0 for floats to tell its sign.")
    tight = operator.advantages(gains.potential)[0][mixed.rows] == 0
    balanced = end_components(graph, mixed.rows[tight & even[mixed.label[owners[mixed.rows]]]])
    return _Cycles(gaining, balanced, np.where(balanced.label != NONE, gains.potential, 0))


def _endless_gain(graph: Graph, gaining: Array, safe_rows: Array) -> Array:
    """A policy that may reach a gaining cycle, with no risk of endless loss, wherever there is one."""
    if not (targets := gaining != NONE).any():
        return gaining
    policy = np.where(targets, gaining, graph.towards(graph.reach(targets, safe_rows), safe_rows))
    if (mixed := graph.reach(targets).found & (policy == NONE)).any():
        raise UndefinedError("the only way to an endless gain risks an endless loss, and inf - inf has no value", mixed)
    return policy


def _refuse_swinging(balanced: EndComponents, values: Array) -> None:
    """Circling back to a state earns 0 each time round, which beats leaving if that state's value is below 0."""
    inside = balanced.label != NONE
    if len(tempting := balanced.label[inside][values[inside] < 0]):
        reason = "staying for ever in a cycle whose rewards cancel could be best, and its total swings without a limit"
        raise UndefinedError(reason, np.isin(balanced.label, tempting))
