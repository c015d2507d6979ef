"""Where only ending pays, the graph shows which states win the whole prize and which win nothing.

A chance of reaching a goal is such a problem, with a prize of 1. The prize may also be a cost.
"""

from typing import NamedTuple

import numpy as np

from mdpkit.graphs.graph import Graph
from mdpkit.kernels.table import INDEX, NONE, Array, Number, largest
from mdpkit.models.absorbing import absorbing_states
from mdpkit.models.checks import Numbers
from mdpkit.planning.operators import Answer
from mdpkit.planning.operators.stored import StoredRows

SAMPLE = 1000  # rows; one of them nearly always shows that a problem is of another kind


class _Game(NamedTuple):
    graph: Graph
    ends: Array  # the states where it is over
    paid: Array  # the rows that pay
    short: Array  # and those that may end with less than the prize


def settle_by_graph(operator: StoredRows) -> tuple[Answer, Array] | None:
    """The answer where the graph settles it, and whether it does so in each state. Nothing, for other problems."""
    table = operator.table
    if operator.reward_error or not len(table.rewards):
        return None
    ends = absorbing_states(Numbers(table))
    marks = ends.astype(object if table.exact else float)
    for stride in len(table.rewards) // SAMPLE + 1, 1:
        paid = stride * np.flatnonzero(table.rewards[::stride] != 0).astype(INDEX)
        if not operator.expectation(paid, marks).all():
            return None
    if not len(paid) or table.rewards[paid].min() < 0 < table.rewards[paid].max():
        return None
    rows = operator.graph.rows_into(ends)
    with np.errstate(over="ignore"):
        shares = abs(table.rewards[rows]) / operator.expectation(rows, marks)
    prize, slack = largest(shares), 0 if table.exact else 4 * operator.roundoff
    if prize == np.inf:
        return None
    game = _Game(operator.graph, ends, paid, rows[shares < prize * (1 - slack)])
    wanted = table.rewards[paid[0]] > 0
    nothing, whole, policy = _seek(game) if wanted else _avoid(game)
    values: Number = operator.zeros()
    values[whole] = prize if wanted else -prize
    np.copyto(policy, table.offsets[:-1], where=(policy == NONE) & ~operator.terminal)  # there, any action will do
    return Answer(values, policy, 2 * slack * prize), nothing | whole


def _seek(game: _Game) -> tuple[Array, Array, Array]:
    """The states that cannot win, those that can be sure to, and a policy that is."""
    graph, ends, live = game.graph, game.ends, game.graph.all_rows()
    owners = graph.arrivals.sources
    game_over = ends[owners[game.short]]
    if game_over.all():  # no way to end pays less
        possible = graph.reach(ends)
        sure = graph.surely_reach(ends, live, possible)
    else:
        possible = graph.reach(_marked(len(ends), owners[game.paid]))
        live = possible.found.take(owners)
        live[game.short] = False
        sure = graph.surely_reach(ends, live)
    return ends | ~possible.found, sure.found & ~ends, graph.towards(sure, live)


def _avoid(game: _Game) -> tuple[Array, Array, Array]:
    """The states that can avoid the cost for ever, those that are sure to pay it all, and a policy that avoids it."""
    graph, ends, live = game.graph, game.ends, game.graph.all_rows()
    owners = graph.arrivals.sources
    live[game.paid] = False
    graph.prune(live, ends, loops_count=True)
    rows, policy = np.flatnonzero(live)[::-1], np.full(len(ends), NONE, INDEX)
    policy[owners.take(rows)] = rows
    safe = ends | (policy != NONE)
    hopeful = graph.reach((safe | _marked(len(ends), owners[game.short])) & ~ends).found
    return safe, ~hopeful & ~safe, policy


def _marked(count: int, positions: Array) -> Array:
    marks = np.zeros(count, bool)
    marks[positions] = True
    return marks
