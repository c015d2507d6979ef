"""A solution split over ranks, in the formats of any other."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from mdpkit.distributed.files import write_together
from mdpkit.formats.files import FilePath
from mdpkit.render import results, terminal
from mdpkit.render.facts import MOST_ENDS, Facts

if TYPE_CHECKING:
    from mdpkit.distributed.solution import BlockSolution


def as_text(solution: "BlockSolution", digits: int | None, width: int) -> str:
    """The table for people to read, on rank 0."""
    team, facts, layout = solution.block.team, _facts(solution), solution.block.source.layout
    drawn, columns = layout if terminal.drawable(layout) else None, solution.columns()
    listed = range(min(solution.last, terminal.count_listed(facts.n_states, drawn)) - solution.first)
    entries = team.joined([terminal.entry_of(solution.local, columns, at, facts.n_states, drawn) for at in listed])
    title, places = terminal.title_of(solution.local, None), terminal.decimal_places(np.array(facts.extremes))
    return "" if team.rank else terminal.page_text(terminal.Page(title, facts, entries, drawn, places), digits, width)


def records(solution: "BlockSolution", format: str) -> Iterator[str]:
    """The whole JSON or CSV text in pieces, on rank 0. Every rank formats its own states."""
    return chain.from_iterable(solution.block.team.collected(list(_own_records(solution, format))))


def write_records(solution: "BlockSolution", format: str, path: FilePath) -> None:
    team = solution.block.team
    if format != "xlsx":
        write_together(team, path, [piece.encode() for piece in _own_records(solution, format)])
        return
    results.check_fits_workbook(solution.n_states)
    states = team.joined(list(solution.states))
    columns = {name: team.concatenated(column) for name, column in solution.columns().items()}
    if team.rank == 0:
        results.save_workbook(path, states, columns)


def _own_records(solution: "BlockSolution", format: str) -> Iterator[str]:
    team, states, columns = solution.block.team, solution.states, solution.columns()
    if format == "csv":
        return chain([] if team.rank else [results.csv_header(columns)], results.csv_records(states, columns))
    ends = team.joined([states[end] for end in np.flatnonzero(solution.block.table.terminal).tolist()])
    *opening, closing = results.as_json(results.summary_from(_facts(solution), ends), [])
    lines = results.json_records(states, columns, first=solution.first == 0)
    return chain([] if team.rank else opening, lines, [closing] if team.rank == team.size - 1 else [])


def _facts(solution: "BlockSolution") -> Facts:
    """Only rank 0 gets the names of states."""
    block, team, states = solution.block, solution.block.team, solution.states
    ends, values = np.flatnonzero(block.table.terminal), solution.values
    lows, highs, n_ends = team.meet(values.min(initial=np.inf), values.max(initial=-np.inf), len(ends))
    return Facts(
        criterion=solution.criterion,
        minimize=block.mdp.minimize,
        discount=solution.discount,
        horizon=solution.horizon,
        method=solution.method,
        iterations=solution.iterations,
        note=solution.note,
        error_bound=solution.error_bound,
        exact=False,
        starts=team.joined([states[start] for start in list(block.start or ())[:2]]),
        start_value=solution.start_value,
        time_limit=block.source.time_limit,
        start_value_within_limit=solution.start_value_within_limit,
        n_states=solution.n_states,
        extremes=(lows.min(), highs.max()),
        n_ends=int(n_ends.sum()),
        first_ends=team.joined([states[end] for end in ends[:MOST_ENDS].tolist()]),
        model_notes=block.mdp.notes,
    )
