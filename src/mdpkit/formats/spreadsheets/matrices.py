"""Reads a workbook that has a matrix of probabilities for each action, and turns it into rows of transitions."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from mdpkit.errors import ModelError, check_choice
from mdpkit.formats.numerals import format_number
from mdpkit.formats.spreadsheets.columns import Unreadable, tidy_text
from mdpkit.formats.spreadsheets.headings import Wanted, find_amount, further, simplified
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.formats.spreadsheets.workbook import Worksheet

_TOTAL = re.compile(r"(?:row)?(?:total|sum|check|checksum|sumcheck)")
_ONLY_AXES = re.compile(r"(?:from|to|current|next|health|states?)*")  # a corner such as "From \ To" names no action
_COHORT = re.compile(r"\d|start|initial|cohort")  # a row of a cohort's trace
_UNNAMED_SHEET = re.compile(r"(?:sheet|feuil|tabelle|hoja)\d*")


class Block(NamedTuple):
    """A rectangle of cells, with labels along its top and down its left side."""

    sheet: str
    title: str  # the text above it, or else in its corner
    headings: list[str]
    rows: dict[str, tuple[int, list[Any]]]  # for each label, the row's number and its cells

    def place(self, label: str) -> str:
        return f"Sheet {self.sheet!r}, row {self.rows[label][0]}"

    def cell(self, label: str, heading: str) -> Any:
        return self.rows[label][1][self.headings.index(heading)]

    @property
    def is_matrix(self) -> bool:
        """Whether most of its rows are also columns."""
        shared = len(self.rows.keys() & set(self.headings))
        return 2 * shared > len(self.rows) and len(self.headings) > 1


Amounts = dict[tuple[str, str], Any]  # the cell for each state and action


def has_matrices(worksheets: Mapping[str, Worksheet]) -> bool:
    return any(block.is_matrix for name, worksheet in worksheets.items() for block in _blocks(name, worksheet.rows))


def sheet_from_matrices(worksheets: Mapping[str, Worksheet], wanted: Wanted) -> Sheet:
    blocks = [block for name, worksheet in worksheets.items() for block in _blocks(name, worksheet.rows)]
    matrices = _by_action([block for block in blocks if block.is_matrix])
    sources = dict.fromkeys(label for matrix in matrices.values() for label in matrix.rows)
    amounts = _amounts_beside(matrices, sources, wanted)
    tables = [_upright(block, matrices, sources, wanted) for block in blocks if not block.is_matrix]
    for name, cells in _amounts_apart(tables, matrices, sources, wanted):
        if not cells.keys().isdisjoint(amounts.setdefault(name, {})):
            raise ModelError(f"The workbook gives {name!r} twice for one state and action. Rename one of them.")
        amounts[name].update(cells)
    chosen = _chosen(list(amounts), wanted)
    unused = tuple(name for name in amounts if name not in chosen.values())

    places, rows = [], []
    for state in sources:
        for action, matrix in matrices.items():
            if state not in matrix.rows:
                continue
            for target, cell in zip(matrix.headings, matrix.rows[state][1], strict=True):
                if target not in amounts and cell not in ("", "-", "–"):
                    places.append(matrix.place(state))
                    paid = [_amount(amounts[name], name, matrix, state, action) for name in chosen.values()]
                    rows.append((state, action, target, cell, *paid))
    columns = {name: [row[at] for row in rows] for at, name in enumerate((*wanted.required, *chosen))}
    for name in unused:
        if all((row[0], row[1]) in amounts[name] for row in rows):
            columns[further(name)] = [amounts[name][row[0], row[1]] for row in rows]
    read = {matrix.sheet for matrix in matrices.values()}
    hidden = tuple(number for name in read for number in worksheets[name].hidden)
    return Sheet(columns, places, unused=unused, hidden=hidden, headings=chosen)


def _amount(amounts: Amounts, name: str, matrix: Block, state: str, action: str) -> Any:
    if (cell := amounts.get((state, action), "")) == "":
        raise ModelError(
            f"{matrix.place(state)}: {name!r} has nothing for state {state!r} and action {action!r}. Write 0 if so."
        )
    return cell


def _blocks(sheet: str, rows: list[list[Any]]) -> Iterator[Block]:
    """The blocks of a sheet, which empty rows and columns keep apart."""
    taken: set[tuple[int, int]] = set()
    for top, row in enumerate(rows[:-1]):
        for left in range(len(row) - 1):
            if row[left + 1] == "" or rows[top + 1][left] == "" or (top, left + 1) in taken or (top + 1, left) in taken:
                continue
            width = next((at for at in range(left + 1, len(row)) if row[at] == ""), len(row)) - left - 1
            if _begins_block(row[left + 1 : left + 1 + width], rows[top + 1][left : left + 1 + width]):
                down, across = range(top, _bottom(rows, top, left, width)), range(left, left + 1 + width)
                taken.update(product(down, across))
                yield _block(sheet, rows, down, across)


def _begins_block(headings: list[Any], first: list[Any]) -> bool:
    """Whether the row under some headings is for one of them, or has numbers. If not, they are a title."""
    label, *cells = first
    has_numbers = any(isinstance(cell, Unreadable) or re.match(r"\W*\d", str(cell)) for cell in cells)
    return has_numbers or label in headings


def _bottom(rows: list[list[Any]], top: int, left: int, width: int) -> int:
    """Where a block ends: at an empty row, unless the row after it is for one of its states that has none yet."""
    awaited, bottom = set(map(_text, rows[top][left + 1 : left + 1 + width])), top + 1
    for at in range(top + 1, len(rows)):
        if (label := _text(rows[at][left])) == "":
            continue
        if at > bottom and label not in awaited:
            break
        awaited.discard(label)
        bottom = at + 1
    return bottom


def _block(sheet: str, rows: list[list[Any]], down: range, across: range) -> Block:
    top, left = down[0], across[0]
    columns = [at for at in across[1:] if not _TOTAL.fullmatch(simplified(rows[top][at]))]
    headings = [_text(rows[top][at]) for at in columns]
    body = [(_text(rows[at][left]), at) for at in down[1:] if rows[at][left] != ""]
    body = [(label, at) for label, at in body if not _TOTAL.fullmatch(simplified(label))]
    above = [rows[at][column] for at in range(top - 1, max(top - 3, -1), -1) for column in across[:2]]
    texts = [tidy_text(cell) for cell in (rows[top][left], *above) if isinstance(cell, str)]
    title = next((text for text in texts if not _ONLY_AXES.fullmatch(simplified(text))), "")
    block = Block(sheet, title, headings, {label: (at + 1, [rows[at][c] for c in columns]) for label, at in body})
    if block.is_matrix:
        for cell in (*rows[top][left + 1 : across.stop], *(rows[at][left] for at in down[1:])):
            if isinstance(cell, Unreadable):
                raise ModelError(f"Sheet {sheet!r}: a state {cell.cause}")
        if len(block.rows) < len(body) or len(set(headings)) < len(headings):
            raise ModelError(f"Sheet {sheet!r}, row {top + 1}: the matrix that begins here lists a state twice.")
    return block


def _text(cell: Any) -> str:
    return format_number(cell) if isinstance(cell, float | int) else tidy_text(str(cell))


def _by_action(matrices: list[Block]) -> dict[str, Block]:
    """A matrix that is alone on its sheet takes the sheet's name, and any other its title."""
    named: dict[str, Block] = {}
    for matrix in matrices:
        is_alone = sum(other.sheet == matrix.sheet for other in matrices) == 1
        by_sheet = is_alone and not (matrix.title and _UNNAMED_SHEET.fullmatch(simplified(matrix.sheet)))
        action = matrix.sheet if by_sheet else matrix.title
        if not action or action in named:
            place = matrix.place(next(iter(matrix.rows)))
            raise ModelError(f"{place}: this matrix needs an action of its own. Write its name above the matrix.")
        named[action] = matrix
    return named


def _amounts_beside(matrices: Mapping[str, Block], states: Mapping[str, Any], wanted: Wanted) -> dict[str, Amounts]:
    """The columns of rewards or costs that stand to the right of the matrices."""
    found: dict[str, Amounts] = {}
    for action, matrix in matrices.items():
        for heading in matrix.headings:
            if heading not in states and (wanted.kind_of(heading) or heading in wanted.named.values()):
                cells = {(state, action): matrix.cell(state, heading) for state in matrix.rows}
                found.setdefault(heading, {}).update(cells)
    return found


def _upright(block: Block, matrices: Mapping[str, Block], states: Mapping[str, Any], wanted: Wanted) -> Block:
    """A table with its states down the side, if it has them along the top."""
    if 2 * len(states.keys() & set(block.headings)) <= len(block.headings) or not block.rows:
        return block
    actions = set(map(simplified, matrices))
    for label in block.rows:
        is_amount = wanted.kind_of(label) or label in wanted.named.values() or simplified(label) in actions
        if not is_amount and not _COHORT.search(label.casefold()):
            raise ModelError(f"{block.place(label)}: {label!r} is not a state, an action, a reward or a cost.")
    labels = [label for label in block.rows if not label.isdecimal()]
    number = next(iter(block.rows.values()))[0]
    rows = {state: (number, [block.cell(label, state) for label in labels]) for state in block.headings}
    return block._replace(headings=labels, rows=rows)


def _amounts_apart(
    blocks: list[Block], matrices: Mapping[str, Block], states: Mapping[str, Any], wanted: Wanted
) -> Iterator[tuple[str, Amounts]]:
    """The tables with a row for each state, and a column for each action or for each kind of amount."""
    actions = {simplified(action): action for action in matrices}
    for block in blocks:
        if block.rows.keys().isdisjoint(states):
            continue
        for heading in block.headings:
            if action := actions.get(simplified(heading)):
                name, among = block.title if wanted.kind_of(block.title) else block.sheet, [action]
            else:
                name, among = heading, [block.sheet] if block.sheet in matrices and len(blocks) > 1 else list(matrices)
            yield name, {(state, each): block.cell(state, heading) for state in block.rows for each in among}


def _chosen(names: list[str], wanted: Wanted) -> dict[str, str]:
    """{"reward" or "cost": the name that holds it}. It is empty if the names are several measures."""
    for kind, name in wanted.named.items():
        if kind in wanted.one_of:
            check_choice("column or table", name, names)
            return {kind: name}
    found = find_amount(names, wanted, "The workbook of matrices")
    return dict([found]) if found else {}
