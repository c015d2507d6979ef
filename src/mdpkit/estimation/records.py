"""Settles where a log's episodes end, and counts its records into a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.logs import ENDED, NO_STATE, Log
from mdpkit.kernels.table import Array, Table
from mdpkit.models.builders.counting import Counts, count_transitions
from mdpkit.models.builders.packing import Parts
from mdpkit.models.checks import Numbers, row_sums
from mdpkit.models.labels import Labels, end_label
from mdpkit.models.mdp import MDP, Discount
from mdpkit.planning.evaluate import evaluate
from mdpkit.planning.results.solution import Solution

SURE_END = 10  # a state that is reached this many times and never left is an end; fewer times may be chance
UNKNOWN = "unknown"  # the action of a state for which the log has none


class RowPolicy(NamedTuple):
    """The probability of each row of a model's table, in a form that `evaluate` takes."""

    mdp: MDP
    row_weights: Array


@dataclass(frozen=True)
class Records:
    """The counted model, and the records behind it. The entries of its table are the items of `counts`, in order."""

    mdp: MDP
    counts: Counts  # with one made-up record for each of the `stops`
    amounts: Array  # the reward or cost of each real record
    units: Array | None  # of each real record
    starts: tuple[Array, Array] | None  # each unit and its first state, if these make the model's start
    stops: Array  # the states in which the log merely stops
    hope: float  # by how much the reward of a stop could be better than the worst, which the model assumes

    @cached_property
    def row_counts(self) -> Array:
        """The number of records of each row of the table; 1 for a stop."""
        return row_sums(self.mdp.table.starts, self.counts.counts)

    @cached_property
    def reward_squares(self) -> Array:
        """For each entry, the sum of its records' squared distances from its mean reward."""
        entries = self.counts.of_record[: len(self.amounts)]
        deviations = self.amounts - (self.counts.rewards / self.counts.counts)[entries]
        return np.bincount(entries, deviations**2, len(self.counts.counts))

    @cached_property
    def logged(self) -> Solution:
        """What it earns to take each action as often as the log does."""
        return evaluate(self.mdp, RowPolicy(self.mdp, self.row_counts))


def bare_model(table: Table, discount: Discount) -> MDP:
    """A model of rewards whose states and actions are numbers."""
    actions = Labels(range(int(np.diff(table.offsets).max())), "action")
    return MDP(Parts(Labels(range(table.n_states)), actions, None, Numbers(table)), discount)


def count_records(log: Log, discount: Discount, minimize: bool, start: Any, terminal: Any, min_records: int) -> Records:
    """A state that is never left is an end if `terminal` or a column done says so. Without those, if often reached."""
    n = len(log.states)
    recorded = log.successors != NO_STATE
    if not recorded.any():
        raise ModelError("No row is followed by another of the same unit, so the log shows no step.")
    left = np.bincount(log.sources[recorded], minlength=n) > 0
    arrivals = np.bincount(log.successors[log.successors >= 0], minlength=n)
    ends, notes = _ends(log, left, arrivals, terminal)
    ends |= ~left & (arrivals == 0)  # the model cannot get there

    # An amount in a unit's last row counts if that row is in an end. Position n is the added state "end".
    paying = np.zeros(n, bool)
    paying[log.sources[~recorded & (np.nan_to_num(log.amounts) != 0)]] = True
    closing = ~recorded & (ends & paying & ~left)[log.sources]
    over = closing | (log.successors == ENDED) | (log.done & left[log.successors.clip(0)])
    kept = slice(None) if recorded.all() else recorded | closing
    sources, choices, successors = log.sources[kept], log.choices[kept], np.where(over, n, log.successors)[kept]
    amounts, stops = np.nan_to_num(log.amounts[kept]), np.flatnonzero(~left & ~ends)

    needs_end = over.any() or (discount == 1 and len(stops))
    states = Labels((*log.states, end_label(log.states))) if needs_end else log.states
    unknown = UNKNOWN if UNKNOWN not in log.actions else f"({UNKNOWN})"
    needs_action = len(stops) or (choices == len(log.actions)).any()
    actions = Labels((*log.actions, unknown), "action") if needs_action else log.actions
    counts = count_transitions(
        np.append(sources, stops),
        np.append(choices, np.full(len(stops), len(log.actions))),
        np.append(amounts, np.zeros(len(stops))),
        np.append(successors, np.full(len(stops), n) if discount == 1 else stops),
    )
    if len(stops):
        notes += (f"The log stops in {states.listing(stops)}, so the worst is assumed there. Name any end in terminal",)
    notes += (_about_trust(counts, stops, min_records),)
    starts = _starts(log, left) if start is None else None
    origin = _start(states, start, np.flatnonzero(left) if starts is None else starts[1])

    def records(counts: Counts, hope: float = 0.0) -> Records:
        mdp = MDP(counts.parts(states, actions)._replace(notes=log.notes + notes), discount, origin, minimize)
        return Records(mdp, counts, amounts, None if log.units is None else log.units[kept], starts, stops, hope)

    plain = records(counts)
    if not len(stops):
        return plain
    worst, best = _rewards_at_stops(plain)
    totals = np.where(np.isin(counts.sources, stops), plain.mdp.sign * worst, counts.rewards)
    return records(counts._replace(rewards=totals), best - worst)


def _about_trust(counts: Counts, stops: Array, min_records: int) -> str:
    """The model's last note, for whoever solves it."""
    real = ~np.isin(counts.sources, stops)
    note = (
        f"Estimated from {counts.counts[real].sum():,} records: an error bound covers the arithmetic, not the estimate"
    )
    if (fewest := counts.pair_counts()[real].min()) >= min_records:
        return note
    return (
        f"{note}. Some actions have few records, down to {fewest:,}. A plain solve trusts them, so use fit.policy or"
        " `mdpkit estimate`, which do not"
    )


def _ends(log: Log, left: Array, arrivals: Array, terminal: Any) -> tuple[Array, tuple[str, ...]]:
    """Whether each state is an end, and a note if that was not stated."""
    ends = np.zeros(len(left), bool)
    ends[log.successors[log.done & (log.successors >= 0)]] = True
    ends &= ~left
    if terminal is None and not log.done.any():
        ends = ~left & (arrivals >= SURE_END)
        listed = log.states.listing(np.flatnonzero(ends))
        return ends, (f"Taken as ends, since they are often reached and never left: {listed}",) if listed else ()
    listed_ends = terminal if isinstance(terminal, Iterable) and not isinstance(terminal, str) else [terminal]
    for label in () if terminal is None else listed_ends:
        ends[end := log.states.loose_index(label)] = True
        moves = (log.sources == end) & (log.successors >= 0)
        if ((log.successors[moves] != end) | (log.amounts[moves] != 0)).any():
            raise ModelError(f"State {label!r} is named in terminal, but the log goes on from it.")
    return ends, ()


def _rewards_at_stops(plain: Records) -> tuple[float, float]:
    """The worst and the best that a stop may pay: at every step or, at discount 1, once. It may be an end, worth 0."""
    mdp = plain.mdp
    known = mdp.sign * plain.logged.values if mdp.discount == 1 else mdp.table.rewards
    known = known[np.isfinite(known)]
    return float(known.min(initial=0)), float(known.max(initial=0))


def _starts(log: Log, left: Array) -> tuple[Array, Array] | None:
    if log.units is None or log.firsts is None:
        return None
    firsts = log.firsts[left[log.sources[log.firsts]]]
    return log.units[firsts], log.sources[firsts]


def _start(states: Labels, given: Any, firsts: Array) -> Any:
    if isinstance(given, dict):
        return {states[states.loose_index(state)]: weight for state, weight in given.items()}
    if given is not None:
        return {states[states.loose_index(given)]: 1}
    shares = np.bincount(firsts, minlength=len(states)) / len(firsts)
    return None if (shares == shares[0]).all() else shares
