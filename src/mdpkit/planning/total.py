"""Total reward: settle from the graph what is infinite, free or undefined, then solve what is left."""

from typing import NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array
from mdpkit.planning import graph
from mdpkit.planning.driver import optimise
from mdpkit.planning.gains import component_gains
from mdpkit.planning.graph import EndComponents
from mdpkit.planning.problem import Answer, Problem, RoundingError
from mdpkit.planning.reduction import reduce
from mdpkit.planning.run import Run
from mdpkit.planning.subtables import pick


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


def solve_total(problem: Problem, run: Run, start: Array | None = None) -> Answer:
    table = problem.table
    idle = graph.end_components(table, np.flatnonzero(table.rewards == 0).astype(INDEX))
    merged = reduce(problem, idle, stay=np.zeros(idle.number, table.rewards.dtype))
    try:
        return merged.lift(_solve_without_idling(merged.problem, run, merged.carry(start)))
    except UndefinedError as error:
        raise UndefinedError(str(error), merged.spread(error.states)) from None


def _solve_without_idling(problem: Problem, run: Run, start: Array | None) -> Answer:
    table = problem.table
    gaining, balanced, potential = _cycles(problem)
    safe, safe_rows = graph.surely_reaching(table, table.terminal | (gaining != NONE))
    endless = _endless_gain(problem, gaining, safe_rows)
    finite = safe & (endless == NONE)
    allowed = np.zeros(len(table.rewards), bool)
    allowed[safe_rows] = True
    if not finite.all():
        allowed &= finite[table.owners()]
    reduced = reduce(problem if potential is None else problem.relative_to(potential), balanced, allowed=allowed)
    values, policy, bound = reduced.lift(optimise(reduced.problem, run, reduced.carry(start)))
    values = values if potential is None else values + potential
    if not finite.all():
        run.note(f"the graph shows {np.count_nonzero(~finite):,} infinite values")
        values = np.where(finite, values, np.where(safe, np.inf, -np.inf))
        policy = np.where(finite, policy, np.where(safe, endless, table.offsets[:-1]))
    _refuse_swinging(balanced, values)
    return Answer(values, policy, bound)


def _cycles(problem: Problem) -> _Cycles:
    table = problem.table
    nothing = graph.end_components(table, np.empty(0, INDEX))
    if not (table.rewards > 0).any():
        return _Cycles(nothing.label, nothing)
    ends = graph.end_components(table, np.arange(len(table.rewards), dtype=INDEX))
    paid, owners = table.rewards[ends.rows], table.owners()
    # No cycle is free any more, so one without a loss gains.
    lossless = graph.end_components(table, ends.rows[paid >= 0])
    gaining = np.full(table.n_states, NONE, INDEX)
    gaining[owners[lossless.rows]] = lossless.rows
    in_doubt = np.zeros(ends.number, bool)
    in_doubt[ends.label[owners[ends.rows[paid > 0]]]] = True
    in_doubt[ends.label[gaining != NONE]] = False
    if not in_doubt.any():
        return _Cycles(gaining, nothing)

    mixed = graph.end_components(table, ends.rows[in_doubt[ends.label[owners[ends.rows]]]])
    gains = component_gains(problem, mixed, Run(), lambda so_far: 0.9 * abs(so_far.middle))
    gaining = np.where(pick(gains.low > 0, mixed.label, False), gains.policy, gaining)
    if not (even := (gains.low <= 0) & (gains.high >= 0)).any():
        return _Cycles(gaining, nothing)
    if not table.exact:
        raise RoundingError("The gain of a cycle is too close to 0 for floats to tell its sign.")
    tight = problem.relative_to(gains.potential).table.rewards[mixed.rows] == 0
    balanced = graph.end_components(table, mixed.rows[tight & even[mixed.label[owners[mixed.rows]]]])
    return _Cycles(gaining, balanced, np.where(balanced.label != NONE, gains.potential, 0))


def _endless_gain(problem: Problem, gaining: Array, safe_rows: Array) -> Array:
    """A policy that may reach a gaining cycle, with no risk of endless loss, wherever there is one."""
    table, targets = problem.table, gaining != NONE
    if not targets.any():
        return gaining
    policy = np.where(targets, gaining, graph.towards(table, targets, safe_rows))
    if (mixed := graph.reach(table, targets).found & (policy == NONE)).any():
        raise UndefinedError("the only way to an endless gain risks an endless loss, and inf - inf has no value", mixed)
    return policy


def _refuse_swinging(balanced: EndComponents, values: Array) -> None:
    """Circling back to a state earns 0 each time round, which beats leaving if that state's value is below 0."""
    inside = balanced.label != NONE
    if len(tempting := balanced.label[inside][values[inside] < 0]):
        reason = "staying for ever in a cycle whose rewards cancel could be best, and its total swings without a limit"
        raise UndefinedError(reason, np.isin(balanced.label, tempting))
