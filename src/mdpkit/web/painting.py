"""Edits a grid. Each edit gives a new model file, which the page puts in its address."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from mdpkit.errors import check_count
from mdpkit.formats.formulas import number
from mdpkit.formats.toml_writer import model_to_toml
from mdpkit.kernels.table import Number
from mdpkit.models.grids.grid import grid, rewards_by_cell
from mdpkit.models.grids.layout import Cell
from mdpkit.models.grids.maps import PLAIN, WALL, Map
from mdpkit.models.mdp import MDP
from mdpkit.web.limits import LIMITS, check_size
from mdpkit.web.messages import refusal
from mdpkit.web.question import Question, Reply
from mdpkit.web.sources import Source
from mdpkit.web.variants import Variant, is_grid

BRUSHES = ("erase", "wall", "terminal", "reward", "start")


@dataclass
class Canvas:
    """A grid, cell by cell."""

    mdp: MDP
    shape: Cell
    marks: dict[Cell, str] = field(default_factory=dict)  # walls and names
    terminal: dict[Cell, Number] = field(default_factory=dict)
    rewards: dict[Cell, Number] = field(default_factory=dict)
    start: dict[Cell, Number] = field(default_factory=dict)

    @classmethod
    def of(cls, mdp: MDP) -> "Canvas":
        if not (mdp.layout and is_grid(mdp)):
            raise refusal("not-a-grid")
        layout, given = mdp.layout, mdp.parameters
        canvas = cls(mdp, layout.shape, dict(layout.names))
        for row, column in np.argwhere(layout.walls).tolist():
            canvas.marks[row, column] = WALL
        for name, table in (("terminal", canvas.terminal), ("rewards", canvas.rewards)):
            paid = rewards_by_cell(name, given[name], given["step_reward"])
            for key, cells in Map(layout.walls, dict(layout.names)).cells(paid).items():
                table |= dict.fromkeys(cells, paid[key])
        for cell in canvas.terminal.keys() & canvas.rewards.keys():  # an end that is only listed has its reward there
            canvas.terminal[cell] = canvas.rewards.pop(cell)
        places = layout.cells.tolist()
        starts = {mdp.states.index(state): weight for state, weight in (mdp.start or {}).items()}
        canvas.start = {tuple(places[state]): weight for state, weight in starts.items() if state < len(places)}
        return canvas

    def paint(self, cell: Cell, brush: str, reward: Number) -> None:
        if self.marks.get(cell) == WALL:
            del self.marks[cell]
        if brush == "start":
            self.start = {cell: 1}
            return
        self.terminal.pop(cell, None)
        self.rewards.pop(cell, None)
        if brush != "reward":
            self.start.pop(cell, None)
        if brush == "wall":
            self.marks[cell] = WALL
        elif brush != "erase":
            (self.terminal if brush == "terminal" else self.rewards)[cell] = reward

    def model(self) -> MDP:
        height, width = self.shape
        rows = [[self.marks.get((row, column), PLAIN) for column in range(width)] for row in range(height)]
        # In text, spaces part the cells, and a line with only one is read letter by letter.
        as_text = width > 1 and all(mark.split() == [mark] for mark in self.marks.values())
        plan = "\n".join(map(" ".join, rows)) if as_text else rows
        tables = {"terminal": self._keyed(self.terminal), "rewards": self._keyed(self.rewards)}
        start = self._inside(self.start)
        start = {cell: weight / sum(start.values()) for cell, weight in start.items()}
        settings: dict[str, Any] = self.mdp.parameters | tables | {"map": plan}
        return grid(**settings, discount=self.mdp.discount, start=start or None)

    def _inside(self, table: dict[Cell, Number]) -> dict[Cell, Number]:
        height, width = self.shape
        return {(row, column): entry for (row, column), entry in table.items() if row < height and column < width}

    def _keyed(self, table: dict[Cell, Number]) -> dict[Any, Number]:
        """By name where all the cells of that name agree, as a person would write it, and otherwise by place."""
        table = self._inside(table)
        entries: dict[str, set[Number]] = {}
        for cell, name in self._inside(self.marks).items():
            entries.setdefault(name, set()).add(table.get(cell))
        agreed = {name for name, found in entries.items() if len(found) == 1}
        return {self.marks[cell] if self.marks.get(cell) in agreed else cell: paid for cell, paid in table.items()}


def paint(question: Question) -> Reply:
    """Brush some cells, which are numbered row by row. If that changes nothing, the reply has no model."""
    canvas, brush = Canvas.of((variant := Variant.of(question)).mdp), question.choice("brush", BRUSHES)
    reward = number(question.get("reward", "1")) if brush in ("terminal", "reward") else None
    cells = list(product(*map(range, canvas.shape)))
    chosen: list[Any] = question.get("cells", [])
    check_size("cells", len(chosen), len(cells))
    for position in chosen:
        if check_count("A cell's number", position) < len(cells):
            canvas.paint(cells[position], brush, reward)
    return _edited(canvas, variant)


def resize(question: Question) -> Reply:
    """Add or take away rows at the bottom and columns on the right."""
    canvas = Canvas.of((variant := Variant.of(question)).mdp)
    rows, columns = question.count("rows", canvas.shape[0], least=1), question.count("columns", canvas.shape[1], 1)
    check_size("side", max(rows, columns), max(LIMITS.side, *canvas.shape))
    check_size("cells", rows * columns, max(LIMITS.side**2, canvas.shape[0] * canvas.shape[1]))
    canvas.shape = rows, columns
    return _edited(canvas, variant)


def new_grid(_: Question) -> Reply:
    return _as_file(grid((6, 8), 0.8, -0.04, {(0, 7): 1}, 0.95, start=(5, 0)), "grid")


def _edited(canvas: Canvas, variant: Variant) -> Reply:
    """An exercise's questions may not fit the new grid. So it leaves them behind, and takes another name."""
    if canvas == Canvas.of(variant.mdp):
        return {}
    source = variant.source
    return _as_file(canvas.model(), f"{source.stem}-painted" if "exercise" in source.document else source.stem)


def _as_file(mdp: MDP, stem: str) -> Reply:
    return {"model": Source(f"{stem}.toml", model_to_toml(mdp).encode()).text}
