"""A user's functions as Python runs them, with every check. Compiled code comes here to have a fault explained."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from mdpkit.dynamics.grid import Grid, State
from mdpkit.errors import ModelError
from mdpkit.models.builders.exploration import MAX_OUTCOMES
from mdpkit.models.checks import RESIDUE, SUM_TOLERANCE
from mdpkit.models.labels import Labels

Outcome = tuple[State, Any, Any]  # with its probability and its reward

STEP, DECIDE, CHANCE = "step", "decide", "chance"
FORMS = {
    STEP: "step must yield (next_state, probability, reward)",
    DECIDE: "decide must return (position, reward) or None",
    CHANCE: "chance must yield (next_state, probability, reward)",
}
MOST_ACTIONS = 10**8  # of one state


@dataclass(frozen=True, eq=False)
class Rule:
    """A whole step or half of one: it leads from the cells of one grid, by actions, to those of another.

    A decision is a step with one outcome, and chance is a step with one action.
    """

    kind: str
    function: Callable[..., Any]
    actions: Sequence[Any] | Callable[[State], Any]
    source: Grid
    target: Grid
    _valid: dict[Any, State] = field(default_factory=dict, init=False)  # what it has yielded so far, once checked

    def actions_of(self, state: State) -> Sequence[Any]:
        if not callable(self.actions):
            return self.actions
        try:
            given = self.actions(state)
        except Exception as error:
            _blame(error, f"State {state!r}", "actions")
        return listed_actions(() if given is None else given, f"State {state!r}: actions must give")

    def outcomes(self, state: State, action: Any) -> list[Outcome]:
        """Those that can happen. There are none if the action is not allowed."""
        try:
            given = self._call(state, action)
        except Exception as error:
            _blame(error, self.place(state, action), self.kind)
        if len(given) > MAX_OUTCOMES:
            self._refuse(state, action, f"{self.kind} yields more than {MAX_OUTCOMES:,} outcomes")
        outcomes, total, valid = [], 0, self._valid
        for outcome in given:
            try:
                successor, probability, reward = outcome
                if not probability > 0 and probability >= -RESIDUE:
                    continue
                known = valid.get(successor) if type(successor) is tuple else None
            except (TypeError, ValueError):
                self._refuse(state, action, f"{FORMS[self.kind]}, not {outcome!r}")
            if not probability > 0:
                self._refuse(state, action, f"a probability is {probability}")
            if type(reward) is not int and not (isinstance(reward, float) and math.isfinite(reward)):
                self._check_reward(state, action, reward)
            outcomes.append((known or self._checked(state, action, successor), probability, reward))
            total += probability
        if given and not abs(total - 1) <= SUM_TOLERANCE:
            self._refuse(state, action, f"the probabilities sum to {float(total):.10g}, not 1")
        if not given and self.kind == CHANCE:
            self._refuse(state, action, "chance yields nothing, but a decision leads here")
        return outcomes

    def _call(self, state: State, action: Any) -> list[Any]:
        given = self.function(state) if self.kind == CHANCE else self.function(state, action)
        if given is None:
            return []
        if self.kind == DECIDE and isinstance(given, tuple | list) and len(given) == 2:
            return [(given[0], 1, given[1])]
        if self.kind == DECIDE or not isinstance(given, Iterable):
            self._refuse(state, action, f"{FORMS[self.kind]}, not return {given!r}")
        return list(islice(given, MAX_OUTCOMES + 1))

    def _checked(self, state: State, action: Any, successor: Any) -> State:
        try:
            known = self.target.checked(successor)
        except ValueError as error:
            self._refuse(
                state, action, f"the {'position' if self.kind == DECIDE else 'next state'} {successor!r} {error}"
            )
        return self._valid.setdefault(known, known)

    def _check_reward(self, state: State, action: Any, reward: Any) -> None:
        for number in reward.values() if isinstance(reward, Mapping) else [reward]:
            if not isinstance(number, Real | np.bool_):
                self._refuse(state, action, f"the reward {number!r} is not a number")
            if number != number or number in (math.inf, -math.inf):
                advice = "return None" if self.kind == DECIDE else "yield nothing"
                self._refuse(state, action, f"the reward is {number}. Where an action is not allowed, {advice}")

    def place(self, state: State, action: Any) -> str:
        return f"Position {state!r}" if self.kind == CHANCE else f"State {state!r}, action {action!r}"

    def _refuse(self, state: State, action: Any, cause: str) -> NoReturn:
        raise ModelError(f"{self.place(state, action)}: {cause}.") from None


def _blame(error: Exception, place: str, name: str) -> NoReturn:
    if isinstance(error, ModelError):
        raise error
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    inside = trace and trace.tb_frame.f_code.co_filename != __file__
    line = f" at line {trace.tb_lineno} of {trace.tb_frame.f_code.co_filename}" if trace and inside else ""
    raise ModelError(f"{place}: {name} raised {type(error).__name__}{line}: {error}") from error


def listed_actions(given: Any, subject: str) -> Sequence[Any]:
    """A range, or else a list of distinct actions."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ModelError(f"{subject} a range or a list, not {given!r}.")
    if isinstance(given, range):
        if given[MOST_ACTIONS:]:
            raise ModelError(f"{subject} at most {MOST_ACTIONS:,} actions, not {given}.")
        return given
    actions = given.tolist() if isinstance(given, np.ndarray) else list(islice(given, MOST_ACTIONS))
    if not all(isinstance(action, Hashable) for action in actions) or len(set(actions)) < len(actions):
        Labels.of(actions, "action")  # which says what is wrong
    return list(actions)


def rules_of(states: Any, actions: Any, functions: Sequence[Any], positions: Any) -> tuple[Rule, ...]:
    """The step, or its two halves."""
    grid, (step, decide, chance) = Grid.of(states, "states"), functions
    given = {name: each for name, each in {STEP: step, DECIDE: decide, CHANCE: chance}.items() if each is not None}
    if set(given) not in ({STEP}, {DECIDE, CHANCE}):
        raise ModelError("from_dynamics takes either step=, or both decide= and chance=.")
    for name, function in given.items():
        if not callable(function):
            raise ModelError(f"{name} must be a function, not {function!r}.")
    if not callable(actions) and not (actions := listed_actions(actions, "actions must be a function, or else")):
        raise ModelError("There are no actions.")
    if step is not None and positions is not None:
        raise ModelError("positions goes with decide= and chance=, not with step=.")
    if step is not None:
        return (Rule(STEP, step, actions, grid, grid),)
    between = grid if positions is None else Grid.of(positions, "positions")
    return Rule(DECIDE, decide, actions, grid, between), Rule(CHANCE, chance, range(1), between, grid)
