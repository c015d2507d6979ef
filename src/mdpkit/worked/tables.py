"""Tables and boards of values, Q values and policies."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array, Number
from mdpkit.models.grids.cells import ARROWS, Cells
from mdpkit.worked.document import Board, Cell, Table
from mdpkit.worked.inline import Given, Inline, Name, Strong, formula, names
from mdpkit.worked.language import say
from mdpkit.worked.model import MOST_STATES, Model

MOST_COLUMNS = 6
LARGEST_BOARD = 400  # cells
MOST_OUTCOMES = 3000
ABSENT = "–"

Values: TypeAlias = Array | Mapping[int, Number]  # by state
PerState: TypeAlias = tuple[Inline, Callable[[int], Inline]]  # a column's header, and its cell for a state


def state_name(model: Model, state: int) -> Inline:
    return Name(model.mdp.states[state])


def action_names(model: Model, rows: Sequence[int]) -> Inline:
    return names(model.action(row) for row in rows)


def by_action(
    model: Model, cells: Mapping[int, Mapping[int, Inline]], symbol: Inline, extra: list[PerState], caption: Inline
) -> Table:
    """A cell for each state and row: with the actions across the top where the states share a few, or else down."""
    actions = list(dict.fromkeys(model.action(row) for rows in cells.values() for row in rows))
    headers = [header for header, _ in extra]
    lines: list[list[Inline]] = []
    if len(actions) <= MOST_COLUMNS and 3 * sum(map(len, cells.values())) > 2 * len(actions) * len(cells):
        for state, rows in cells.items():
            named = {model.action(row): cell for row, cell in rows.items()}
            across = [named.get(action, ABSENT) for action in actions]
            lines.append([state_name(model, state), *across, *(column(state) for _, column in extra)])
        return Table([say("column.state"), *map(Name, actions), *headers], lines, caption)
    for state, rows in cells.items():
        once = [state_name(model, state), *(column(state) for _, column in extra)]
        for row, cell in rows.items():
            lines.append([once[0], Name(model.action(row)), cell, *once[1:]])
            once = [""] * len(once)
    return Table([say("column.state"), say("column.action"), symbol, *headers], lines, caption, given=2)


def q_table(
    model: Model,
    q: Mapping[int, Mapping[int, Number]],
    best: Mapping[int, Sequence[int]],
    symbol: Inline,
    extra: list[PerState],
    caption: Inline,
) -> Table:
    """Q values, with the best of each state in bold."""
    cells = {
        state: {
            row: Strong(model.shown(value)) if row in best[state] else model.shown(value) for row, value in rows.items()
        }
        for state, rows in q.items()
    }
    return by_action(model, cells, symbol, extra, caption)


def values_table(
    model: Model, columns: list[tuple[Inline, Values]], caption: Inline = "", given: bool = False
) -> Table:
    """A few vectors of values, with the states down the side."""
    rows = [
        [state_name(model, state), *(model.shown(values[state]) for _, values in columns)] for state in model.states
    ]
    header = [say("column.state"), *(header for header, _ in columns)]
    return Table(header, rows, caption, given=len(header) if given else 1)


def used_values(model: Model, values: Array, pairs: Sequence[tuple[int, int]], places: int = 0) -> Table:
    """The values of the states of some (state, row) pairs and, if they are few, of those that they lead to.

    They are written in full, with at least so many decimal `places`.
    """
    own = list(dict.fromkeys(state for state, _ in pairs))
    used = set(own).union(*(model.successors(row) for _, row in pairs))
    states = [state for state in sorted(used) if model.rows(state)] if len(used) <= MOST_STATES else own
    rows = [[state_name(model, state), Given(model.shown(values[state]), places=places)] for state in states]
    header: list[Inline] = [say("column.state"), formula("V")]
    if len(states) <= MOST_COLUMNS:
        header, *rows = map(list, zip(header, *rows, strict=True))
    return Table(header, rows, say("sweeps.used"), given=len(header))


def sweeps_tables(
    model: Model, iterates: Mapping[int, Values], symbol: Callable[[int], Inline], caption: Inline
) -> list[Table]:
    """Values sweep by sweep: a row a sweep for a few states, or else a column a sweep."""
    if len(model.states) <= MOST_COLUMNS:
        rows = [
            [Given(count), *(model.shown(values[state]) for state in model.states)]
            for count, values in iterates.items()
        ]
        return [Table([say("column.sweep"), *(state_name(model, state) for state in model.states)], rows, caption)]
    columns = [(symbol(count), values) for count, values in iterates.items()]
    return [
        values_table(model, columns[first : first + MOST_COLUMNS], caption)
        for first in range(0, len(columns), MOST_COLUMNS)
    ]


def count_outcomes(model: Model, pairs: Sequence[tuple[int, int]]) -> int:
    starts = model.mdp.table.starts
    return sum(int(starts[row + 1] - starts[row]) for _, row in pairs)


def outcomes_table(model: Model, pairs: Sequence[tuple[int, int]], with_sums: bool = False) -> Table:
    """A line for each outcome of each (state, row)."""
    if count_outcomes(model, pairs) > MOST_OUTCOMES:
        raise ModelError(f"A table shows up to {MOST_OUTCOMES:,} outcomes. Ask for fewer states or pairs.")
    columns = ["state", "action", "next-state", "probability", "cost" if model.mdp.minimize else "reward"]
    columns += ["sum"] if with_sums else []
    rows: list[list[Inline]] = []
    for state, row in pairs:
        outcomes = model.mdp.outcomes(model.mdp.states[state], model.action(row), model.exact)
        pair: list[Inline] = [state_name(model, state), Name(model.action(row))]
        total: Inline = sum(chance for _, chance, _ in outcomes)
        for successor, chance, reward in outcomes:
            rows.append([*pair, Name(successor), Given(chance, padded=with_sums), Given(reward), total][: len(columns)])
            pair, total = ["", ""], ""
    return Table([say(f"column.{name}") for name in columns], rows, given=2)


def arrows(model: Model, rows: Sequence[int]) -> Inline:
    """Some rows' actions as arrows, if all are moves on a grid, and otherwise by name."""
    moves = model.mdp.layout.moves if model.mdp.layout else {}
    steps = {moves.get(model.action(row)) for row in rows}
    if steps <= ARROWS.keys():
        return "".join(arrow for step, arrow in ARROWS.items() if step in steps)
    return action_names(model, rows)


def board(model: Model, content: Callable[[Cells, int], Inline], given: bool = False) -> Board | None:
    """The model's grid with something in each cell, if it has one that is small enough to print."""
    layout = model.mdp.layout
    if layout is None or layout.states.size > LARGEST_BOARD:
        return None
    cells = Cells(model.mdp)

    def cell(state: int) -> Cell:
        if state < 0:
            return Cell("wall")
        return Cell("end" if cells.ends[state] else "open", _cell_name(cells, state), content(cells, state))

    return Board([[*map(cell, states)] for states in layout.states.tolist()], given)


def _cell_name(cells: Cells, state: int) -> Inline:
    """What is written in a cell and, unless its place says so, what the tables call it."""
    name, label = cells.name(state), cells.mdp.states[state]
    if name in (None, label):
        return Name(label)
    return Name(name) if isinstance(label, tuple) else [Name(name), " ", Name(label)]
