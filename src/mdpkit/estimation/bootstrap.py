"""How sure an estimate is, by Rubin's Bayesian bootstrap.

Each unit gets a random weight instead of a random number of copies. So no pair drops out, every resample has the same
table, and many resamples are solved at once, as one model that has a block for each.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mdpkit import progress
from mdpkit.errors import ModelError
from mdpkit.estimation.caution import Choice
from mdpkit.estimation.records import Records, RowPolicy, bare_model
from mdpkit.kernels.table import Array, Table, boundaries, frozen
from mdpkit.models.builders.counting import count_transitions
from mdpkit.models.checks import row_sums
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.planning.evaluate import evaluate
from mdpkit.planning.policies import first_best_rows
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.solve import solve

TAIL = 0.025
MOST_GROUPS = 1000  # more units than this are put into random groups, which vary in the same way and cost less
BATCH = 1_000_000  # transitions solved at once
TOLERANCE = 1e-6  # of the values' size: far below the noise in any log
SPLITS = 20  # of the units, into three quarters to choose a policy and one quarter to judge it
ABSENT = 1e-6  # the weight of a unit that is left out: it counts only where no other unit has records

Interval = tuple[float, float]


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap:
    """Estimates and 95% intervals for values from the model's start. Costs are reported as costs."""

    mdp: MDP
    resamples: int
    value: float  # of the recommended policy, less the luck of having been chosen on the same records
    policy_interval: Interval
    logged_value: float
    logged_interval: Interval
    gain: float  # by how much the recommended policy is better than the logged one
    gain_interval: Interval
    interval: Interval  # holds the true values of both the recommended policy and the best one
    row_support: Array  # for each row of the model's table, the share of resamples in which it is best

    def support(self, state: Label) -> dict[Label, float]:
        """The share of resamples in which each action is best. Actions that tie share a resample."""
        state = self.mdp.states[self.mdp.states.loose_index(state)]
        return dict(zip(self.mdp.actions(state), self.row_support[self.mdp.rows(state)].tolist(), strict=True))

    def __repr__(self) -> str:
        value = "value {:.5g} (95%: {:.5g} to {:.5g})".format(self.value, *self.interval)
        gain = "better than the logged policy by {:.5g} (95%: {:.5g} to {:.5g})".format(self.gain, *self.gain_interval)
        return f"<Bootstrap: {value}, {gain}; {self.resamples:,} resamples>"


class Groups(NamedTuple):
    """The records, summed for each entry of the table and each group that gets one weight."""

    size: int
    groups: Array
    entries: Array
    counts: Array
    rewards: Array
    starts: tuple[Array, Array] | None  # each unit's group and first state


class Draws(NamedTuple):
    """What each resample gives, along the first axis. Values are rewards to maximise."""

    best: Array
    recommended: Array
    logged: Array
    support: Array  # for each row, summed over the resamples


def bootstrap(records: Records, choice: Choice, resamples: int, seed: int | None) -> Bootstrap:
    rng = np.random.default_rng(seed)
    groups = _grouped(records, rng)
    batches = (rng.exponential(size=(size, groups.size)) for size in _batch_sizes(records, resamples, "resample"))
    solved = [_solved(records, choice, groups, weights) for weights in batches]
    draws = Draws(*map(np.concatenate, zip(*solved, strict=True)))

    mdp, sign = records.mdp, records.mdp.sign
    value, logged = sign * choice.solution.start_value, sign * records.logged.start_value
    best = float(mdp.start_weights() @ solve(_hopeful(records, mdp.table)).values)
    optimism = _optimism(records, choice, groups, rng)
    low, high = _limits(value, draws.recommended, groups.size)
    low, high = low - optimism, high + _total(choice.solution, _hopes(records))
    logged_low, logged_high = _limits(logged, draws.logged, groups.size)
    gain_low, gain_high = _limits(value - logged, draws.recommended - draws.logged, groups.size)

    def reported(low: float, high: float) -> Interval:
        paid = sign * records.amounts  # amounts that all have one sign cannot add up to the other
        low, high = max(low, 0.0) if paid.min() >= 0 else low, min(high, 0.0) if paid.max() <= 0 else high
        return (low, high) if sign > 0 else (0 - high, 0 - low)

    return Bootstrap(
        mdp,
        resamples,
        value=sign * (value - optimism),
        policy_interval=reported(low, high),
        logged_value=sign * logged,
        logged_interval=reported(logged_low, logged_high + _total(records.logged, _hopes(records))),
        gain=value - optimism - logged,
        gain_interval=(gain_low - optimism, gain_high),
        interval=reported(low, max(high, _limits(best, draws.best, groups.size)[1])),
        row_support=frozen(draws.support.sum(axis=0) / resamples),
    )


def _grouped(records: Records, rng: np.random.Generator) -> Groups:
    """In a log of one unit, or of none, each record gets its own weight: given its state, it is independent."""
    units, starts = records.units, records.starts
    if units is None or units.min() == units.max():
        units, starts = np.arange(len(records.amounts)), None
    present = np.flatnonzero(np.bincount(units))
    if (size := min(len(present), MOST_GROUPS)) < 2:
        raise ModelError("One record cannot show how sure an estimate is.")
    group_of = np.zeros(max(present[-1], starts[0].max() if starts else 0) + 1, np.int32)
    group_of[present] = rng.permutation(len(present)) % size
    entries, rewards = records.counts.of_record[: len(units)], records.mdp.sign * records.amounts
    sums = count_transitions(entries, np.zeros_like(entries), rewards, group_of[units])
    firsts = (group_of[starts[0]], starts[1]) if starts else None
    return Groups(
        size, sums.successors.astype(np.intp), sums.sources.astype(np.intp), sums.counts, sums.rewards, firsts
    )


def _batch_sizes(records: Records, count: int, name: str) -> Iterator[int]:
    most = max(1, BATCH // records.mdp.table.size)
    for done in range(0, count, most):
        progress.report(f"{name} {done + 1:,} of {count:,}")
        yield min(most, count - done)


def _solved(records: Records, choice: Choice, groups: Groups, weights: Array) -> Draws:
    """Solve the resamples that have these weights for the groups."""
    (stack, sizes), tolerance = _stacked(records, groups, weights), _tolerance(choice)
    recommended = _recommended(stack, sizes, choice)
    logged, best = evaluate(stack, RowPolicy(stack, sizes), tolerance), solve(stack, tolerance=tolerance)
    hopeful = solve(_hopeful(records, stack.table), tolerance=tolerance) if records.hope else best
    support = best.best_rows / row_sums(stack.table.offsets, best.best_rows.astype(int))[stack.table.owners()]
    start = _start_weights(records.mdp, groups, weights)

    def from_start(solution: Solution) -> Array:
        return np.asarray((start * solution.values.reshape(len(weights), -1)).sum(axis=1))

    support = support.reshape(len(weights), -1).sum(axis=0, keepdims=True)
    return Draws(from_start(hopeful), from_start(recommended), from_start(logged), support)


def _recommended(stack: MDP, sizes: Array, choice: Choice) -> Solution:
    """The recommended policy in each block. Where it keeps to the log, it follows that block's own frequencies."""
    decided, weights = choice.decided[choice.solution.mdp.table.owners()], choice.solution.row_weights
    policy = np.where(decided, weights, sizes.reshape(-1, len(weights))).ravel()
    return evaluate(stack, RowPolicy(stack, policy), _tolerance(choice))


def _tolerance(choice: Choice) -> float:
    return TOLERANCE * float(abs(choice.solution.q_values).max() or 1)


def _optimism(records: Records, choice: Choice, groups: Groups, rng: np.random.Generator) -> float:
    """By how much the recommendation looks too good on the records that chose it, by cross-validation.

    Resampling cannot show this: an action whose few records were all lucky is as lucky in every resample.
    """
    losses = np.zeros(len(choice.decided))
    for size in _batch_sizes(records, SPLITS if choice.decided.any() else 0, "split"):
        held_out = rng.permuted(np.tile(np.arange(groups.size) % 4 == 0, (size, 1)), axis=1)
        choosing, judging = (
            _recommended(*_stacked(records, groups, np.where(part, 1, ABSENT)), choice)
            for part in (~held_out, held_out)
        )
        table = judging.mdp.table
        chosen = first_best_rows(table.offsets, choosing.q_values - np.tile(choice.penalties, size))
        lost = judging.values[~table.terminal] - judging.q_values[chosen]
        losses[~records.mdp.table.terminal] += lost.reshape(size, -1).sum(axis=0)
    return max(0.0, _total(choice.solution, choice.decided * losses / SPLITS))


def _stacked(records: Records, groups: Groups, weights: Array) -> tuple[MDP, Array]:
    """A model with a block for each resample, and the weight of each row's records."""
    table, copies = records.mdp.table, len(weights)
    made_up = np.isin(records.counts.sources, records.stops)
    counts, rewards = np.empty((2, copies, len(made_up)))
    for copy, weight in enumerate(weights):
        counts[copy] = np.bincount(groups.entries, weight[groups.groups] * groups.counts, len(made_up))
        rewards[copy] = np.bincount(groups.entries, weight[groups.groups] * groups.rewards, len(made_up))
    counts[:, made_up], rewards[:, made_up] = 1, records.mdp.sign * records.counts.rewards[made_up]
    offsets, starts = (boundaries(np.tile(np.diff(bounds), copies)) for bounds in (table.offsets, table.starts))
    successors = table.successors + table.n_states * np.arange(copies, dtype=np.uint32)[:, None]
    sizes = row_sums(starts, counts.ravel())
    probabilities, means = counts.ravel() / np.repeat(sizes, np.diff(starts)), row_sums(starts, rewards.ravel()) / sizes
    return bare_model(Table.of(offsets, starts, successors.ravel(), probabilities, means), records.mdp.discount), sizes


def _start_weights(mdp: MDP, groups: Groups, weights: Array) -> Array:
    """Where the start comes from the units, it is resampled with them."""
    if groups.starts is None:
        return mdp.start_weights()
    totals = np.array([np.bincount(groups.starts[1], each[groups.starts[0]], len(mdp.states)) for each in weights])
    return np.asarray(totals / totals.sum(axis=1, keepdims=True))


def _hopes(records: Records) -> Array:
    """For each state, how much better its reward may be than the model assumes."""
    return records.hope * np.isin(np.arange(len(records.mdp.states)), records.stops)


def _hopeful(records: Records, table: Table) -> MDP:
    """The model of one or more blocks, with the best assumed where the log stops."""
    hopes = np.tile(_hopes(records), table.n_states // len(records.mdp.states))
    return bare_model(table.paying(table.rewards + hopes[table.owners()]), records.mdp.discount)


def _total(policy: Solution, amounts: Array) -> float:
    """What a policy collects from the start, if each state pays this amount."""
    if not amounts.any():
        return 0.0
    paid = np.where(policy.mdp.absorbing & (policy.discount is None), 0, amounts)[policy.mdp.table.owners()]
    return float(evaluate(policy.mdp.with_rewards(paid), policy).start_value)


def _limits(estimate: float, draws: Array, units: int) -> Interval:
    """The wider of the percentile and the normal limits. With few units they widen as Student's t does."""
    z, freedom = NormalDist().inv_cdf(1 - TAIL), units - 1
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)  # Fisher's expansion
    widening, radius = t / z * ((units + 1) / freedom) ** 0.5, z * draws.std(ddof=1)
    low, high = np.quantile(draws - estimate, [TAIL, 1 - TAIL])
    return float(estimate + widening * min(low, -radius)), float(estimate + widening * max(high, radius))
