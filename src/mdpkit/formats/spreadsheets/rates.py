"""Reads the amounts in a table of rates, some of which are paid for each unit of time and not at a jump."""

import re
from collections.abc import Mapping

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.spreadsheets.headings import Wanted
from mdpkit.formats.spreadsheets.measures import Amounts
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.kernels.table import Array
from mdpkit.models.builders.packing import by_name
from mdpkit.models.measures import Objective, plain_name

_TIME = r"(?:unit[ _]*(?:of)?[ _]*time|time(?:[ _]*unit)?|sec(?:ond)?|min(?:ute)?|h(?:ou)?r?|day|week|month|year)"
_RUNNING = re.compile(rf"running[ _]*|[ _]*(?:per[ _]*|/ *){_TIME}\b|[ _]rate$", re.IGNORECASE)


def with_running(amounts: Amounts, sheet: Sheet, wanted: Wanted, pairs: Array, rows: Array) -> tuple[Array, Amounts]:
    """The first row of each pair, and the amounts of all rows followed by the running amounts of those first rows.

    A column such as "running cost" or "cost per hour" is for each unit of time, and belongs to the column for jumps
    of the same name or kind. `rows` are the transitions' places in the sheet.
    """
    payoffs, kind = amounts.payoffs, next((name for name in wanted.one_of if name in sheet), "")
    heading = sheet.headings.get(kind, "")
    columns = {name: payoffs[name] for name in payoffs.dtype.names} if payoffs.dtype.names else {heading: payoffs}
    _, firsts, pair_of_row = np.unique(pairs, return_index=True, return_inverse=True)
    at_jumps = {name: column for name, column in columns.items() if not _RUNNING.search(name)}
    totals = {name: np.append(column, 0 * column[firsts]) for name, column in at_jumps.items()}
    homes = {name: _home(name, at_jumps, wanted) for name in columns if name not in at_jumps}
    for name, home in homes.items():
        column = columns[name]
        if (differs := column != column[firsts][pair_of_row]).any():
            place = sheet.place(rows[firsts[pair_of_row[differs.argmax()]]], rows[differs.argmax()])
            raise ModelError(
                f"{place}: the {name} is for each unit of time, so it must be the same in an action's rows."
            )
        totals[home] = totals.get(home, 0) + np.append(0 * column, column[firsts])
    if len(totals) == 1:
        ((name, column),) = totals.items()
        notes = tuple(note for note in amounts.notes if not note.startswith("Columns read as measures"))
        return firsts, Amounts(column, (kind or wanted.kind_of(name)) == "cost", notes)
    objective = amounts.minimize
    if isinstance(objective, Objective):
        objective = objective._replace(weights={homes.get(name, name): w for name, w in objective.weights.items()})
    return firsts, Amounts(by_name(totals), objective, amounts.notes)


def _home(name: str, at_jumps: Mapping[str, Array], wanted: Wanted) -> str:
    """The measure that a running column adds to."""
    bare = _RUNNING.sub("", name).strip()
    same = [other for other in at_jumps if plain_name(other) == plain_name(bare)]
    alike = [
        other for other in at_jumps if (kind := wanted.kind_of(other)) and (not bare or kind == wanted.kind_of(bare))
    ]
    return same[0] if same else alike[0] if len(alike) == 1 else bare or name
