"""One rule, compiled and run on all cores."""

import linecache
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from mdpkit.dynamics.grid import Grid
from mdpkit.dynamics.rules import CHANCE, DECIDE, Rule
from mdpkit.engine.rules import sinks
from mdpkit.engine.rules.constants import native, tuple_like, words
from mdpkit.engine.rules.loops import Loops
from mdpkit.engine.rules.pointers import bound_call
from mdpkit.engine.rules.programs import compile_rule, obstacle
from mdpkit.engine.rules.translation import Options, Role
from mdpkit.engine.threads import run_pieces
from mdpkit.errors import ModelError
from mdpkit.kernels.learning.worlds import RuleRunner
from mdpkit.kernels.table import INDEX, NONE, Array

WORTH_TRUSTING = 5_000_000  # work in a pass, from which it pays to compile the rules again without their checks
FAR = 2**40  # beyond any action
ALL = np.empty(0, INDEX)  # in place of a slot for each state: all their actions


class NotCompiledError(ModelError):
    """The rule cannot be compiled, or its compiled form does not do what Python does. It says why, and where."""


class Counts(NamedTuple):
    """For each state. In place of the first two, a loop that writes takes where each state's begin."""

    rows: Array
    entries: Array
    origins: Array  # the first action, where actions are a range


class Pairs(NamedTuple):
    """For each row."""

    slots: Array
    ends: Array  # of its entries
    rewards: Array
    actions: Array  # the numbers of its action, where the actions depend on the state


class Rows(NamedTuple):
    """The rows of some states. Their successors are cells."""

    offsets: Array
    starts: Array
    pairs: Pairs
    cells: Array
    probabilities: Array
    payoffs: Array


class Best(NamedTuple):
    q: Array  # -inf where no action is allowed
    slots: Array  # and there NONE
    leads: Array  # over the second best Q; only if some slots were held
    reward_scale: float
    cancelled: float  # the most that cancels in an expected reward
    width: int  # the most outcomes of an action


class Division(NamedTuple):
    """For states that stand line by line, each after the two whose actions bound its own."""

    lines: Array  # where each begins
    before: Array  # the positions of those two; past the last position, one stands for no floor and one for no ceiling
    after: Array
    origins: Array


class CompiledRule:
    """It holds a copy of all that the user's function read when it was made, so it never changes."""

    def __init__(self, rule: Rule, literal: bool) -> None:
        self.rule, self.literal = rule, literal
        self.actions_per_state = self.work_per_action = 1.0  # estimates, to share out the work
        self.some_action: Any = 0  # shows which of an action's numbers are whole, and whether it is a tuple
        self.trusted = False  # whether every action of every state has been run with all checks
        try:
            self.loops, self.unchecked_loops, self.constants = self._compile()
        except Exception as error:  # Numba raises many kinds
            raise self._obstacle(error) from None

    def _compile(self) -> Any:
        rule, options = self.rule, Options(self.literal)
        role = Role.DECISION if rule.kind == DECIDE else Role.OUTCOMES
        return compile_rule(rule.function, role, 1 if rule.kind == CHANCE else 2, rule.actions, options)

    def __getstate__(self) -> dict[str, Any]:
        compiled = "loops", "unchecked_loops", "_native"
        return {name: value for name, value in vars(self).items() if name not in compiled}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.loops, self.unchecked_loops, _ = self._compile()

    def on(self, source: Grid, target: Grid) -> Self:
        """The same rule with its cells in another order."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), rule=replace(self.rule, source=source, target=target))
        return twin

    @cached_property
    def _native(self) -> Any:
        return native(self.constants)

    def best(
        self,
        cells: Array,
        values: Array,
        weights: tuple[float, float],
        window: tuple[Array, Array] = (ALL, ALL),
        held: Array = ALL,
        margin: float = 0.0,
    ) -> Best:
        """The greatest Q of each state, where Q weighs the expected reward and the expected value of the next cell.

        A window gives each state's first and last slot. A held slot stays unless another beats it by the margin.
        """
        loops, arguments = self._for_best(cells, values, weights, window, held, margin)
        actions = len(cells) * self.actions_per_state
        if len(window[0]):
            widths = (
                0 if window[0] is window[1] else np.minimum(window[1] - window[0], int(self.actions_per_state)).sum()
            )
            actions = len(cells) + float(widths)
        return _joined(arguments[-1], self._split(loops.best, len(cells), arguments, actions))

    def divide(
        self, cells: Array, values: Array, weights: tuple[float, float], division: Division, held: Array, margin: float
    ) -> Best:
        """The same, where the actions that earlier states took give the windows."""
        lows, highs, chosen = (
            np.empty(len(cells), INDEX),
            np.empty(len(cells), INDEX),
            np.empty(len(cells) + 2, np.int64),
        )
        chosen[-2:] = -FAR, FAR
        loops, arguments = self._for_best(cells, values, weights, (lows, highs), held, margin)
        lines = len(division.lines) - 1
        actions = len(cells) + lines * self.actions_per_state * math.log2(2 + len(cells) / max(lines, 1))
        extents = self._split(loops.divide, lines, (*arguments, division, (lows, highs, chosen)), actions)
        return _joined(arguments[-1], extents)

    def _for_best(
        self, cells: Array, values: Array, weights: Any, window: tuple[Array, Array], held: Array, margin: float
    ) -> tuple[Loops, tuple[Any, ...]]:
        """The loops to use, and the arguments of `best`. The last of those is the room for its results."""
        loops, kind = (self.unchecked_loops, sinks.Trusting) if self.trusted else (self.loops, sinks.Expecting)
        sink = kind(self.rule.target.sweeping_shape, _plain(values, float))
        states = tuple(_plain(each, INDEX) for each in (cells, *window))
        results = np.empty(len(cells)), np.empty(len(cells), INDEX), np.empty(len(held))
        return loops, (sink, states, tuple(map(float, weights)), _plain(held, INDEX), float(margin), results)

    def follow(self, cells: Array, slots: Array, constants: Array, values: Array, weight: float) -> Array:
        """Each state's constant, plus the weighted expected value after its slot, unless that is NONE."""
        if not self.trusted:
            return constants + np.where(slots == NONE, 0, self.best(cells, values, (0, weight), (slots, slots)).q)
        sink, result = sinks.Trusting(self.rule.target.sweeping_shape, _plain(values, float)), np.empty(len(cells))
        arguments = sink, _plain(cells, INDEX), _plain(slots, INDEX), _plain(constants, float), float(weight), result
        self._split(self.unchecked_loops.follow, len(cells), arguments, len(cells))
        return result

    def count(self, cells: Array, only: Array = ALL, merge: bool = False, most: int = -1) -> Counts:
        """The rows and entries of each state, or of `only` one slot in each. It stops at `most` rows in a state."""
        counts = Counts(*np.empty((3, len(cells)), np.int64))
        self._write(cells, only, most, counts, self._room(0, 0, merge))
        return counts

    def write(
        self, cells: Array, only: Array = ALL, merge: bool = False, counts: Counts | None = None, entries: bool = True
    ) -> Rows:
        """To `merge` is to add up neighbouring outcomes with one next state, and to keep only expected rewards."""
        counts = counts or self.count(cells, only, merge)
        offsets, firsts = (np.concatenate([[0], each.cumsum()]) for each in counts[:2])
        pairs, sink = room = self._room(int(offsets[-1]), int(firsts[-1]) if entries else 0, merge)
        if len(pairs.slots):
            self._write(cells, only, -1, Counts(offsets, firsts, counts.origins), room)
        return Rows(offsets, np.concatenate([np.zeros(1, INDEX), pairs.ends]), pairs, *sink[2:])

    def pairs(self, cells: Array, only: Array = ALL) -> tuple[Array, Pairs]:
        """The offsets and the rows alone, with no entries."""
        rows = self.write(cells, only, entries=False)
        return rows.offsets, rows.pairs

    def runner(self, width: int) -> RuleRunner:
        """For a kernel to write one row at a time, of up to `width` outcomes. Each must have been checked before."""
        (pairs, sink), (cell, slot, place) = self._room(1, width, False), np.zeros((3, 1), INDEX)
        counts = Counts(*np.array([[0, 1], [0, width], [0, 0]], np.int64))
        states = tuple(_plain(each, INDEX) for each in (cell, slot, slot))
        arguments = (*self._native, self.rule.source.shape), sink, states, -1, counts, pairs
        function, memory = bound_call(self.loops.write, (0, 1, place, arguments))
        kept = memory, place, *counts, *pairs
        return RuleRunner(function, memory.ctypes.data, kept, cell, slot, pairs.ends, *sink[2:])

    def _room(self, rows: int, entries: int, merge: bool) -> tuple[Pairs, sinks.Writing]:
        actions = np.empty((rows, np.size(self.some_action) if callable(self.rule.actions) and rows else 0))
        pairs = Pairs(np.empty(rows, INDEX), np.empty(rows, INDEX), np.empty(rows), actions)
        arrays = np.empty(entries, INDEX), np.empty(entries), np.empty(0 if merge else entries)
        return pairs, sinks.Writing(self.rule.target.shape, merge, *arrays)

    def _write(self, cells: Array, only: Array, most: int, counts: Counts, room: tuple[Pairs, sinks.Writing]) -> None:
        only = _plain(only, INDEX)
        arguments = room[1], (_plain(cells, INDEX), only, only), most, counts, room[0]
        actions = len(cells) * (1 if len(only) or most == 1 else self.actions_per_state)
        self._split(self.loops.write, len(cells), arguments, actions)

    def spread(self, stack: Array, height: int, marks: Array, found: Array, budget: int) -> tuple[int, int]:
        """Mark the successors of states from a stack, and push the new ones on `found`, which may be that stack."""
        sink = sinks.Marking(self.rule.target.shape, marks, found)
        heights: tuple[int, int] = self._call(self.loops.spread, height, budget, (sink, stack, found is stack))
        return heights

    def action(self, numbers: list[float]) -> Any:
        """The action that a row of `Pairs.actions` stands for."""
        models = self.some_action if isinstance(self.some_action, tuple) else (self.some_action,)
        items: list[Any] = []
        for number, model in zip(numbers, models, strict=True):
            whole = number.is_integer() and not isinstance(model, float)
            if isinstance(model, bool) and number in (0, 1):
                items.append(bool(number))
            else:
                items.append(words.get(number, int(number) if whole else number))
        return tuple_like(self.some_action, items) if isinstance(self.some_action, tuple) else items[0]

    def _split(self, loop: Callable[..., Any], count: int, arguments: tuple[Any, ...], actions: float) -> list[Any]:
        work = int(actions * self.work_per_action)
        return run_pieces(lambda first, last: self._call(loop, first, last, arguments), count, work)

    def _call(self, loop: Callable[..., Any], first: int, last: int, arguments: tuple[Any, ...]) -> Any:
        place = np.full(16, NONE, INDEX)  # a cache line of its own
        source = self.rule.source
        shape = source.sweeping_shape if isinstance(arguments[0], sinks.Expecting) else source.shape
        try:
            return loop(first, last, place, ((*self._native, shape), *arguments))
        except Exception as error:
            if place[0] == NONE:  # it has not begun to run
                raise self._obstacle(error) from None
            raise self._fault(error, place[:1]) from None

    def _obstacle(self, error: Exception) -> NotCompiledError:
        cause, place = obstacle(error)
        if not place and (code := getattr(self.rule.function, "__code__", None)):
            place = code.co_filename, code.co_firstlineno
        return self.not_compiled(cause, place)

    def _fault(self, error: Exception, cell: Array) -> ModelError:
        """Python raises its own error for this state, unless only compiled code fails there."""
        (state,) = self.rule.source.states(cell)
        try:
            for action in self.rule.actions_of(state):
                self.rule.outcomes(state, action)
        except ModelError as fault:
            return fault
        if isinstance(error, OverflowError) and len(error.args) == 2:
            return self.not_compiled(f"in {state!r} a whole number needs more than 64 bits, or a float", error.args)
        return self.not_compiled(f"in {state!r} compiled code fails where Python does not")

    def not_compiled(self, cause: str, place: Any = None) -> NotCompiledError:
        where = f" because of line {place[1]} of {place[0]}" if place else ""
        if place and (text := linecache.getline(*place).strip()):
            where += f" (`{text}`)"
        return NotCompiledError(f"{self.rule.kind} cannot be compiled{where}: {cause}.")


def _joined(results: tuple[Array, Array, Array], extents: list[Any]) -> Best:
    scale, cancelled, width = map(max, zip(*extents, strict=True))
    return Best(*results, scale, cancelled, width)


def _plain(array: Array, dtype: Any) -> Array:
    """In the one form that the loops are compiled for."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
