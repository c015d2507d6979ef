"""Chooses a policy that departs from the logged one only as far as the records support it."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.estimation.records import Records, RowPolicy, bare_model
from mdpkit.graphs.subtables import select
from mdpkit.kernels.table import Array
from mdpkit.models.checks import row_sums
from mdpkit.models.mdp import MDP
from mdpkit.planning.evaluate import evaluate
from mdpkit.planning.policies import first_best_rows
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.solve import solve

RISK = 0.025  # of taking noise for a gain, in each test
MIN_RECORDS = 30  # with fewer, an outcome of probability 0.1 is missed in more than one log in twenty
PRIOR_RECORDS = 3  # the weight of the wider variance towards which a small sample's variance is drawn


class Choice(NamedTuple):
    solution: Solution
    penalties: Array  # for thin data, by its state's variance so that no row's own luck is in it; inf bars a row
    decided: Array  # whether each state takes one chosen action, and not the actions of the log


def cautious_choice(records: Records, min_records: int) -> Choice:
    """The best policy after a penalty for thin data, if it clearly beats the log. Otherwise only the clear changes."""
    mdp, logged = records.mdp, records.logged
    _check_finite(logged)
    owners, live = mdp.table.owners(), ~mdp.table.terminal
    proposal = logged
    for _ in range(2):  # the noise in an action's value depends on the policy that follows it
        penalties = _penalties(records, _variances(records, proposal), min_records)
        proposal = evaluate(mdp, RowPolicy(mdp, _best_rows(mdp, penalties)))
        _check_finite(proposal)
    rivals = row_sums(mdp.table.offsets, np.isfinite(penalties).astype(int))[live]
    pooled = _penalties(records, _variances(records, proposal, pooled=True), min_records)
    if _gains_overall(records, proposal, rivals):
        return Choice(proposal, pooled, live)

    # By the policy improvement theorem, it is safe to take any action that beats the log on the log's own values.
    best = first_best_rows(mdp.table.offsets, mdp.sign * logged.q_values - penalties)
    gains, errors = _advantages(records, logged, best)
    decided = live.copy()
    decided[live] = gains > errors * _threshold(rivals[errors > 0].sum())
    weights = np.where(decided[owners], np.isin(np.arange(len(owners)), best), records.row_counts)
    return Choice(evaluate(mdp, RowPolicy(mdp, weights)), pooled, decided)


def _check_finite(solution: Solution) -> None:
    if len(endless := np.flatnonzero(~np.isfinite(solution.values))):
        raise ModelError(
            f"In this log, a policy may never end from the states {solution.mdp.states.listing(endless)}, so it has no"
            " total. Use a discount below 1."
        )


def _threshold(tests: int) -> float:
    """How many standard errors show a gain, by Bonferroni's rule."""
    return NormalDist().inv_cdf(1 - RISK / max(tests, 1))


def _variances(records: Records, solution: Solution, pooled: bool = False) -> Array:
    """For each row, the variance of the reward plus the next state's value: in its records, or `pooled` by state."""
    mdp, counts, sizes = records.mdp, records.counts, records.row_counts
    table, discount = mdp.table, float(solution.discount if solution.discount is not None else 1)
    targets = counts.rewards / counts.counts + discount * solution.values[table.successors]
    deviations = targets - np.repeat(solution.q_values, np.diff(table.starts))
    squares = row_sums(table.starts, records.reward_squares + counts.counts * deviations**2)

    # A few records that happen to agree do not show that an action is certain.
    overall = squares.sum() / max((sizes - 1).sum(), 1)
    by_state = _shrunk(row_sums(table.offsets, squares), row_sums(table.offsets, sizes - 1), overall)
    prior = by_state[table.owners()]
    return prior if pooled else _shrunk(squares, sizes - 1, prior)


def _shrunk(squares: Array, freedom: Array, prior: Array) -> Array:
    return np.asarray((squares + PRIOR_RECORDS * prior) / (freedom + PRIOR_RECORDS))


def _penalties(records: Records, variances: Array, min_records: int) -> Array:
    """By how much each row's confidence limit is wider than if it had as many records as its state's usual action."""
    table, sizes = records.mdp.table, records.row_counts
    widths = np.diff(table.offsets)
    usual = np.repeat(sizes[first_best_rows(table.offsets, sizes)], widths[widths > 0])
    thresholds = np.array([_threshold(width - 1) for width in range(int(widths.max()) + 1)])
    penalties = np.repeat(thresholds[widths], widths) * np.sqrt(variances) * (sizes**-0.5 - usual**-0.5)
    return np.where((sizes >= min_records) | (2 * sizes > usual), penalties, np.inf)


def _best_rows(mdp: MDP, penalties: Array) -> Array:
    """Whether the best policy takes each row, when the rewards are less their penalties."""
    allowed = np.flatnonzero(np.isfinite(penalties))
    table = select(mdp.table.paying(mdp.table.rewards - penalties), allowed)
    weights = np.zeros(len(penalties))
    weights[allowed] = solve(bare_model(table, mdp.discount)).row_weights
    return weights


def _advantages(records: Records, solution: Solution, rows: Array) -> tuple[Array, Array]:
    """What each of these rows gains on its state's logged actions, by this solution's values, with its error."""
    table = records.mdp.table
    contrast = -records.logged.row_weights
    contrast[rows] += 1
    gains = row_sums(table.offsets, contrast * records.mdp.sign * solution.q_values)
    variances = row_sums(table.offsets, contrast**2 * _variances(records, solution) / records.row_counts)
    return gains[~table.terminal], np.sqrt(variances[~table.terminal])


def _gains_overall(records: Records, proposal: Solution, rivals: Array) -> bool:
    """Whether the advantages, summed over the log's visits, are more than noise and the luck of picking the best."""
    table = records.mdp.table
    gains, errors = _advantages(records, proposal, proposal.rows[~table.terminal])
    visits = row_sums(table.offsets, records.row_counts)[~table.terminal]
    luck = errors * np.sqrt(np.log(rivals))  # near the mean of the greatest of that many equal rivals
    return bool(visits @ (gains - luck) >= _threshold(1) * np.linalg.norm(visits * errors))
