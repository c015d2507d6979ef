"""`mk.frontier`: every corner of the trade-off between two measures."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, overload

from mdpkit import engine
from mdpkit.display import Displayable
from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array, Number
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import Criterion
from mdpkit.planning.limits import dense
from mdpkit.planning.limits.columns import Column, Columns
from mdpkit.planning.limits.mixing import Mixed
from mdpkit.planning.limits.solving import followed
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.run import Run
from mdpkit.planning.solve import check_model
from mdpkit.planning.tolerance import Tolerance

FINEST = 1e-10  # of a measure's size: by default, a corner that stands out less is left out
MOST_KEPT = 10**8  # states times corners


@dataclass(frozen=True, repr=False, eq=False)
class Corner(Solution):
    """A policy that no other beats in both measures. Its `values` are those of the first measure."""

    ratio: Number | None = None  # the first measure's change from the corner before, for each unit of the second's


@dataclass(frozen=True, repr=False, eq=False)
class Frontier(Displayable, Sequence[Corner]):
    """The corners, from the best in the first measure to the best in the second. Mixing neighbours joins them."""

    corners: tuple[Corner, ...]
    measures: tuple[str, str]
    minimized: tuple[bool, bool]  # whether less is better, for each of them

    @overload
    def __getitem__(self, index: int) -> Corner: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Corner, ...]: ...
    def __getitem__(self, index: int | slice) -> Corner | tuple[Corner, ...]:
        return self.corners[index]

    def __len__(self) -> int:
        return len(self.corners)

    @property
    def points(self) -> list[tuple[Number, Number]]:
        """The two totals of each corner."""
        first, second = self.measures
        return [(corner.total(first)[0], corner.total(second)[0]) for corner in self]

    def changes(self, index: int) -> list[Any]:
        """The states in which a corner acts otherwise than the one before; with a horizon, at any stage."""
        if index == 0:
            return []
        now, before = (self[at].followed_policy for at in (index, index - 1))
        differs = now.rows != before.rows if now.plan is None else (now.plan != before.plan).any(axis=0)
        return [self[index].mdp.states[state] for state in differs.nonzero()[0].tolist()]

    def to_frame(self) -> Any:
        """A pandas frame with a row for each corner: every measure's total, and the ratio."""
        import pandas

        return pandas.DataFrame([{**corner.measures, "ratio": corner.ratio} for corner in self])

    def __repr__(self) -> str:
        ends = " to ".join(f"({float(x):.6g}, {float(y):.6g})" for x, y in (self.points[0], self.points[-1]))
        return f"<Frontier of {' and '.join(self.measures)}: {len(self):,} corners, from {ends}>"


def frontier(
    mdp: MDP,
    minimize: str | Sequence[str] = (),
    maximize: str | Sequence[str] = (),
    *,
    criterion: str | None = None,
    horizon: int | None = None,
    exact: bool = False,
    tolerance: float | None = None,
    threads: int | None = None,
) -> Frontier:
    """Every corner of the trade-off between two measures, from the model's start. Each corner is a solution.

    Name one measure to minimize and one to maximize, or give a list of two for either. With a `tolerance`, corners are
    left out where that moves the frontier by less, in both measures. The other arguments are those of `mk.solve`.
    """
    check_model(mdp)
    costs, rewards = ([names] if isinstance(names, str) else list(names or ()) for names in (minimize, maximize))
    if len(mdp.measures) < 2:
        raise ModelError("A frontier needs a model with two measures. Give each reward as {measure: number}.")
    names = [mdp.measures.find(name) for name in (*costs, *rewards)]
    if len(set(names)) != 2 or len(names) != 2:
        raise ModelError(f"Name two different measures to minimize or maximize, from: {', '.join(mdp.measures)}.")
    minimized = len(costs) > 0, len(costs) > 1
    goals = [{name: -1 if less else 1} for name, less in zip(names, minimized, strict=True)]
    mdp, criterion, horizon = mdp.for_question(criterion, horizon, exact)
    mdp = mdp.with_objective(**{"minimize" if costs else "maximize": names[0]})
    run = Run(tolerance=Tolerance(share=1e-2))
    with engine.using_threads(threads):
        asked, finest = Criterion.of(mdp, criterion, horizon), Tolerance.of(tolerance).requested
        if dense.suits(mdp, asked, run, exact):
            with suppress(dense.DoubtError):
                return _frontier(dense.DenseColumns(mdp, asked, Run(), goals, exact), finest)
        return _frontier(Columns(mdp, asked, run, goals, exact), finest)


def _frontier(columns: Columns, tolerance: float | None) -> Frontier:
    (first, first_sign), (second, second_sign) = (next(iter(goal.items())) for goal in columns.goals)
    found, corners = _hull(list(_candidates(columns, tolerance))), []
    for before, column in zip([None, *found], found, strict=False):
        solution = followed(columns, Mixed(column.rows, {}))
        solution.run.route = {"frontier": f"a corner of the frontier, among {columns.solves:,} weighted solves"}
        change = None if before is None else (column.totals - before.totals).tolist()
        corners.append(Corner(**solution.fields(), ratio=change and first_sign * second_sign * change[0] / change[1]))
    return Frontier(tuple(corners), (first, second), (first_sign < 0, second_sign < 0))


def _candidates(columns: Columns, tolerance: float | None) -> Iterator[Column]:
    """Between two known points, the weights that make them tie find any corner there (Aneja and Nair's method)."""
    first, last = (_best(columns, weights) for weights in ((1, 0), (0, 1)))
    yield from (first, last)
    sizes = abs(first.totals) + abs(last.totals)
    slack = 0 * sizes if columns.exact else FINEST * sizes if tolerance is None else 0 * sizes + tolerance
    pending, kept = [(first, last)], 2
    while pending:
        left, right = pending.pop()
        weights = _tying(left, right)
        if (weights[::-1] <= left.noise + right.noise).any():
            continue
        weights = weights / weights.sum()
        between = _best(columns, weights.tolist())
        if weights @ (between.totals - left.totals) > max(weights @ between.noise, (weights * slack).min()):
            if (kept := kept + 1) * len(between.rows) > MOST_KEPT:
                raise ModelError(f"The frontier has over {kept - 1:,} corners. Give a tolerance, to leave some out.")
            yield between
            pending += [(between, right), (left, between)]


def _best(columns: Columns, weights: Sequence[Number]) -> Column:
    if (column := columns.best(weights).column).ray:
        raise ModelError("The frontier has no end: a cycle improves a total for ever. Use a discount or a horizon.")
    return column._replace(visits=column.visits[:0].copy(), passing=None)  # there may be many


def _tying(left: Column, right: Column) -> Array:
    """Weights under which the two are equal. The left is better in the first goal."""
    change: Array = right.totals - left.totals
    return change[::-1] * [1, -1]


def _hull(found: list[Column]) -> list[Column]:
    """Without those that another beats, or that lie on the line between two others."""
    hull: list[Column] = []
    for column in sorted(found, key=lambda each: (-each.totals[0], -each.totals[1])):
        if hull and column.totals[1] <= hull[-1].totals[1] + column.noise[1]:
            continue
        while hull and _is_covered(hull, column):
            hull.pop()
        hull.append(column)
    return hull


def _is_covered(hull: list[Column], column: Column) -> bool:
    last = hull[-1]
    if len(hull) == 1:
        return bool(column.totals[0] >= last.totals[0] - last.noise[0])
    weights = _tying(hull[-2], column)
    return bool(weights @ (last.totals - column.totals) <= weights @ last.noise)
