"""Finds the states that can be reached, with one byte for each cell and no transition stored."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mdpkit import progress
from mdpkit.dynamics.compiled import CompiledRule
from mdpkit.engine.threads import run_each, run_pieces, thread_count
from mdpkit.kernels.table import INDEX, Array

FIRST_BUDGET, LAST_BUDGET = 100_000, 20_000_000  # outcomes for a thread in a round


def reachable(rules: Sequence[CompiledRule], starts: Array) -> list[Array]:
    """The cells of the states, and those of the positions if there are two rules, in rising order.

    Threads may mark a cell at the same moment. Both then follow it, which only wastes a little time.
    """
    marks = [np.zeros(each.rule.source.size, bool) for each in rules]
    marks[0][starts] = True
    waiting, budget = [starts.astype(INDEX), np.empty(0, INDEX)][: len(rules)], FIRST_BUDGET
    # Only the pages that get written take up memory.
    stacks = [[np.empty(2 * len(each) + 1, INDEX) for each in marks] for _ in range(thread_count())]
    while any(map(len, waiting)) and not all(each.all() for each in marks):
        shares = [[each[thread :: len(stacks)] for each in waiting] for thread in range(len(stacks))]
        calls = [partial(_search, rules, marks, *own, budget) for own in zip(stacks, shares, strict=True)]
        waiting = [np.concatenate(left) for left in zip(*run_each(calls), strict=True)]
        waiting = [
            np.unique(left) if len(left) > len(each) else left for left, each in zip(waiting, marks, strict=True)
        ]
        if (budget := min(2 * budget, LAST_BUDGET)) == LAST_BUDGET:
            progress.report(f"Exploring: {np.count_nonzero(marks[0]):,} states found so far")
    return [np.flatnonzero(each).astype(INDEX) for each in marks]


def _search(
    rules: Sequence[CompiledRule], marks: list[Array], stacks: list[Array], waiting: list[Array], budget: int
) -> list[Array]:
    """Depth first from some cells, for a while. Gives those that are still to be followed."""
    heights = [len(each) for each in waiting]
    for stack, cells in zip(stacks, waiting, strict=True):
        stack[: len(cells)] = cells
    for turn in range(1 if len(rules) == 1 else 200):
        here, there = turn % len(rules), (turn + 1) % len(rules)
        if not any(heights):
            break
        found = stacks[here] if here == there else stacks[there][heights[there] :]
        left, pushed = rules[here].spread(stacks[here], heights[here], marks[there], found, budget)
        heights[there] += pushed
        heights[here] = left
        if left and here != there and turn:
            break
    return [stack[:height] for stack, height in zip(stacks, heights, strict=True)]


def successors(rule: CompiledRule, cells: Array) -> Array:
    """The cells that some action leads to, in rising order."""
    marks, cells = np.zeros(rule.rule.target.size, bool), cells.astype(INDEX)

    def follow(first: int, last: int) -> None:
        rule.spread(cells[first:last], last - first, marks, np.empty(len(marks), INDEX), 2**62)

    run_pieces(follow, len(cells), int(len(cells) * rule.actions_per_state * rule.work_per_action))
    return np.flatnonzero(marks).astype(INDEX)
