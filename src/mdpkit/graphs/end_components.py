"""Maximal end components: the sets of states in which a policy can stay, and visit them all, for ever."""

from typing import NamedTuple

import numpy as np

from mdpkit import progress
from mdpkit.graphs.graph import Graph
from mdpkit.graphs.subtables import restrict
from mdpkit.kernels.table import INDEX, NONE, Array, Table

FEW = 0.05  # the share of the rows that costs less to search alone than with the whole graph


class EndComponents(NamedTuple):
    label: Array  # of each state, from 0 up, or NONE
    rows: Array  # those that stay inside
    number: int


def end_components(graph: Graph, rows: Array | None = None) -> EndComponents:
    """Those that the given rows make, or else all rows."""
    table = graph.table
    if rows is None:
        live = graph.inner_rows.copy()
        if len(live) / 2 < np.count_nonzero(live) < len(live):  # pruning may spare us a large copy
            graph.prune(live, np.zeros(table.n_states, bool))
        rows = np.flatnonzero(live)
    elif len(rows) > FEW * len(table.rewards):
        rows = rows[graph.inner_rows[rows]]
    label, rows = np.full(table.n_states, NONE, INDEX), rows.astype(INDEX)
    while len(rows):
        progress.report(f"looking for cycles among {len(rows):,} actions")
        states, counts = owners_of(table, rows)
        part = graph if len(rows) == len(table.rewards) else Graph(restrict(table, states, rows, counts))
        live = part.all_rows()
        if part is not graph and part.prune(live, np.zeros(part.table.n_states, bool)):
            rows = rows[live]
        elif not part.inner_rows.all():
            rows = rows[part.inner_rows]
        else:
            names, label[states] = np.unique(part.components.label[~part.table.terminal], return_inverse=True)
            return EndComponents(label, rows, len(names))
    return EndComponents(label, rows, 0)


def owners_of(table: Table, rows: Array) -> tuple[Array, Array]:
    """The states that own some rows, which must be in order, and how many each owns."""
    few = len(rows) < FEW * len(table.rewards)
    owners = np.searchsorted(table.offsets, rows.astype(INDEX), side="right") - 1 if few else table.owners()[rows]
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    return owners[firsts], np.diff(firsts, append=len(rows))
