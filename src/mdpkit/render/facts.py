"""What a result says about a solution as a whole, as plain data. One process or many MPI ranks may supply it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mdpkit.kernels.table import Array, Number
from mdpkit.models.labels import Label

if TYPE_CHECKING:
    from mdpkit.planning.results.solution import Solution

MOST_ENDS = 20  # terminal states named


class Loss(NamedTuple):
    """How an evaluated policy compares with the optimum."""

    optimal_start_value: Number
    n_states: int  # in which it loses
    greatest: Number
    worst_state: Label


class Facts(NamedTuple):
    criterion: str
    minimize: bool
    discount: Number
    horizon: int | None
    method: str
    iterations: int
    note: str
    error_bound: Number
    exact: bool
    starts: Sequence[Label]  # two are enough to show that there are several
    start_value: Number
    time_limit: int | None
    start_value_within_limit: Number | None
    n_states: int
    extremes: tuple[Number, Number]  # of the values
    n_ends: int
    first_ends: Sequence[Label]
    model_notes: Sequence[str]
    loss: Loss | None = None


def facts_of(solution: "Solution", optimum: "Solution | None" = None) -> Facts:
    """Of a solution or, beside the optimum, of an evaluated policy."""
    mdp, ends, loss = solution.mdp, np.flatnonzero(solution.mdp.terminal), None
    if optimum is not None:
        lost = losses(solution, optimum)
        worst = int(lost.argmax())
        loss = Loss(optimum.start_value, int(np.count_nonzero(lost)), lost.item(worst), mdp.states[worst])
    return Facts(
        criterion=solution.criterion,
        minimize=mdp.minimize,
        discount=solution.discount,
        horizon=solution.horizon,
        method=solution.method,
        iterations=solution.iterations,
        note=solution.note,
        error_bound=0 if solution.exact else max(solution.error_bound, (optimum or solution).error_bound),
        exact=solution.exact,
        starts=list(mdp.start or ()),
        start_value=solution.start_value,
        time_limit=mdp.time_limit,
        start_value_within_limit=solution.start_value_within_limit,
        n_states=len(mdp.states),
        extremes=(solution.values.min(), solution.values.max()),
        n_ends=len(ends),
        first_ends=[mdp.states[end] for end in ends[:MOST_ENDS].tolist()],
        model_notes=mdp.notes,
        loss=loss,
    )


def losses(solution: "Solution", optimum: "Solution") -> Array:
    """How much worse than the optimum each state's value is; 0 where the bounds cannot tell them apart."""
    with np.errstate(invalid="ignore"):
        loss = solution.mdp.sign * (optimum.values - solution.values)
        return np.where(loss > solution.error_bound + optimum.error_bound, loss, 0)
