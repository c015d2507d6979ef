"""Finds the states that can be reached, with one byte for each cell and no transition stored."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mdpkit import progress
from mdpkit.dynamics.compiled import CompiledRule
from mdpkit.engine.threads import run_each, run_pieces, thread_count
from mdpkit.kernels.table import INDEX, Array

FIRST_BUDGET, LAST_BUDGET = 100_000, 20_000_000  # outcomes for a thread in a round
TURNS = 200  # of the two halves of a step, at most, in a round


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
        for half, left in enumerate(waiting):
            if len(left) > len(marks[half]):  # some cells stand twice, and the stacks could overflow
                waiting[half] = np.unique(left)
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
    if len(rules) == 1:
        return [stacks[0][: rules[0].spread(stacks[0], heights[0], marks[0], stacks[0], budget)[0]]]
    for turn in range(TURNS):  # decisions find positions, and chance finds states
        here, there = turn % 2, 1 - turn % 2
        found = stacks[there][heights[there] :]
        heights[here], pushed = rules[here].spread(stacks[here], heights[here], marks[there], found, budget)
        heights[there] += pushed
        is_spent = turn > 0 and heights[here] > 0  # each half has had a turn, and this one has used up its budget
        if is_spent or not any(heights):
            break
    return [stack[:height] for stack, height in zip(stacks, heights, strict=True)]


def successors(rule: CompiledRule, cells: Array) -> Array:
    """The cells that some action leads to, in rising order."""
    marks, cells = np.zeros(rule.rule.target.size, bool), cells.astype(INDEX)

    def follow(first: int, last: int) -> None:
        rule.spread(cells[first:last], last - first, marks, np.empty(len(marks), INDEX), 2**62)

    run_pieces(follow, len(cells), int(len(cells) * rule.actions_per_state * rule.work_per_action))
    return np.flatnonzero(marks).astype(INDEX)
