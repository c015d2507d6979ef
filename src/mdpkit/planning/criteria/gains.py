"""The best average reward inside each end component."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.graphs.end_components import EndComponents, owners_of
from mdpkit.graphs.graph import Graph
from mdpkit.graphs.subtables import chain_of, restrict, select
from mdpkit.kernels.table import INDEX, NONE, Array, Table, pick
from mdpkit.linalg.chains import Chain
from mdpkit.models.checks import UNIT
from mdpkit.planning.operators.stored import ADVANTAGE_ROUNDOFF, StoredRows, expectations
from mdpkit.planning.run import SWEEPING, Run

FIRST_HORIZON, FIRST_SWEEPING_HORIZON, LAST_HORIZON = 2.0**10, 4.0, 2.0**44
LONG_HORIZON = 2.0**20  # from here on, h need not settle in states that the policy only passes through
INHERITED_HORIZON = 2.0**24  # at most, so that each problem has room to lengthen it
MOST_BEHIND = 1000  # times the width of the bracket
NARROW = 1e-11  # of the gain, or of a small reward: no more is done for a bracket of this width


class Gains(NamedTuple):
    low: Array  # of each component; the policy earns at least this
    high: Array
    potential: Array  # h, for each state: Th - h is at most `high`
    policy: Array  # NONE outside the components

    @property
    def middle(self) -> Array:
        return np.asarray((self.low + self.high) / 2)

    @property
    def radius(self) -> Array:
        return np.asarray((self.high - self.low) / 2)


Wanted = Callable[[Gains], Array | float]  # the radius that would do


def component_gains(operator: StoredRows, ends: EndComponents, run: Run, wanted: Wanted) -> Gains:
    """Bracket each component's gain as closely as wanted, or as rounding allows; exactly, for fractions."""
    table, inside = operator.table, ends.label != NONE
    if len(ends.rows) < len(table.rewards) or not inside.all():
        table = _closed_part(table, ends.rows)
    solve = _settle if table.exact else _bracket
    gains = solve(operator.on(table), ends.label[inside], run, wanted)
    potential, policy = operator.zeros(), np.full(len(inside), NONE, INDEX)
    potential[inside], policy[inside] = gains.potential, ends.rows[gains.policy]
    return gains._replace(potential=potential, policy=policy)


def _closed_part(table: Table, rows: Array) -> Table:
    """The table of some rows, which lead only to their own states."""
    states, counts = owners_of(table, rows)
    part = restrict(table, states, rows, counts)
    return Table.of(part.offsets[: len(states) + 1], *part[1:])


def _bracket(operator: StoredRows, label: Array, run: Run, wanted: Wanted) -> Gains:
    gains, good, *_ = _improve(operator, label, run, wanted)
    if (gains.radius > np.maximum(wanted(gains), NARROW * abs(gains.middle) + _negligible(operator, gains))).any():
        gains = gains._replace(low=np.maximum(gains.low, _least_gains(operator, label, gains, good)))
    if not good.all():
        chain = Graph(chain_of(operator.table, gains.policy))
        lost = chain.reach(chain.closed_components() & ~good).found
        gains.policy[lost] = operator.graph.towards(operator.graph.reach(~lost))[lost]
    return gains


def _negligible(operator: StoredRows, gains: Gains) -> Array:
    """A width that will do where the gain may be 0, since no share of 0 can be asked for."""
    return np.where(gains.low * gains.high <= 0, NARROW * operator.small_reward, 0)


class _Measured(NamedTuple):
    """What some h shows."""

    gains: Gains
    good: Array  # the states where the lower bound holds: all, or some closed classes of the policy
    gaps: Array  # the width of each bracket, apart from rounding
    advantages: Array  # of each row under h, rounded up
    hoped: Array  # and those of the policy's rows


def _improve(operator: StoredRows, label: Array, run: Run, wanted: Wanted) -> _Measured:
    """Correct h by the values of a discounted problem whose rewards are the advantages under h.

    The discount smooths over periods and separate classes, so every method serves. Its horizon grows until h settles.
    """
    horizon = first_horizon(run)
    potential, residue, policy, span = operator.zeros(), operator.zeros(), None, np.inf
    if run.relative_values and len(run.relative_values[0]) == len(potential):  # those of a similar problem
        potential, horizon = run.relative_values[0], min(run.relative_values[1], INHERITED_HORIZON)
    best: _Measured | None = None
    while True:
        gains, _, gaps, *_ = now = _measure(operator, label, potential, residue, policy, horizon > LONG_HORIZON)
        run.record(float(gains.radius.max()))
        best = now if not best or gains.radius.max() <= best.gains.radius.max() else best
        if (gaps <= np.maximum(wanted(gains), _negligible(operator, gains))).all():
            run.relative_values = potential, horizon
            return now
        if horizon > LAST_HORIZON:
            run.relative_values = None
            return best
        horizon, span = next_horizon(run, horizon, gaps.max() / span), gaps.max()
        goal = max(span / horizon / 8, float(np.min(wanted(gains))) / 4)
        step = run.approach(_discounted(operator, label, now, horizon), goal, gains.policy if potential.any() else None)
        correction = residue + (step.backed_up - (np.bincount(label, step.backed_up) / np.bincount(label))[label])
        before, potential, policy = potential, potential + correction, step.policy
        residue = correction - (potential - before)  # the digits of h that its floats have no room for


def first_horizon(run: Run) -> float:
    return FIRST_SWEEPING_HORIZON if run.method in SWEEPING else FIRST_HORIZON


def next_horizon(run: Run, horizon: float, left: float) -> float:
    """After a correction that left this share of the gap. Only sweeps pay much for a long horizon."""
    if run.method in SWEEPING:
        return horizon * (2 if left > 1 / 4 else 1)
    return min(horizon * (256 if left > 1 / 2 else 16 if left > 1 / 1000 else 1), 4 * LAST_HORIZON)


def _measure(
    operator: StoredRows, label: Array, potential: Array, residue: Array, held: Array | None, by_class: bool
) -> _Measured:
    """Each component's gain lies between the least and the greatest of Th - h."""
    rewards, errors = _advantages(operator, potential, residue)
    # With twice its error added, a coarse row ends up safely below the gain, and counts only as it is visited.
    raised = rewards + 2 * errors
    policy = operator.paying(raised, reward_error=0.0).backup(operator.zeros(), held).policy
    high = -_least(-np.maximum.reduceat(rewards + errors, operator.table.offsets[:-1].astype(np.intp)), label)
    hoped = raised[policy] + errors[policy]
    good = _best_classes(operator, policy, hoped, label) if by_class else np.ones(len(label), bool)
    gains = Gains(_least((rewards - errors)[policy][good], label[good]), high, potential, policy)
    return _Measured(gains, good, high - _least(hoped[good], label[good]), raised, hoped)


def _discounted(operator: StoredRows, label: Array, now: _Measured, horizon: float) -> StoredRows:
    """Each row pays its advantage, less the middle gain."""
    high, gaps = now.gains.high, now.gaps
    # A state that is far behind, as in a trap, need not catch up. It would only cost the others their digits.
    behind = np.maximum((high - MOST_BEHIND * np.maximum(gaps, 0))[label] - now.hoped, 0)
    centred = now.advantages + np.repeat(behind - (high - gaps / 2)[label], np.diff(operator.table.offsets))
    return operator.paying(centred, discount=1 - 1 / horizon, reward_error=0.0)


def _advantages(operator: StoredRows, potential: Array, residue: Array) -> tuple[Array, Array]:
    """Of each row under h, which is the sum of the two; and their errors."""
    rewards = operator.table.rewards
    # A long row's roundoff does not concern the others.
    roundoff = np.minimum(operator.roundoff, ADVANTAGE_ROUNDOFF + 2 * UNIT * np.diff(operator.table.starts))
    errors = operator.reward_error + roundoff * abs(rewards)
    for part in potential, residue:
        if part.any():
            rewards, more = operator.paying(rewards, reward_error=0.0).advantages(part)
            errors += more + 4 * UNIT * abs(rewards)
    return rewards, errors


def _least(numbers: Array, label: Array) -> Array:
    """The least of the numbers that have each label."""
    least = np.full(int(label.max()) + 1, np.inf)
    np.minimum.at(least, label, numbers)
    return least


def _best_classes(operator: StoredRows, policy: Array, changes: Array, label: Array) -> Array:
    """In each component, the policy's closed class with the best lower bound. Every other state can go there."""
    chain = Graph(chain_of(operator.table, policy))
    classes = chain.components.label
    least = np.where(chain.closed_components(), _least(changes, classes)[classes], -np.inf)
    return np.asarray(least == -_least(-least, label)[label])


def _least_gains(operator: StoredRows, label: Array, gains: Gains, good: Array) -> Array:
    """A lower bound that a coarse row does not widen: minus the upper bound for the opposite rewards."""
    states = np.flatnonzero(good)
    chain = _closed_part(operator.table, gains.policy[states])
    opposite = operator.on(chain.paying(-chain.rewards))
    return np.asarray(-_improve(opposite, label[states], Run(), lambda _: NARROW * abs(gains.middle)).gains.high)


def _settle(operator: StoredRows, label: Array, run: Run, wanted: Wanted) -> Gains:
    policy = operator.table.offsets[:-1]
    with suppress(ConvergenceError, ModelError):  # the floats only save time
        policy = _bracket(operator.in_floats(), label, Run(max_iterations=1000), lambda gains: 0.0).policy
    gain, bias, policy = improve_exactly(operator, policy, run)
    each = gain[np.unique(label, return_index=True)[1]]
    return Gains(each, each, bias, policy)


def improve_exactly(operator: StoredRows, policy: Array, run: Run) -> tuple[Array, Array, Array]:
    """Howard's policy iteration for several recurrent classes, in fractions: the gain, the bias and the policy."""
    table = operator.table
    while True:
        run.iterations += 1
        gain, bias = Chain(chain_of(table, policy)).gain_and_bias()
        step = operator.paying(0 * table.rewards).backup(gain, policy)
        if step.switched:
            policy = step.policy
            continue
        level = np.flatnonzero(expectations(table, gain) == gain[table.owners()]).astype(INDEX)
        held = np.where(policy == NONE, NONE, np.searchsorted(level, policy)).astype(INDEX)
        step = operator.on(select(table, level)).backup(bias, held)
        if not step.switched:
            return gain, bias, policy
        policy = pick(level, step.policy, NONE)
