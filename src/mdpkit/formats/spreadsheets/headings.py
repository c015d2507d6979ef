"""Finds the header of a table, and the column that each wanted name stands for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from mdpkit.errors import ModelError, check_choice, suggestion
from mdpkit.formats.numerals import shortened
from mdpkit.models.builders.packing import MAX_MEASURES

HEADER_ROWS = 100  # the header must stand among this many first rows

# The usual headings of a column, best first, as `simplified` gives them. Any other column goes by its own name.
HEADINGS = {
    "state": "state currentstate fromstate statefrom idstatefrom from s st idstate stateid source observation obs",
    "action": "action decision idaction actionid a at act",
    "next_state": "nextstate tostate stateto idstateto newstate successor next to sprime stateprime sp snext nexts"
    " statenext st1 nextstateid destination target nextobservation nextobs",
    "probability": "probability prob p probabilities pr proba",
    "reward": "reward rewards r rt rt1",
    "cost": "cost costs c",
    "done": "terminated done terminal isterminal isdone dones",
    "discount_factor": "discountfactor gamma",
}
# Longer headings, such as "Transition probability" or "Running cost per month".
_UNIT = "s?(?:$|per|in|of|eur|usd|gbp)"
MENTIONS = {
    "probability": f"(?:probability|chance){_UNIT}",
    "reward": f"(?:reward|profit|payoff|revenue|income|benefit|(?<!dis)utility|qaly){_UNIT}",
    "cost": f"(?:cost|expense){_UNIT}",
}
# Headings that are too vague to be taken for the amount, but that cast doubt on another: "Cost 2024", "Penalty".
RIVALS = {
    "reward": "reward|profit|revenue|gains?$|earnings|amount",
    "cost": "cost(?!cent|code|type|categ|id$)|penalt|loss(?:es)?$|price",
}
COUNTER = re.compile(r"(?i)id|index|row|line|no\.?|#|unnamed: \d+|__index_level_.*")  # numbers that measure nothing


class Wanted(NamedTuple):
    """The columns to look for. If none is required, a header must have at least one of the optional ones."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    one_of: tuple[str, ...] = ()  # such as reward and cost: exactly one heading must be one of these, or mention one
    headings: Mapping[str, str] = {}  # more usual headings, in the form of `HEADINGS`
    named: Mapping[str, str] = {}  # the headings that the user gave with `columns=`
    measures: bool = False  # whether further columns are read too. Then `one_of` need not be settled

    def naming(self, columns: Any) -> "Wanted":
        """With the user's own headings for some columns."""
        if columns is None:
            return self
        if not isinstance(columns, Mapping):
            raise ModelError(f"columns must be a table such as {{'state': 'From'}}, not {shortened(columns)}.")
        for name in columns:
            check_choice("column", name, [*self.required, *self.one_of, *self.optional])
        if len(set(columns) & set(self.one_of)) > 1:
            raise ModelError(f"columns may name only one of {' and '.join(self.one_of)}.")
        return self._replace(named={name: str(heading).strip() for name, heading in columns.items()})

    def usual(self, name: str) -> list[str]:
        return [*(HEADINGS.get(name) or simplified(name)).split(), *self.headings.get(name, "").split()]

    def kind_of(self, heading: Any) -> str | None:
        """The name in `one_of` that a heading is, or mentions."""
        text = simplified(heading)
        return next((name for name in self.one_of if text in self.usual(name) or _mentions(text, name)), None)


class Header(NamedTuple):
    row: int  # counted from 1, as a spreadsheet does; 0 where the headings are not a row
    cells: Sequence[str]
    positions: Mapping[str, int]
    measures: Mapping[str, int] = {}  # the positions of the further columns to read, named by `further`

    @property
    def read(self) -> dict[str, int]:
        return {**self.positions, **self.measures}

    @property
    def headings(self) -> dict[str, str]:
        return {name: self.cells[position] for name, position in self.positions.items()}

    @property
    def place(self) -> str:
        return f"Row {self.row}: the header" if self.row else "The table"

    @property
    def unused(self) -> tuple[str, ...]:
        used = set(self.positions.values())
        return tuple(cell for position, cell in enumerate(self.cells) if cell and position not in used)


class NoHeaderError(ModelError):
    """No row names the required columns."""


def further(heading: str) -> str:
    """The name under which a column is read that is not one of the wanted ones."""
    return f"{heading!r} cell"


def simplified(heading: Any) -> str:
    """Without letter case, spaces, punctuation, or a unit in brackets. The heading s' becomes sprime."""
    text = re.sub(r"(?<=\w)['′’]$", "prime", str(heading)[:100].strip())
    return re.sub(r"[(\[][^(\[]*[)\]]|[\W_]", "", text).casefold()


def _mentions(text: str, name: str) -> bool:
    return name in MENTIONS and re.search(MENTIONS[name], text) is not None


def find_headers(tables: Mapping[str, Iterable[Sequence[Any]]], wanted: Wanted, first: int = 1) -> dict[str, Header]:
    """The first row with the required headings, for each table that has one. If none has, says what is missing."""
    found: dict[str, Header] = {}
    candidates = []
    for key, rows in tables.items():
        for number, row in enumerate(islice(rows, HEADER_ROWS), first):
            cells = [str(cell).strip() for cell in row]
            candidates.append(header := Header(number, cells, _positions(cells, wanted)))
            if header.positions and {*wanted.required, *wanted.named} <= set(header.positions):
                found[key] = header
                break
    if not found:
        raise NoHeaderError(_what_is_missing(candidates, wanted))
    return found


def _positions(cells: Sequence[str], wanted: Wanted) -> dict[str, int]:
    texts = list(map(simplified, cells))
    positions = {}
    for name, heading in wanted.named.items():
        if heading in cells:
            positions[name] = cells.index(heading)
        elif simplified(heading) and simplified(heading) in texts:
            positions[name] = texts.index(simplified(heading))
    for position in positions.values():
        texts[position] = ""
    for name in wanted.required + wanted.optional:
        if name in wanted.named:
            continue
        usual = [texts.index(heading) for heading in wanted.usual(name) if heading in texts]
        longer = [at for at, text in enumerate(texts) if name in wanted.required and _mentions(text, name)]
        if usual or len(longer) == 1:
            positions[name] = (usual or longer)[0]
    return positions


def _what_is_missing(rows: Sequence[Header], wanted: Wanted) -> str:
    names = ", ".join(wanted.required) or " or ".join(wanted.optional)
    names += f" and {' or '.join(wanted.one_of)}" if wanted.one_of else ""
    closest = max(rows, key=lambda row: (len(row.positions), sum(map(bool, row.cells))), default=Header(0, (), {}))
    for name, heading in wanted.named.items():
        if name not in closest.positions:
            advice = suggestion(heading, closest.cells)
            return f"There is no column {shortened(heading)}, which was named for {name}.{advice}"
    missing = [name for name in wanted.required or wanted.optional if name not in closest.positions]
    advice = f"It must name the columns {names}. For another heading, use {how_to_name(missing[0], 'HEADING')}."
    if not closest.positions and (closest.row or not closest.cells):
        return f"No header that mdpkit knows is among the first {HEADER_ROWS} rows. {advice}"
    return f"{closest.place} has no column {' or '.join(missing)}. {advice}"


def how_to_name(name: str, heading: str) -> str:
    """How the user says which heading a column has."""
    setting = f"columns.{name}={heading}"
    quoted = setting if re.fullmatch(r"[\w.=]+", setting) else f'"{setting}"'
    return f"--set {quoted} (in Python, columns={ ({name: heading})!r})"


def settled(header: Header, wanted: Wanted) -> Header:
    """The header with its column for `one_of`. Refuses a header in which two columns could be the same thing."""
    texts = list(map(simplified, header.cells))
    for name, position in header.positions.items():
        spellings = header.cells if wanted.named.get(name) in header.cells else texts
        if spellings.count(spellings[position]) > 1:
            raise ModelError(f"{header.place} has more than one column {name}. Rename all but one.")
    if len(set(header.positions.values())) < len(header.positions):
        raise ModelError("One column is named for two things.")
    is_open = wanted.one_of and set(wanted.one_of).isdisjoint(header.positions)
    if is_open and (amount := find_amount(header.unused, wanted, header.place)):
        header = header._replace(positions={**header.positions, amount[0]: header.cells.index(amount[1])})
    if not wanted.measures:
        return header
    names = [cell.casefold() for cell in header.cells]
    single = [cell for cell in header.unused if names.count(cell.casefold()) == 1 and not COUNTER.fullmatch(cell)]
    return header._replace(measures={further(cell): header.cells.index(cell) for cell in single[: MAX_MEASURES - 1]})


def find_amount(headings: Sequence[str], wanted: Wanted, place: str) -> tuple[str, str] | None:
    """As `only_amount`, but `None` where the columns may be several measures instead."""
    try:
        return only_amount(headings, wanted, place)
    except ModelError:
        if wanted.measures and len(headings) > 1:
            return None
        raise


def only_amount(headings: Sequence[str], wanted: Wanted, place: str) -> tuple[str, str]:
    """The name in `one_of` and the heading of the only column that could be one of those."""
    found = [(name, heading) for heading in headings if (name := wanted.kind_of(heading))]
    if not found:
        columns, advice = " or a column ".join(wanted.one_of), how_to_name(wanted.one_of[-1], "HEADING")
        raise ModelError(f"{place} must have a column {columns}. For another heading, use {advice}.")
    for heading in headings:
        rivals = [name for name in wanted.one_of if name in RIVALS and re.search(RIVALS[name], simplified(heading))]
        if rivals and not wanted.kind_of(heading):
            found.append((rivals[0], heading))
    if len(found) > 1:
        listed = " and ".join(shortened(heading) for _, heading in found)
        raise ModelError(
            f"{place} has {listed}, and each could be the amount. Which is meant? Choose with"
            f" {' or '.join(how_to_name(*choice) for choice in found[:2])}. To count several, add a column that"
            " combines them, and choose that."
        )
    return found[0]
