"""How many sweeps value iteration takes under a stopping rule, and how far from the optimum it then is."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from mdpkit import progress
from mdpkit.algebra.given import listed, number
from mdpkit.errors import ModelError, check_choice
from mdpkit.kernels.table import Array, Number
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.worked import formulas, tables
from mdpkit.worked.document import Paragraph, Table
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Given, Inline, Listing, Precise, formula
from mdpkit.worked.items import Item
from mdpkit.worked.language import say
from mdpkit.worked.model import TIE, Model

MOST_SWEEPS = 100_000
FINEST = 1e-12  # the smallest tolerance that floats can test, as a share of the largest value


class Progress(NamedTuple):
    sweeps: int
    values: Array
    change: Number
    span: Number
    error: Number


class Rule(NamedTuple):
    text: str
    holds: Callable[[Progress, Fraction, Number], bool]  # given the tolerance and the discount


RULES = {
    "change": Rule("Δ < ε", lambda at, epsilon, _: at.change < epsilon),
    "error": Rule("max |V_k - V*| < ε", lambda at, epsilon, _: at.error < epsilon),
    "value-bound": Rule("Δ < ε(1 - γ)/γ", lambda at, epsilon, gamma: at.change * gamma < epsilon * (1 - gamma)),
    "policy-bound": Rule("Δ < ε(1 - γ)/(2γ)", lambda at, epsilon, gamma: 2 * at.change * gamma < epsilon * (1 - gamma)),
    "span": Rule("span(V_k - V_(k-1)) < ε", lambda at, epsilon, _: at.span < epsilon),
}


def stopping(
    model: Model, tolerance: Any = Fraction(1, 10_000), stop: Any = "change", in_place: Any = False
) -> Working:
    rules = list(RULES) if stop == "all" else listed(stop, "stop")
    for rule in rules:
        check_choice("stopping rule", rule, [*RULES, "all"] if isinstance(stop, str) else list(RULES))
        if "bound" in rule and model.discount == 1:
            raise ModelError(f"The stopping rule {rule!r} needs a discount below 1.")
    if not isinstance(in_place, bool) and in_place != "both":
        raise ModelError(f"in_place must be true, false or 'both', not {in_place!r}.")
    optimum = _optimum(model)
    if (epsilon := number(tolerance, "The tolerance")) <= FINEST * abs(optimum).max():
        raise ModelError(
            f"The tolerance must be above {FINEST * abs(optimum).max():.1g} for this model, not {tolerance}."
        )
    kinds = [False, True] if in_place == "both" else [in_place]
    runs = {kind: _run(model, optimum, rules, epsilon, kind) for kind in kinds}
    stops = {(rule, kind): runs[kind][rule] for rule in rules for kind in kinds}

    yield Paragraph(say("stopping.setting", tolerance=Given(epsilon)), given=True)
    yield from _tables(model, stops, max(0, math.ceil(-math.log10(epsilon))))
    for (rule, kind), at in stops.items():
        which = [rule] if len(rules) > 1 else []
        if len(kinds) > 1:
            which.append("in-place" if kind else "synchronous")
        yield Item("k", tuple(which), at.sweeps)
    first = next(iter(stops.values()))
    settled = _first_optimal_policy(model, kinds[0], first.sweeps)
    if settled is not None:
        yield Paragraph(
            say("stopping.policy", k=str(settled), kind=say("word.in-place" if kinds[0] else "word.synchronous"))
        )
    error = Precise(first.error, 2 + max(0, math.ceil(-math.log10(epsilon))))
    yield Found({"sweeps_done": str(first.sweeps), "true_error": error})


def _optimum(model: Model) -> Array:
    if model.criterion == "average" or model.horizon is not None:
        raise ModelError("Stopping rules belong to the discounted and total criteria.")
    if math.inf in abs(values := model.solution.values):
        raise ModelError("Some optimal values are infinite, so value iteration never settles.")
    return np.asarray(model.mdp.sign * values)


def _run(model: Model, optimum: Array, rules: list[str], epsilon: Fraction, in_place: bool) -> dict[str, Progress]:
    stops: dict[str, Progress] = {}
    rounded = optimum.astype(float)
    for count, (old, new) in enumerate(pairwise(islice(model.sweeps(model.values(), in_place), MOST_SWEEPS + 1)), 1):
        change, error = new.values - old.values, new.values - (optimum if new.values.dtype.hasobject else rounded)
        at = Progress(count, new.values, abs(change).max(), change.max() - change.min(), abs(error).max())
        stops |= {rule: at for rule in rules if rule not in stops and RULES[rule].holds(at, epsilon, model.discount)}
        if stops.keys() == set(rules):
            return stops
        if not at.change:
            break
        progress.report(f"sweep {count:,}: the largest change is {float(at.change):.2g}")
    unmet = next(rule for rule in rules if rule not in stops)
    raise ModelError(f"Value iteration does not meet the stopping rule {unmet!r}: it was given {count:,} sweeps.")


def _tables(model: Model, stops: dict[tuple[str, bool], Progress], places: int) -> Working:
    def label(rule: str, in_place: bool) -> list[Inline]:
        return [formula(RULES[rule].text), say("word.in-place" if in_place else "word.synchronous")]

    def value(at: Progress, state: int) -> Inline:
        return Precise(model.shown(at.values[state]), places + 2)

    states = model.states if model.readable or not model.whole else []
    beside = states if len(states) <= 3 else []
    rows = [
        [*label(*key), Given(at.sweeps), *(value(at, state) for state in beside)]
        + [Precise(size, places + 4) for size in (at.change, at.error)]
        for key, at in stops.items()
    ]
    header = [say("column.rule"), say("column.sweep-kind"), say("column.sweeps")]
    values = [formulas.value_of(model, state) for state in beside]
    yield Table([*header, *values, formula("Δ"), say("column.true-error")], rows, given=2)
    if states and not beside:
        shown = dict(islice(stops.items(), tables.MOST_COLUMNS))
        headers: list[Inline] = [Listing(label(*key)) for key in shown]
        rows = [[tables.state_name(model, state), *(value(at, state) for at in shown.values())] for state in states]
        yield Table([say("column.state"), *headers], rows, say("stopping.values"))


def _first_optimal_policy(model: Model, in_place: bool, most: int) -> int | None:
    """The first sweep after which every greedy action is optimal, however ties are broken."""
    problem, owners = StoredRows(model.mdp.table, float(model.discount)), model.mdp.table.owners()
    for count, step in enumerate(islice(model.sweeps(model.values(), in_place), most + 1)):
        best = step.backed_up.astype(float)[owners]
        greedy = problem.action_values(step.values.astype(float)) >= best - TIE * (abs(best) + float(step.scale))
        if model.solution.best_rows[greedy].all():
            return count
    return None
