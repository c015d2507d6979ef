"""The best average reward inside each end component."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.graphs.end_components import EndComponents
from mdpkit.graphs.subtables import chain_of, rebuild, select
from mdpkit.kernels.table import INDEX, NONE, Array, boundaries, pick
from mdpkit.linalg.chains import Chain
from mdpkit.planning.operators.stored import StoredRows, expectations
from mdpkit.planning.run import SWEEPING, Run

FIRST_HORIZON, FIRST_SWEEPING_HORIZON, LAST_HORIZON = 2.0**10, 4.0, 2.0**44


class Gains(NamedTuple):
    low: Array  # of each component; the policy earns at least this
    high: Array
    potential: Array  # h, for each state: Th - h lies between `low` and `high`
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
        counts = np.bincount(table.owners()[ends.rows], minlength=table.n_states)[inside]
        table = rebuild(table, ends.rows, boundaries(counts), boundaries(inside)[:-1])
    solve = _settle if table.exact else _bracket
    gains = solve(operator.on(table), ends.label[inside], run, wanted)
    potential, policy = operator.zeros(), np.full(len(inside), NONE, INDEX)
    potential[inside], policy[inside] = gains.potential, ends.rows[gains.policy]
    return gains._replace(potential=potential, policy=policy)


def _bracket(operator: StoredRows, label: Array, run: Run, wanted: Wanted) -> Gains:
    """Correct h by the values of a discounted problem whose rewards are the advantages under h.

    The discount smooths over periods and separate classes, so every method serves. Its horizon grows until h settles.
    """
    horizon = FIRST_SWEEPING_HORIZON if run.method in SWEEPING else FIRST_HORIZON
    shaped = operator
    gains, rounding = _measure(shaped, label, operator.zeros(), None)
    while True:
        radius, unmet = float(gains.radius.max()), gains.radius > np.maximum(wanted(gains), 1.5 * rounding)
        run.record(radius)
        if not unmet.any() or horizon > LAST_HORIZON:
            return gains
        centred = shaped.table.rewards - np.repeat(gains.middle[label], np.diff(shaped.table.offsets))
        discounted = shaped.paying(centred, discount=1 - 1 / horizon, reward_error=0.0)
        goal = max(radius / horizon / 4, float(np.min(wanted(gains))) / 2, rounding / 8)
        step = run.approach(discounted, goal, None if shaped is operator else gains.policy)
        potential = gains.potential + step.backed_up
        potential -= (np.bincount(label, potential) / np.bincount(label))[label]
        shaped = operator.remainder(potential)
        gains, rounding = _measure(shaped, label, potential, step.policy)
        if run.method not in SWEEPING:
            horizon *= 16 if gains.radius.max() > radius / 1000 else 1
        elif gains.radius.max() > radius / 4:
            horizon *= 2


def _measure(shaped: StoredRows, label: Array, potential: Array, policy: Array | None) -> tuple[Gains, float]:
    """The least and greatest of Th - h in each component, and the allowance for rounding."""
    step = shaped.backup(shaped.zeros(), policy)
    low, high = np.full((2, int(label.max()) + 1), [[np.inf], [-np.inf]])
    np.minimum.at(low, label, step.backed_up)
    np.maximum.at(high, label, step.backed_up)
    return Gains(low - step.rounding, high + step.rounding, potential, step.policy), step.rounding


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
