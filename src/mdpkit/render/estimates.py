"""What a log shows, as text and as columns. No solver's bound is shown: it says nothing about the estimate."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from mdpkit.estimation import Bootstrap, Fit
from mdpkit.formats.numerals import format_number
from mdpkit.kernels.table import Array, pick
from mdpkit.render.columns import lined_up
from mdpkit.render.terminal import FEW_LISTED, MOST_LISTED, decimal_places, few, number_text, shown

MOST_UNSEEN = 100_000  # pairs listed in JSON


def columns_of(fit: Fit, doubt: Bootstrap) -> dict[str, Array]:
    """For each state, the recommended action and the evidence for it, beside the log's usual action."""
    policy, logged = fit.policy, fit.logged
    return {
        "value": policy.values,
        "action": policy.policy,
        "share": pick(policy.row_weights, policy.rows, 0),
        "records": pick(fit.row_counts, policy.rows, 0).astype(float),
        "support": pick(doubt.row_support, policy.rows, 0),
        "logged_value": logged.values,
        "logged_action": logged.policy,
        "logged_share": pick(logged.row_weights, logged.rows, 0),
    }


def summary_of(fit: Fit, doubt: Bootstrap) -> dict[str, Any]:
    """What JSON says about the log as a whole."""
    mdp = fit.model
    estimates = "value", "interval", "policy_interval", "logged_value", "logged_interval", "gain", "gain_interval"
    return {
        "objective": "minimize" if mdp.minimize else "maximize",
        "discount": float(mdp.discount or 0),
        "records": len(fit.records.amounts),
        "resamples": doubt.resamples,
        **{name: getattr(doubt, name) for name in estimates},
        "notes": mdp.notes,
        "terminal_states": mdp.terminal_states,
        "stops": fit.stops,
        "unseen_count": _unseen_count(fit),
        "unseen": list(islice(fit.iter_unseen(), MOST_UNSEEN)),
    }


def as_text(fit: Fit, doubt: Bootstrap, digits: int | None = None) -> str:
    mdp, columns = fit.model, columns_of(fit, doubt)
    places = decimal_places(columns["value"]) if digits is None else digits
    listed = np.flatnonzero(~mdp.table.terminal)
    more = []
    if len(listed) > MOST_LISTED:
        more = [
            f"These are the {FEW_LISTED} best known of {len(listed):,} states. --format csv or json lists them all."
        ]
        listed = np.argsort(-columns["records"], kind="stable")[:FEW_LISTED]

    def row(state: int) -> list[str]:
        value, action, share, records, support, _, usual, usual_share = (each.item(state) for each in columns.values())
        evidence = [f"{records:,.0f}", f"{support:.0%}" if records else ""]
        logged = f"{shown(usual)} {usual_share:.0%}" if records else ""
        choice = shown(action) if share == 1 else "as logged"
        return [shown(mdp.states[state]), number_text(value, places), choice, *evidence, logged]

    header = ["state", "value", "action", "records", "stays best", "usual in the log"]
    table = lined_up([header, *map(row, listed.tolist())], [False, True, False, True, True, False])
    kind, discount = "cost" if mdp.minimize else "reward", format_number(mdp.discount or 0)
    title = f"Recommended policy, with its {kind} in the counted model, at discount {discount}"
    return "\n".join([title, "", *table, *more, "", *summary_lines(fit, doubt, places), ""])


def summary_lines(fit: Fit, doubt: Bootstrap, places: int) -> Iterator[str]:
    def line(name: str, value: float, interval: tuple[float, float]) -> list[str]:
        middle, low, high = (number_text(number, places) for number in (value, *interval))
        return [name, middle, f"{low} to {high}"]

    mdp = fit.model
    rows = [
        ["From the start" if mdp.start else "From a random state", "estimate", "95% interval"],
        line("recommended policy", doubt.value, doubt.policy_interval),
        line("logged policy", doubt.logged_value, doubt.logged_interval),
        line("saving" if mdp.minimize else "gain", doubt.gain, doubt.gain_interval),
    ]
    yield from lined_up(rows, [False, True, False])
    yield ""
    if doubt.gain_interval[0] <= 0:
        yield "The log does not prove that any policy is better than the logged one."
    limit = number_text(doubt.interval[0 if mdp.minimize else 1], places)
    yield f"The best policy among the pairs that were seen may reach {limit}."
    if count := _unseen_count(fit):
        pairs = [f"{shown(action)} in {shown(state)}" for state, action in islice(fit.iter_unseen(), FEW_LISTED)]
        yield f"Never seen: {few(pairs, FEW_LISTED, count)}"
    yield from map(shown, mdp.notes[:-1])  # the last is about error bounds
    yield f"Records: {len(fit.records.amounts):,}, in {doubt.resamples:,} resamples"


def _unseen_count(fit: Fit) -> int:
    seen = (fit.model.action_codes() < len(fit.actions)).sum()
    return int((~fit.model.table.terminal).sum() * len(fit.actions) - seen)
