"""Turns a mixture of policies into one policy with the same totals, which randomises in as few states as it can.

A mixture tosses one coin at the start. Taking each action in proportion to the mixture's visits has the same effect.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mdpkit.kernels.table import Array, Number
from mdpkit.planning.limits.columns import Column, Columns

NEGLIGIBLE = 1e-14  # of all visits: fewer are within rounding
MOST_WORK = 10**9  # transitions, in all the passes that removing single actions may take
MOST_REMOVED = 1000

Mixture = Sequence[tuple[Column, Number]]  # each policy, and its share


class Mixed(NamedTuple):
    """A policy over nodes."""

    rows: Array  # the likeliest
    chances: dict[int, dict[int, Number]]  # {node: {row: probability}}, where it randomises


class _Flows(NamedTuple):
    """How often each action is taken, in the nodes where several are."""

    nodes: Array
    rows: Array
    amounts: Array


def as_one_policy(mixture: Mixture, elsewhere: Array) -> Mixed:
    """`elsewhere` gives the rows of the nodes that are never visited."""
    return _policy(*_flows(mixture, elsewhere, 0))


def purified(columns: Columns, mixture: Mixture, elsewhere: Array, floors: Sequence[Number]) -> Mixed:
    """The same, with no more extra actions than there are limits."""
    rows, flows = _flows(mixture, elsewhere, 0 if columns.exact else NEGLIGIBLE)
    extra = len(flows.nodes) - len(set(flows.nodes.tolist()))
    affordable = min(MOST_REMOVED, MOST_WORK // (columns.operator.work * len(rows) // len(columns.start) + 1))
    if len(mixture) - 1 < extra <= affordable:
        surpluses = sum(share * column.totals[1:] for column, share in mixture) - np.array(floors)
        flows = _at_a_vertex(columns, mixture, rows, flows, np.maximum(surpluses, 0))
    return _policy(rows, flows)


def neighbours(columns: Columns, pair: Mixture, elsewhere: Array, mix: Callable[..., Mixture | None]) -> Mixture:
    """Two policies that mix as well as this pair does, but differ in one node. Each step halves their differences.

    Every policy between two that are best for some weights is best for them too. `mix` gives the mixture of two
    policies, if it meets the limits and is good enough.
    """
    while len(pair) == 2:
        (first, _), (second, _) = pair
        rows, flows = _flows(pair, elsewhere, 0 if columns.exact else NEGLIGIBLE)
        if len(disputed := np.unique(flows.nodes)) <= 1:
            break
        half = len(disputed) // 2
        rows[disputed[:half]], rows[disputed[half:]] = first.rows[disputed[:half]], second.rows[disputed[half:]]
        between = columns.column(rows)
        if not (closer := mix(first, between) or mix(second, between)):
            break
        pair = closer
    return pair


def _visits(mixture: Mixture) -> list[Array]:
    """Each policy's part in the visits. Where the long run has none, those before it decide where it is spent."""
    visits = [share * column.visits for column, share in mixture]
    if mixture[0][0].passing is None:
        return visits
    settled = sum(visits) > 0
    return [
        np.where(settled, own, share * column.passing) for own, (column, share) in zip(visits, mixture, strict=True)
    ]


def _flows(mixture: Mixture, elsewhere: Array, negligible: float) -> tuple[Array, _Flows]:
    """The likeliest row of each node, and the flows."""
    visits, taken = np.array(_visits(mixture)), np.array([column.rows for column, _ in mixture])
    counts = visits > negligible * visits.sum()
    rows = np.where(counts.any(axis=0), np.take_along_axis(taken, visits.argmax(axis=0)[None], 0)[0], elsewhere)
    disputed = (counts & (taken != rows)).any(axis=0)
    which, nodes = np.nonzero(counts & disputed)
    pairs, positions = np.unique(nodes.astype(np.int64) << 32 | taken[which, nodes], return_inverse=True)
    amounts = np.zeros(len(pairs), visits.dtype)
    np.add.at(amounts, positions, visits[which, nodes])
    return rows, _Flows(pairs >> 32, pairs & (2**32 - 1), amounts)


def _policy(rows: Array, flows: _Flows) -> Mixed:
    amounts: dict[int, dict[int, Number]] = {}
    for node, row, amount in zip(*(each.tolist() for each in flows), strict=True):
        if amount > 0:
            amounts.setdefault(node, {})[row] = amount
    chances = {}
    for node, taken in amounts.items():
        rows[node] = max(taken, key=taken.__getitem__)
        if len(taken) > 1:
            chances[node] = {row: amount / sum(taken.values()) for row, amount in taken.items()}
    return Mixed(rows, chances)


def _at_a_vertex(columns: Columns, mixture: Mixture, rows: Array, flows: _Flows, surpluses: Array) -> _Flows:
    """Move the flows, within the limits and at no loss, until as many are 0 as can be (Caratheodory's argument)."""
    point = np.concatenate([flows.amounts, surpluses])
    sizes = np.concatenate([flows.amounts, columns.scales[1:]])
    directions = _directions(columns, mixture, rows, flows)
    noise = 0 if columns.exact else 1e-11
    while len(directions):
        direction, directions = directions[0], directions[1:]
        relative = direction[:-1] / sizes
        falling = relative < -noise * abs(relative).max()
        if direction[-1] < 0 or not falling.any():
            direction, falling = -direction, relative > noise * abs(relative).max()
        if not falling.any():
            continue
        steps = point[falling] / -direction[:-1][falling]
        emptied = np.flatnonzero(falling)[steps.argmin()]
        point = np.maximum(point + steps.min() * direction[:-1], 0)
        directions = directions - np.outer(directions[:, emptied] / direction[emptied], direction)
        point[emptied] = directions[:, emptied] = 0
    return flows._replace(amounts=point[: len(flows.amounts)])


def _directions(columns: Columns, mixture: Mixture, rows: Array, flows: _Flows) -> Array:
    """For each extra action, what switching to it changes: the flows, the limited goals, and last the objective."""
    parts = np.array(_visits(mixture))
    bases = [
        columns.column(np.where(own > 0, column.rows, rows)) for own, (column, _) in zip(parts, mixture, strict=True)
    ]
    in_long_run = np.any([column.visits[flows.nodes] > 0 for column, _ in mixture], axis=0)

    def point(column: Column) -> Array:
        visits = column.visits[flows.nodes]
        if column.passing is not None:
            visits = np.where(in_long_run, visits, column.passing[flows.nodes])
        return np.concatenate([visits * (column.rows[flows.nodes] == flows.rows), column.totals[1:], column.totals[:1]])

    directions = []
    for node, row in zip(flows.nodes.tolist(), flows.rows.tolist(), strict=True):
        base = bases[parts[:, node].argmax()]
        if row != base.rows[node]:
            switched = base.rows.copy()
            switched[node] = row
            if not (column := columns.column(switched)).ray and not base.ray:
                directions.append(point(column) - point(base))
    return np.array(directions)
