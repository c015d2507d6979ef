"""A solution split over ranks, in the formats of any other. Every rank formats its own states, and rank 0 writes."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from mdpkit.formats.files import FilePath, write_text
from mdpkit.render import results, terminal
from mdpkit.render.facts import MOST_ENDS, facts_of

if TYPE_CHECKING:
    from mdpkit.distributed.solution import BlockSolution


def as_text(solution: "BlockSolution", digits: int | None, width: int) -> str:
    """The table for people to read, on rank 0."""
    block, team, n_states, values = solution.block, solution.block.halo.team, solution.n_states, solution.values
    drawn, columns = block.source.layout if terminal.drawable(block.source.layout) else None, solution.columns()
    listed = range(min(solution.last, terminal.count_listed(n_states, drawn)) - solution.first)
    entries = team.joined([terminal.entry_of(solution, columns, at, n_states, drawn) for at in listed])
    ends = np.flatnonzero(block.mdp.terminal)
    lows, highs, n_ends = team.meet(values.min(initial=np.inf), values.max(initial=-np.inf), len(ends))
    starts = team.joined([block.states[start] for start in list(block.start or ())[:2]])
    first_ends = team.joined([block.states[end] for end in ends[:MOST_ENDS].tolist()])
    if team.rank:
        return ""
    facts = facts_of(solution)._replace(
        starts=starts,
        n_states=n_states,
        extremes=(lows.min(), highs.max()),
        n_ends=int(n_ends.sum()),
        first_ends=first_ends,
    )
    title, places = terminal.title_of(solution, None), terminal.decimal_places(np.array(facts.extremes))
    page = terminal.Page(title, facts, entries, drawn, places, list(terminal.measure_lines(solution)))
    return terminal.page_text(page, digits, width)


def records(solution: "BlockSolution", format: str) -> Iterator[str]:
    """The whole JSON or CSV text in pieces, on rank 0."""
    team, states, columns = solution.block.halo.team, solution.states, solution.columns()
    if format == "csv":
        lines = chain.from_iterable(team.collected(list(results.csv_records(states, columns))))
        return lines if team.rank else chain([results.csv_header(columns)], lines)
    ends = team.joined(solution.mdp.terminal_states)
    lines = chain.from_iterable(team.collected(list(results.json_records(states, columns, first=team.rank == 0))))
    return lines if team.rank else results.as_json(results.summary_of(solution) | {"terminal_states": ends}, lines)


def write_records(solution: "BlockSolution", format: str, path: FilePath) -> None:
    team = solution.block.halo.team
    if format != "xlsx":
        text = records(solution, format)
        if team.rank == 0:
            write_text(path, text)
        return
    results.check_fits_workbook(solution.n_states)
    states = team.joined(list(solution.states))
    columns = {name: team.concatenated(column) for name, column in solution.columns().items()}
    if team.rank == 0:
        results.save_workbook(path, states, columns)
