"""`mdpkit treasure`."""

import re
import sys

from mdpkit.cli import options
from mdpkit.cli.plots import FigureOption, PlotOption, check_plot, draw_plot
from mdpkit.cli.status import interruptible
from mdpkit.errors import ModelError
from mdpkit.examples.grids import treasure as treasure_hunt
from mdpkit.models.grids.layout import Cell
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.solve import solve
from mdpkit.render.terminal import MOST_DRAWN, arrow_grid
from mdpkit.words import templates


def treasure(
    n: int | None = None,
    /,
    *,
    treasure: str | None = None,
    start: str | None = None,
    lang: str = "en",
    method: options.MethodOption = "auto",
    plot: PlotOption = None,
    figure: FigureOption = None,
) -> None:
    """Find the shortest way to a treasure on an n x n grid. Asks for whatever is left out.

    Args:
        n: The number of rows and of columns.
        treasure: The treasure's cell as ROW,COLUMN, counted from 0 at the top left.
        start: The cell to start from.
        lang: The language of the questions and the answer: en, fr, zh or ja.
    """
    check_plot(plot, figure)
    words = templates("treasure", lang)
    size = _size(_ask(words["n"], "N") if n is None else str(n))
    goal = _cell("treasure", _ask(words["treasure"], "--treasure") if treasure is None else treasure, size)
    origin = _cell("start", _ask(words["start"], "--start") if start is None else start, size)
    with interruptible(method):
        solution = solve(treasure_hunt(size, goal).with_start(origin), method)
    print(*_answer(solution, origin, words), sep="\n")
    draw_plot(solution, plot, figure, lang=lang)


def _answer(solution: Solution, origin: Cell, words: dict[str, str]) -> list[str]:
    mdp = solution.mdp
    *path, goal = (mdp.states.index(cell) for cell in solution.path(origin))
    lines = ["→".join(words[move] for move in solution.policy[path]) or words["there"], ""]
    if mdp.layout and mdp.layout.shape[0] <= MOST_DRAWN:
        lines += [*arrow_grid(solution.policy, mdp.layout, path, {goal: "★"}), "", words["legend"].format(start=origin)]
    else:
        lines.append(words["large"].format(most=MOST_DRAWN))
    return [*lines, words["result"].format(moves=len(path), value=round(solution.value(origin)))]


def _ask(question: str, argument: str) -> str:
    print(f"{question}: ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        print(file=sys.stderr)
        raise ModelError(f"The input ended before an answer. Give {argument} on the command line.")
    return answer.strip()


def _size(text: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text) or int(text) < 1:
        raise ModelError(f"The size of the grid must be a whole number from 1 up, not {text!r}.")
    return int(text)


def _cell(name: str, text: str, size: int) -> Cell:
    if not (match := re.fullmatch(r"[(\[（\s]*(-?\d{1,9})[,，\s]+(-?\d{1,9})[)\]）\s]*", text)):
        raise ModelError(f"The {name} must be given as ROW,COLUMN, such as 0,1, not {text!r}.")
    row, column = map(int, match.groups())
    if not (0 <= row < size and 0 <= column < size):
        raise ModelError(f"The {name} {(row, column)} is outside the grid: rows and columns go from 0 to {size - 1}.")
    return row, column
