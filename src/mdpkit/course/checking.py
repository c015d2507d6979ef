"""`mk.check`: tests a student's own program on small models that expose the usual mistakes."""

import inspect
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from mdpkit.course.cases import Case, learning_cases, planning_cases, sweep_cases
from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array

ADVICE = {
    "no-discount": "The discount is not applied. What comes next must be multiplied by it.",
    "in-place": "New values are used within the same sweep. Each sweep must read only the values of the one before.",
    "no-slip": "Each action is taken to have only its likeliest outcome. Weigh every outcome by its probability.",
    "reward-timing": "The reward is counted on the wrong step. It belongs to this move, and is not discounted.",
    "sarsa": "The target uses the action that is taken next, as SARSA does. Q-learning uses the best one.",
    "worst-action": "The worst action is taken instead of the best.",
    "mean-action": "The actions are averaged. A state's value is that of its best action.",
    "first-action": "The policy is evaluated but never improved.",
    "best-from-zero": "The search for the best action starts from 0, which is wrong when every value is negative.",
    "stops-early": "The values are still changing when the function stops.",
    "no-learning-rate": "Each entry is set to its target. It must move only the share alpha of the way.",
}


@dataclass(frozen=True, repr=False)
class Report:
    """What `check` found. If the function failed, `case` is the smallest case that it fails."""

    passed: bool
    cases: int  # how many were passed
    mistake: str | None = None  # the usual mistake that gives the same results, if one does
    case: Case | None = None
    result: Any = None  # what the function gave, or the error that it raised

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        if self.case is None:
            return f"Passed all {self.cases} cases."
        given = (f"{name} = {_shown(value)}" for name, value in self.case.arguments.items())
        error = isinstance(self.result, BaseException)
        outcome = (
            f"raised    {type(self.result).__name__}: {self.result}" if error else f"got       {_shown(self.result)}"
        )
        lines = [f"Failed on {self.case.description}:", *(f"  {line}" for line in given)]
        lines += [f"  expected  {_shown(self.case.expected)}", f"  {outcome}"]
        return "\n".join(
            [*lines, f"Likely mistake ({self.mistake}): {ADVICE[self.mistake]}"] if self.mistake else lines
        )


def check(function: Callable[..., Any], *, tolerance: float = 0.01, seconds: float = 10) -> Report:
    """Test a student's value iteration, policy iteration or Q-learning, and name its mistake if it is a usual one.

    Parameters
    ----------
    function
        `function(P, R, discount)` gets `P[a, s, s']` and `R[s, a]`, and gives the optimal values, their `Q[s, a]`, an
        optimal policy, or a pair such as `(values, policy)`. With a fourth parameter `sweeps`, it gives the values
        after that many synchronous sweeps from 0.
        `function(episodes, n_states, n_actions, alpha, discount)` applies Q-learning to lists of (state, action,
        reward, next_state), and gives `Q[s, a]`, which starts at 0.
    tolerance, seconds
        The largest error in a value, and the longest that one call may take.
    """
    if not callable(function):
        raise ModelError(f"check takes a function, not {type(function).__name__}. Pass it without calling it.")
    cases = _cases(function)
    for count, case in enumerate(cases):
        result = _run(function, case, seconds)
        if not _is_right(result, case, tolerance):
            # A mistake is named only if it also gives the function's results on the cases that tell mistakes apart.
            others = [other for other in cases if other.tells_apart and other is not case and _arrays(result)]
            results = [(case, result), *((other, _run(function, other, seconds)) for other in others)]
            return Report(False, count, _mistake(results, tolerance), case, result)
    return Report(True, len(cases))


def _cases(function: Callable[..., Any]) -> list[Case]:
    parameters = inspect.signature(function).parameters
    needed = [
        name
        for name, each in parameters.items()
        if each.default is each.empty and each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    if len(needed) == 5 or list(parameters)[:1] == ["episodes"]:
        return learning_cases()
    return sweep_cases() if len(needed) == 4 else planning_cases()


def _run(function: Callable[..., Any], case: Case, seconds: float) -> Any:
    arguments = deepcopy(list(case.arguments.values()))  # the function may write to them
    try:
        with _time_limit(seconds), np.errstate(all="ignore"):
            return function(*arguments)
    except _TooLong:
        return TimeoutError(f"no result after {seconds:g} seconds")
    except (Exception, SystemExit) as error:
        return error


class _TooLong(BaseException):
    """Not an `Exception`, so that the function's own `except` does not catch it."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Stops a loop that never ends. A trace function can do that in any thread and on any system; a signal cannot."""
    deadline, previous = time.monotonic() + seconds, sys.gettrace()

    def watch(frame: FrameType, event: str, argument: Any) -> Any:
        if time.monotonic() > deadline:
            raise _TooLong
        return watch

    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(previous)


def _arrays(result: Any) -> list[Array]:
    """The arrays in a result: itself, or each part of a pair such as (values, policy)."""
    is_pair = isinstance(result, tuple) and not all(map(np.isscalar, result))
    arrays = []
    for part in result if is_pair else [result]:
        with suppress(TypeError, ValueError):
            array = np.asarray([part[key] for key in sorted(part)] if isinstance(part, Mapping) else part)
            if array.ndim and array.astype(float).size:
                arrays.append(array[:, 0] if array.shape[1:] == (1,) else array)
    return arrays


def _is_right(result: Any, case: Case, tolerance: float) -> bool:
    arrays = _arrays(result)
    if not any(_is_near(array, case.expected, tolerance) for array in arrays):
        return len(arrays) == 1 and _is_policy(arrays[0], case) and _is_optimal(arrays[0], case)
    policies = [array for array in arrays if _is_policy(array, case) and not _is_near(array, case.expected, tolerance)]
    return all(_is_optimal(policy, case) for policy in policies)


def _is_near(array: Array, expected: Array, tolerance: float) -> bool:
    """Values may come as Q, whose best in each state is the value."""
    values = array.max(axis=1) if (array.ndim, expected.ndim) == (2, 1) else array
    return values.shape == expected.shape and bool(np.all(abs(values.astype(float) - expected) <= tolerance))


def _is_policy(array: Array, case: Case) -> bool:
    return case.best is not None and array.dtype.kind in "iu" and array.shape == case.best.shape[:1]


def _is_optimal(policy: Array, case: Case) -> bool:
    assert case.best is not None
    return all(action in np.flatnonzero(best) for action, best in zip(policy, case.best, strict=True))


def _mistake(results: list[tuple[Case, Any]], tolerance: float) -> str | None:
    """The mistake that gives all of these results. The first is that of the case that failed."""

    def gives(mistake: tuple[str, int], case: Case, result: Any) -> bool:
        return any(_is_near(array, case.mistaken.get(mistake, case.expected), tolerance) for array in _arrays(result))

    failed = results[0][0]
    forms = [form for form, values in failed.mistaken.items() if not _is_near(values, failed.expected, tolerance)]
    return next((form[0] for form in forms if all(gives(form, *pair) for pair in results)), None)


def _shown(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return str((value.round(4) + 0).tolist())
    return f"({', '.join(map(_shown, value))})" if isinstance(value, tuple) else repr(value)[:500]
