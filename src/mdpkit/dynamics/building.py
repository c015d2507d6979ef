"""`MDP.from_dynamics`: decides whether to compile a model's rules, and whether to write it out."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from mdpkit import progress
from mdpkit.dynamics.grid import Grid, State
from mdpkit.dynamics.interpreted import write_in_python
from mdpkit.dynamics.rules import Rule, rules_of
from mdpkit.dynamics.sampling import take_sample
from mdpkit.dynamics.sizes import BYTES_IN_PYTHON, check_states, memory, most_stored, rough
from mdpkit.errors import ModelError
from mdpkit.models.builders.exploration import MAX_STATES, start_distribution
from mdpkit.models.builders.packing import Parts
from mdpkit.models.checks import MAX_ENTRIES, check_discount
from mdpkit.models.mdp import MDP, Discount

WORTH_COMPILING = 200_000  # calls and outcomes that Python has run through with one function, in all its models
ALWAYS_STORED = 1_000_000  # outcomes

_work_done: Counter[Any] = Counter()  # by the function's code


class _TooMuchError(Exception):
    """Python has done all the work that it was allowed."""


def from_dynamics(
    states: Any, actions: Any, functions: Sequence[Any], positions: Any, discount: Discount, start: Any, minimize: Any
) -> MDP:
    rules, discount = rules_of(states, actions, functions, positions), check_discount(discount)
    grid = rules[0].source
    starts = None if start is None else _starts(grid, start)
    if starts is None:
        check_states(grid.size)
    if parts := _written_if_small(rules, starts):
        return MDP(parts, discount, starts, minimize).with_axes(*grid.names)
    try:
        from mdpkit.dynamics.compiled import NotCompiledError
    except ImportError:
        return _slowly(rules, starts, "Numba is missing.", discount, minimize)
    try:
        if (cells := max(rule.source.size for rule in rules)) > min(MAX_ENTRIES, memory() // 8):
            raise NotCompiledError(f"The axes span {cells:,} cells, too many for compiled code to keep an array of.")
        return _compiled(rules, starts, discount, minimize)
    except NotCompiledError as error:
        return _slowly(rules, starts, str(error), discount, minimize)


def _starts(grid: Grid, start: Any) -> dict[State, Any]:
    """A state, a list of equally likely ones, or {state: probability}."""
    if isinstance(start, list | np.ndarray):
        with suppress(ValueError):
            start = grid.checked(start)
    starts: dict[State, Any] = {}
    for state, weight in start_distribution(start).items():
        try:
            starts[grid.checked(state)] = weight
        except ValueError as error:
            raise ModelError(f"The start {state!r} {error}.") from None
    if not starts:
        raise ModelError("The start names no state.")
    return starts


def _written_if_small(rules: Sequence[Rule], starts: Mapping[State, Any] | None) -> Parts | None:
    """By Python, until the work that it has done with these rules would have paid for loading the compiler."""
    function = rules[0].function
    code = getattr(getattr(function, "func", function), "__code__", type(function))
    allowed = WORTH_COMPILING - _work_done[code]
    if allowed > 0 and (starts or _estimated_work(rules) <= allowed):

        def spend(work: int) -> None:
            _work_done[code] += work
            if _work_done[code] > WORTH_COMPILING:
                raise _TooMuchError

        with suppress(_TooMuchError):
            return write_in_python(rules, starts or product(*rules[0].source.axes), spend)
    _work_done[code] = WORTH_COMPILING
    return None


def _estimated_work(rules: Sequence[Rule]) -> float:
    """The calls and outcomes of all the cells."""
    sample = take_sample(rules[0], range(rules[0].source.size))
    outcomes = sample.outcomes_per_state
    if len(rules) > 1 and (positions := [trial.outcomes[0][0] for trial in sample.trials if trial.outcomes]):
        outcomes *= take_sample(rules[1], rules[1].source.cells(positions)).outcomes_per_state
    return rules[0].source.size * (1 + sample.actions_per_state + outcomes)


def _compiled(rules: Sequence[Rule], starts: Mapping[State, Any] | None, discount: Discount, minimize: Any) -> MDP:
    from mdpkit.dynamics.model import DynamicMDP
    from mdpkit.dynamics.simulator import Simulator

    progress.report("Compiling the model's rules")
    simulator = Simulator.of(rules, rules[0].source.cells(list(starts)) if starts else None)
    progress.report(f"The model has {simulator.size}")
    mdp = DynamicMDP(simulator, discount, starts, minimize)
    return mdp.stored() if simulator.size.outcomes <= ALWAYS_STORED else mdp


def _slowly(
    rules: Sequence[Rule], starts: Mapping[State, Any] | None, cause: str, discount: Discount, minimize: Any
) -> MDP:
    grid, most, done, told = rules[0].source, most_stored(), 0, False
    limit = f"{cause} Python must then write the model out, and this machine can hold about {rough(most)} outcomes"
    if not starts:
        check_states(grid.size, BYTES_IN_PYTHON, advice=cause)
        if (work := _estimated_work(rules)) > most:
            raise ModelError(f"{limit}, not {rough(work)}.")

    def spend(work: int) -> None:
        nonlocal done, told
        done += work
        if done > most:
            raise ModelError(f"{limit}. The start reaches more.")
        if done > WORTH_COMPILING and not told:
            logging.getLogger("mdpkit").warning("%s The rules run in Python, which is far slower.", cause)
            told = True

    most_states = MAX_STATES if grid.size > MAX_ENTRIES else memory() // BYTES_IN_PYTHON
    parts = write_in_python(rules, starts or product(*grid.axes), spend, most_states)
    parts = parts._replace(notes=(f"The rules ran in Python. {cause}",) if told else ())
    return MDP(parts, discount, starts, minimize).with_axes(*grid.names)
