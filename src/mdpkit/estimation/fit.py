"""`mk.estimate`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mdpkit.errors import check_count
from mdpkit.estimation.bootstrap import Bootstrap, bootstrap
from mdpkit.estimation.caution import MIN_RECORDS, Choice, cautious_choice
from mdpkit.estimation.records import Records, count_records
from mdpkit.formats.files import naming
from mdpkit.formats.logs import read_log
from mdpkit.kernels.table import Array, frozen
from mdpkit.models.builders.packing import check_flag
from mdpkit.models.labels import Label, Labels
from mdpkit.models.mdp import MDP, Discount
from mdpkit.planning.results.solution import Solution


def estimate(
    log: Any,
    discount: Discount = None,
    columns: Mapping[str, Any] | None = None,
    minimize: bool = False,
    *,
    start: Any = None,
    terminal: Any = None,
    min_records: int = MIN_RECORDS,
    max_gap: float | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
) -> "Fit":
    """Count a log into a model, with a policy that departs from the logged one only on evidence.

    Args:
        log: A file, a frame, or rows. It has (state, action, reward, next_state), or else (unit, time, state, action,
            reward), which are paired in time order.
        discount: For one step of the log.
        columns: The log's own headings, as in `{"unit": "Pump"}`.
        minimize: Whether the amounts are costs. They always are in a column named cost.
        start: A state or {state: probability}. By default the units' first states, or else every state alike.
        terminal: The states that are ends. In any other state that the log never leaves, the worst is assumed.
        min_records: An unusual action with fewer records in a state is never recommended there.
        max_gap: Rows further apart than this are not paired. Dates count in days.
        date_order: "dmy", "mdy" or "ymd", where the dates themselves do not settle it.
        sheet: The sheet of a workbook.
        encoding: The encoding of a text file.
    """
    min_records, minimize = check_count("min_records", min_records), check_flag("minimize", minimize)
    with naming(log) if isinstance(log, str | os.PathLike) else nullcontext():
        rows = read_log(log, columns, encoding, sheet, date_order, max_gap)
        records = count_records(rows, discount, minimize or rows.are_costs, start, terminal, min_records)
    return Fit(records, rows.actions, min_records)


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """What a log shows. Values are those of the counted model; `bootstrap` says how far they can be trusted."""

    records: Records
    actions: Labels  # those in the log
    min_records: int

    @property
    def model(self) -> MDP:
        """The counted model, with every pair that was seen. Its plain optimum trusts even a single record."""
        return self.records.mdp

    @property
    def policy(self) -> Solution:
        """The recommended policy. Where the log shows nothing better, it takes the logged actions, as often."""
        return self._choice.solution

    @property
    def logged(self) -> Solution:
        """The policy in the log: each action as often as it was taken."""
        return self.records.logged

    @property
    def stops(self) -> list[Label]:
        """The states in which the log merely stops. The model assumes the worst there."""
        return [self.model.states[state] for state in self.records.stops.tolist()]

    @cached_property
    def row_counts(self) -> Array:
        """The number of records behind each row of the model's table."""
        return frozen(np.where(np.isin(self.model.table.owners(), self.records.stops), 0, self.records.row_counts))

    def count(self, state: Label, action: Label) -> int:
        """The number of records of an action in a state."""
        rows = np.array(self.model.rows(self.model.states[self.model.states.loose_index(state)]), int)
        return int(self.row_counts[rows] @ (self.model.action_codes(rows) == self.actions.loose_index(action)))

    @property
    def unseen(self) -> list[tuple[Label, Label]]:
        """Each (state, action) that the log lacks, apart from those of ends. Nothing is known about them."""
        return list(self.iter_unseen())

    def iter_unseen(self) -> Iterator[tuple[Label, Label]]:
        """As `unseen`, one at a time."""
        mdp = self.model
        for position in np.flatnonzero(~mdp.table.terminal).tolist():
            seen = set(mdp.actions(state := mdp.states[position]))
            yield from ((state, action) for action in self.actions if action not in seen)

    def bootstrap(self, resamples: int = 200, seed: int | None = 0) -> Bootstrap:
        """95% intervals for the values, and how often each action stays best. Units are resampled whole."""
        resamples = check_count("resamples", resamples, least=20)
        return bootstrap(self.records, self._choice, resamples, None if seed is None else check_count("seed", seed))

    @cached_property
    def _choice(self) -> Choice:
        return cautious_choice(self.records, self.min_records)

    def __repr__(self) -> str:
        sizes = f"{len(self.model.states):,} states, {np.count_nonzero(self.row_counts):,} state-action pairs seen"
        return f"<Fit: {sizes}; {'; '.join(self.model.notes)}>"
