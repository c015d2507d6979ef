"""A frontier as a table for people, as CSV or as JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mdpkit.formats.spreadsheets.cells import csv_cells
from mdpkit.planning.limits.frontier import Frontier
from mdpkit.render.columns import lined_up
from mdpkit.render.results import json_text, numeral
from mdpkit.render.terminal import bound_text, check_digits, decimal_places, few, number_text, shown, totals_title

MOST_LISTED = 200
MOST_NAMED = 6  # states whose action is named in a row


def table_of(frontier: Frontier, digits: int | None = None) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. Each corner's policy is given by how it differs from the one before."""
    first, second = frontier.measures
    numbers = [(*point, corner.ratio) for point, corner in zip(frontier.points, frontier, strict=True)]
    places = [
        decimal_places(np.array([each or 0 for each in column])) if digits is None else digits
        for column in zip(*numbers, strict=True)
    ]
    rows = [
        [str(index + 1), *("" if n is None else number_text(n, p) for n, p in zip(row, places, strict=True))]
        for index, row in enumerate(numbers[:MOST_LISTED])
    ]
    header = ["corner", shown(first), shown(second), shown(f"{first} per {second}"), "policy, then its changes"]
    return header, [[*row, _policy_text(frontier, index, MOST_NAMED)] for index, row in enumerate(rows)]


def title_of(frontier: Frontier) -> str:
    return f"The trade-off between {' and '.join(map(shown, frontier.measures))}: {totals_title(frontier[0])}"


def as_text(frontier: Frontier, digits: int | None = None) -> str:
    check_digits(digits)
    header, rows = table_of(frontier, digits)
    lines = [title_of(frontier), "", *lined_up([header, *rows], [True, True, True, True, False]), ""]
    if len(frontier) > len(rows):
        lines.append(
            f"These are the first {len(rows)} of {len(frontier):,} corners. --format csv or json lists them all."
        )
    if frontier[0].horizon is not None:
        lines.append("Actions are those of the first decision; a state is also named where only later ones change.")
    bound = max(corner.total(name)[1] for corner in frontier for name in frontier.measures)
    return "\n".join([*lines, *map(shown, frontier[0].mdp.notes), f"Error bound: {bound_text(bound)}", ""])


def as_csv(frontier: Frontier) -> Iterator[str]:
    names = [*frontier.measures, *(name for name in frontier[0].measures if name not in frontier.measures)]
    yield ",".join(csv_cells(["corner", *names, "ratio", "changes"])) + "\n"
    for index, corner in enumerate(frontier):
        numbers = [*(numeral(corner.measures[name]) for name in names), numeral(corner.ratio) if index else ""]
        yield ",".join([str(index + 1), *numbers, *csv_cells([_policy_text(frontier, index, None)])]) + "\n"


def as_json(frontier: Frontier) -> Iterator[str]:
    head = {"criterion": frontier[0].criterion, "horizon": frontier[0].horizon, "measures": frontier.measures}
    yield json_text(head).removesuffix("}") + ', "corners": ['
    for index, corner in enumerate(frontier):
        pairs = zip(corner.mdp.states, corner.policy.tolist(), strict=True)
        record: dict[str, Any] = {"measures": corner.measures, "ratio": corner.ratio, "error_bound": corner.error_bound}
        record["policy"] = [{"state": state, "action": action} for state, action in pairs if action is not None]
        yield ("," if index else "") + "\n  " + json_text(record)
    yield "\n]}\n"


def _policy_text(frontier: Frontier, index: int, most: int | None) -> str:
    corner, mdp = frontier[index], frontier[index].mdp
    states = frontier.changes(index) if index else mdp.states.array()[np.diff(mdp.table.offsets) > 1].tolist()
    texts = [f"{shown(state)}: {shown(corner.action(state))}" for state in states[:most]]
    return few(texts, most or len(texts), len(states))
