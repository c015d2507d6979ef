"""Solves a model within limits: finds the best mixture, makes one policy of it, and checks that policy."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import partial
from typing import Any

import numpy as np

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.kernels.table import NONE, Array, Number
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import AVERAGE, TOTAL, Criterion
from mdpkit.planning.following import Policy
from mdpkit.planning.limits import dense, mixing
from mdpkit.planning.limits.columns import Columns
from mdpkit.planning.limits.posing import Limit
from mdpkit.planning.limits.results import LimitedSolution
from mdpkit.planning.limits.search import Search
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.run import Run
from mdpkit.rational import fraction


def search_within(
    mdp: MDP,
    criterion: Criterion,
    run: Run,
    limits: Sequence[Limit],
    exact: bool,
    final_values: Any = None,
    kind: type[Columns] = Columns,
) -> Search:
    """The best mixture. Refuses limits that cannot be met."""
    assert mdp.objective
    if criterion.horizon is None and final_values is not None:
        raise ModelError("final_values needs a horizon.")
    goals = [mdp.objective.gains, *({limit.measure: limit.sign} for limit in limits)]
    floors = [limit.sign * limit.amount for limit in limits]
    search = Search(kind(mdp, criterion, run, goals, exact, final_values), floors)
    if search.mixture:
        return search
    # The first limit that cannot join those before it says what can be had.
    for count, limit in enumerate(limits):
        aside = Run(run.method, run.tolerance, run.max_iterations)
        try:
            alone = Search(
                Columns(mdp, criterion, aside, [goals[count + 1], *goals[1 : count + 1]], exact), floors[:count]
            )
        except ModelError:  # it has no end
            continue
        if alone.mixture and alone.value < floors[count]:
            others = f"With {' and '.join(map(str, limits[:count]))}, the" if count else "The"
            raise ModelError(
                f"No policy has {limit}. {others} {'least' if limit.at_most else 'most'} that can be had is"
                f" {_outwards(limit.sign * alone.value, limit)}."
            )
    raise ModelError(f"No policy has {' and '.join(map(str, limits))}, with a finite total of every measure.")


def _outwards(amount: Number, limit: Limit) -> str:
    """Rounded so that, as a limit, it can be met."""
    rounding = Context(10, ROUND_CEILING if limit.at_most else ROUND_FLOOR)
    return f"{0 + float(rounding.create_decimal(f'{float(amount):.13g}')):.10g}"


def solve_within(
    mdp: MDP, criterion: Criterion, run: Run, limits: tuple[Limit, ...], exact: bool, final_values: Any
) -> LimitedSolution:
    if dense.suits(mdp, criterion, run, exact) and final_values is None:
        with suppress(dense.DoubtError, ModelError, ConvergenceError):  # the general columns have the last word
            aside = Run(tolerance=run.tolerance)
            return checked_solution(
                search_within(mdp, criterion, aside, limits, exact, None, dense.DenseColumns), limits
            )
    return checked_solution(search_within(mdp, criterion, run, limits, exact, final_values), limits)


def checked_solution(search: Search, limits: tuple[Limit, ...]) -> LimitedSolution:
    """The first form of the mixture that is shown to meet the limits, and to be as good as the search's bound."""
    columns, mdp = search.columns, search.columns.mdp
    prices = dict.fromkeys((limit.measure for limit in limits), columns.number(0))
    for limit, price in zip(limits, search.prices, strict=True):
        prices[limit.measure] -= mdp.sign * limit.sign * price

    question = mdp, columns.criterion, columns.run, columns.goals, columns.exact, columns.final_values
    deterministic = search.pure and partial(_deterministic, question, search.pure.rows)
    for mixed in _forms(search):
        found = followed(columns, mixed)
        gap = search.ceiling - mdp.sign * found.start_value
        allowed = columns.run.tolerance.requested or 100 * search.target(found.start_value)
        if gap <= max(allowed, 8 * (search.ceiling_error + found.error_bound)) and all(
            _meets(found, limit) for limit in limits
        ):
            bound = max(found.error_bound, gap)
            if bound:
                scale = abs(found.start_value)
                columns.run.tolerance.check(bound, scale if scale > bound else columns.scales[0])
            states = len({node % len(mdp.states) for node in mixed.chances})
            columns.run.route = {
                "limits": f"{columns.solves:,} solves with prices on the limits (column generation)",
                "randomises": f"the policy randomises in {states:,} state{'' if states == 1 else 's'}",
            }
            fields: dict[str, Any] = found.fields() | {"run": columns.run, "answer": found.answer._replace(bound=bound)}
            return LimitedSolution(**fields, limits=limits, shadow_prices=prices, find_deterministic=deterministic)
    raise _no_stationary_policy(search)


def _deterministic(question: tuple[Any, ...], rows: Array) -> Solution:
    return followed(Columns(*question), mixing.Mixed(rows, {}))


def _forms(search: Search) -> Iterator[mixing.Mixed]:
    elsewhere = next(each.best.column.rows for each in reversed(search.rounds) if not each.best.column.ray)
    closest = mixing.neighbours(search.columns, search.mixture, elsewhere, search.mix)
    yield mixing.purified(search.columns, closest, elsewhere, search.floors)
    yield mixing.as_one_policy(search.mixture, search.mixture[0][0].rows)


def _meets(solution: Solution, limit: Limit) -> bool:
    total, bound = solution.total(limit.measure)
    if solution.exact:
        return bool(limit.sign * (total - fraction(limit.amount)) >= 0)
    return bool(limit.sign * (total - limit.amount) >= -bound - 1e-11 * abs(limit.amount))


def _no_stationary_policy(search: Search) -> Exception:
    if search.columns.criterion.name not in (AVERAGE, TOTAL) or len(search.mixture) == 1:
        return ConvergenceError("Rounding keeps the policy that was found from its limits. Try a larger tolerance.")
    return ModelError(
        f"The best within these limits, {float(search.columns.mdp.sign * search.value):.10g}, takes a choice made once"
        " and for all between policies that settle in different states. A policy that chooses anew at each visit"
        " cannot do that. Use a discount below 1 or a horizon, or add an action that makes the choice at the start."
    )


def followed(columns: Columns, mixed: mixing.Mixed) -> Solution:
    """What a policy over nodes earns."""
    horizon, n = columns.criterion.horizon, len(columns.start)
    plan = mixed.rows.reshape(-1, n)
    chances = {int(node) // n + 1: _weights(columns, plan[node // n], node // n + 1) for node in mixed.chances}
    for node, taken in mixed.chances.items():
        chances[node // n + 1][list(taken)] = list(taken.values())
    if horizon is None:
        policy = Policy(plan[0], chances[1] if chances else _weights(columns, plan[0]))
    else:
        policy = Policy(plan[-1] if horizon else np.full(n, NONE, plan.dtype), chances.get(horizon), plan, chances)
    return columns.earnings(policy)


def _weights(columns: Columns, rows: Array, left: int = 0) -> Array:
    weights = np.zeros(len(columns.mdp.with_left(left).table.rewards), columns.rewards.dtype)
    weights[rows[rows != NONE]] = 1
    return weights
