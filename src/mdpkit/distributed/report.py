"""A solution split over ranks, in the formats of any other."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mdpkit.distributed.files import write_together
from mdpkit.formats.files import FilePath
from mdpkit.formats.spreadsheets.workbook import MAX_ROWS
from mdpkit.kernels.table import INDEX, NONE
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.planning.operators import Answer
from mdpkit.planning.results.solution import Solution
from mdpkit.render import results, terminal

if TYPE_CHECKING:
    from mdpkit.distributed.solution import BlockSolution


def as_text(solution: "BlockSolution", digits: int | None, width: int) -> str:
    """The table for people to read, on rank 0."""
    ends = sum(solution.block.halo.team.all_gather(int(solution.block.table.terminal.sum())))
    excerpt = _excerpt(solution)
    return terminal.as_text(excerpt, None, digits, width, (solution.n_states, int(ends))) if excerpt else ""


def records(solution: "BlockSolution", format: str) -> Iterator[str]:
    """The whole JSON or CSV text in pieces, on rank 0. Every rank formats its own states."""
    return chain.from_iterable(solution.block.halo.team.collected(list(_own_records(solution, format))))


def write_records(solution: "BlockSolution", format: str, path: FilePath) -> None:
    if format == "xlsx":
        _write_workbook(solution, path)
    else:
        write_together(solution.block.halo.team, path, [piece.encode() for piece in _own_records(solution, format)])


def _write_workbook(solution: "BlockSolution", path: FilePath) -> None:
    """Rank 0 writes it all. It is sent no more rows than it takes to see that there are too many."""
    team, room = solution.block.halo.team, max(0, MAX_ROWS - solution.first)
    own = list(islice(solution.states, room)), solution.values[:room], solution.policy[:room]
    if blocks := list(team.collected(own)):
        states, values, actions = zip(*blocks, strict=True)
        columns = {"value": np.concatenate(values), "action": np.concatenate(actions)}
        results.save_workbook(path, list(chain.from_iterable(states)), columns)


def _own_records(solution: "BlockSolution", format: str) -> Iterator[str]:
    team, states = solution.block.halo.team, solution.states
    columns = {"value": solution.values, "action": solution.policy}
    if format == "csv":
        return chain([] if team.rank else [results.csv_header(columns)], results.csv_records(states, columns))
    ends = [states[end] for end in np.flatnonzero(solution.block.table.terminal).tolist()]
    whole = {"terminal_states": list(chain.from_iterable(team.collected(ends)))}
    excerpt = _excerpt(solution)
    *opening, closing = results.as_json(results.summary_of(excerpt) | whole if excerpt else {}, [])
    lines = results.json_records(states, columns, first=solution.first == 0)
    return chain([] if team.rank else opening, lines, [closing] if team.rank == team.size - 1 else [])


class _Shown(NamedTuple):
    state: Label
    value: float
    action: Label
    q: dict[Label, float]
    starts: bool


@dataclass(frozen=True, repr=False, eq=False)
class _Excerpt(Solution):
    """The states that a table shows, as the solution of a model in which each action pays its Q and nothing follows."""

    overall: float = field(kw_only=True)

    @property
    def start_value(self) -> float:
        return self.overall


def _excerpt(solution: "BlockSolution") -> _Excerpt | None:
    """On rank 0."""
    block, local = solution.block, solution.local
    shown = list(chain.from_iterable(block.halo.team.collected(_shown(solution))))
    if not shown:
        return None
    rows = [(each.state, action, each.state, 1, q) for each in shown for action, q in each.q.items()]
    starts = [each.state for each in shown if each.starts]
    start = dict.fromkeys(starts, 1 / len(starts)) if starts else None
    mdp = MDP.from_transitions(rows, start=start, minimize=block.mdp.minimize, states=[each.state for each in shown])
    mdp = mdp.with_layout(block.layout)
    policy = [mdp.row(each.state, each.action) if each.action in each.q else NONE for each in shown]
    answer = Answer(mdp.sign * np.array([each.value for each in shown]), np.array(policy, INDEX), solution.error_bound)
    return _Excerpt(mdp, local.question, local.run, answer, later=np.zeros(len(shown)), overall=solution.start_value)


def _shown(solution: "BlockSolution") -> list[_Shown]:
    """All the states of a small model. Of a large one: the first, the extremes, and a few ends and starts."""
    block, values, starts = solution.block, solution.values, solution.block.starts_here
    if not len(values):
        return []
    whole = block.n_states <= terminal.MOST_LISTED or terminal.drawable(block.layout)
    first = range(len(values) if whole else min(len(values), terminal.FEW_LISTED - block.first))
    ends = np.flatnonzero(block.table.terminal)[: terminal.MOST_ENDS].tolist()

    def show(position: int) -> _Shown:
        state, value = block.states[position], values.item(position)
        rows = np.arange(*block.table.offsets[position : position + 2])
        actions = [block.mdp.action_labels[code] for code in block.mdp.action_codes(rows).tolist()]
        q = solution.q(state) if whole and solution.horizon != 0 else dict.fromkeys(actions, value)
        return _Shown(state, value, solution.policy.item(position), q, position in starts)

    return list(map(show, sorted({*first, int(values.argmin()), int(values.argmax()), *ends, *list(starts)[:2]})))
