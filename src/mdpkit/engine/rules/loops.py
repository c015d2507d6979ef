"""The loops over states, each compiled around one user's functions.

A state is a cell of a grid. Its actions are numbered by their slots in what `actions(state)` gives. A loop that checks
keeps the cell that it is working on in `place`, for the message if it raises. Adding 0 makes an index signed.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba

from mdpkit.engine.rules.cells import action_at, borrowed, numbers_of, origin_of, state_near, state_of
from mdpkit.kernels.table import NONE

SUM_TOLERANCE = 1e-6  # as in `models.checks`

_compile = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
_inlined = numba.njit(inline="always")


class Loops(NamedTuple):
    best: Callable[..., Any]
    divide: Callable[..., Any]
    follow: Callable[..., Any]
    spread: Callable[..., Any]
    write: Callable[..., Any]


@cache
def loops_around(step: Any, actions_of: Any) -> Loops:
    """Each is compiled at its first call."""

    @_inlined  # type: ignore[untyped-decorator]
    def visit(program: Any, states: Any, at: int, place: Any, line: Any) -> tuple[Any, Any, range, Any]:
        """One of some states, its actions, the slots in its window if there are windows, and its line of the grid."""
        (_, menu, grid), (cells, lows, highs) = program, states
        place[0] = cells[at]
        state, line = state_near(grid, cells[at] + 0, line)
        actions = actions_of(menu, (state,))
        low, high = (lows[at] + 0, min(highs[at] + 1, len(actions))) if len(lows) else (0, len(actions))
        return state, actions, range(low, high), line

    def best(first: int, last: int, place: Any, arguments: Any) -> tuple[float, float, int]:
        """The greatest Q of each state within its window of slots, if there are windows; its slot, and its lead.

        A held slot stays unless another beats it by the margin. Gives the greatest size of an expected reward, the
        most that cancels in one, and the most outcomes of an action.
        """
        program, sink, states, weights, held, margin, found = borrowed(arguments)
        rules, _, grid = program
        scale, cancelled, width = 0.0, 0.0, 0
        line = 0, grid.firsts
        for at in range(numba.uint64(first), numba.uint64(last)):
            state, actions, slots, line = visit(program, states, at, place, line)
            top, choice, kept, kept_q = -math.inf, NONE, held[at] + 0 if len(held) else NONE, -math.inf
            second = -math.inf
            for slot in slots:
                tally = step(rules, ((0.0, 0.0, 0.0, 0.0, 0), sink, state, action_at(actions, slot)))
                total, value, paid, size, count = tally
                if count:
                    if not (abs(total - 1) <= SUM_TOLERANCE and size < math.inf):
                        raise ValueError
                    q = (weights[0] * paid + weights[1] * value) / total
                    scale, cancelled, width = max(scale, size), max(cancelled, size - abs(paid)), max(width, count)
                    if slot == kept:
                        kept_q = q
                    second = max(second, min(q, top))
                    if q > top:
                        top, choice = q, slot
            found[0][at], found[1][at] = top, kept if kept_q >= top - margin and choice != NONE else choice
            if len(found[2]):
                found[2][at] = top - second
        return scale, cancelled, width

    compiled_best = _compile(best)

    def divide(first: int, last: int, place: Any, arguments: Any) -> tuple[float, float, int]:
        """`best` over some lines of states. Each state's window runs between the actions of two earlier ones."""
        program, sink, states, weights, held, margin, found, division, (lows, highs, chosen) = borrowed(arguments)
        shared, scale, cancelled, width = (program, sink, states, weights, held, margin, found), 0.0, 0.0, 0
        for at in range(division.lines[first], division.lines[last]):
            floor, ceiling, origin = chosen[division.before[at]], chosen[division.after[at]], division.origins[at]
            lows[at] = min(max(floor - origin, 0), NONE - 1)
            highs[at] = min(max(max(floor, ceiling) - origin, 0), NONE - 1)
            for _ in range(2):
                extent = compiled_best(at, at + 1, place, shared)
                if found[1][at] != NONE:
                    break
                lows[at], highs[at] = 0, NONE - 1  # no action in the window is allowed, so try them all
            scale, cancelled, width = max(scale, extent[0]), max(cancelled, extent[1]), max(width, extent[2])
            chosen[at] = found[1][at] + origin
        return scale, cancelled, width

    def follow(first: int, last: int, place: Any, arguments: Any) -> None:
        """Each state's constant, plus the weighted expected value after its slot. It checks nothing."""
        (rules, menu, grid), sink, cells, slots, constants, weight, result = borrowed(arguments)
        line = 0, grid.firsts
        for at in range(numba.uint64(first), numba.uint64(last)):
            state, line = state_near(grid, cells[at] + 0, line)
            result[at] = constants[at]
            if slots[at] != NONE:
                action = action_at(actions_of(menu, (state,)), slots[at] + 0)
                tally = step(rules, ((0.0, 0.0, 0.0, 0.0, 0), sink, state, action))
                result[at] += weight * tally[1] / tally[0]

    def spread(height: int, budget: int, place: Any, arguments: Any) -> tuple[int, int]:
        """Take states from a stack and mark their successors, for about `budget` outcomes. Gives both stacks' heights.

        If the sink's stack is the same one, this is a depth-first search.
        """
        (rules, menu, grid), sink, stack, same = borrowed(arguments)
        tally = height if same else 0, 0
        while height and tally[1] < budget:
            height -= 1
            place[0] = stack[height]
            state = state_of(grid, stack[height])
            actions = actions_of(menu, (state,))
            tally = height if same else tally[0], tally[1] + len(actions)
            for slot in range(len(actions)):
                tally = step(rules, (tally, sink, state, action_at(actions, slot)))
            height = tally[0] if same else height
        return height, tally[0]

    def write(first: int, last: int, place: Any, arguments: Any) -> int:
        """Count each state's rows and entries, up to `most` rows. Given room, write them where those counts say.

        Gives the most outcomes of an action.
        """
        program, sink, states, most, counts, rows = borrowed(arguments)
        rules, _, grid = program
        filling, width = len(rows.slots) > 0, 0
        line = 0, grid.firsts
        for at in range(numba.uint64(first), numba.uint64(last)):
            state, actions, slots, line = visit(program, states, at, place, line)
            row, entry = (counts.rows[at], counts.entries[at]) if filling else (0, 0)
            for slot in slots:
                action = action_at(actions, slot)
                total, paid, end, _, count = step(rules, ((0.0, 0.0, entry, -1, 0), sink, state, action))
                if not count:
                    continue
                if not (abs(total - 1) <= SUM_TOLERANCE and abs(paid) < math.inf):
                    raise ValueError
                if filling:
                    if row >= counts.rows[1:][at] or end > counts.entries[1:][at]:
                        raise ValueError
                    rows.slots[row], rows.ends[row], rows.rewards[row] = slot, end, paid / total
                    for each in range(entry, min(end, len(sink.cells)) if total != 1 else entry):
                        sink.probabilities[each] /= total
                    for column in range(rows.actions.shape[1]):
                        rows.actions[row, column] = numbers_of(action)[column]
                row, entry, width = row + 1, end, max(width, count)
                if row == most:
                    break
            if not filling:
                counts.rows[at], counts.entries[at], counts.origins[at] = row, entry, origin_of(actions)
        return width

    return Loops(compiled_best, _compile(divide), _compile(follow), _compile(spread), _compile(write))
