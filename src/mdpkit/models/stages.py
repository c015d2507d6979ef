"""Models whose probabilities and rewards change from one decision to the next."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from itertools import pairwise
from typing import Any, NoReturn, Self

import numpy as np

from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.table import INDEX, Table, boundaries, frozen, spans
from mdpkit.models.builders.packing import Parts
from mdpkit.models.checks import Numbers
from mdpkit.models.labels import Label, Labels
from mdpkit.models.mdp import MDP, Discount

MAX_STAGES = 1_000_000


class StagedMDP(MDP):
    """A model for each stage, all with the same states. Its own table is that of its first stage.

    Stages are built when they are asked for, and only the last one asked for is kept.
    """

    def __init__(self, names: Sequence[Label], build: Callable[[int], MDP], final_values: Any = None) -> None:
        vars(self).update(vars(first := build(0)))
        self._names, self._build, self._first, self._recipe = names, build, 0, None
        self._recent = {0: first}
        self._discount = 1 if first.discount is None else first.discount
        self.final_values = final_values

    @property
    def stages(self) -> Sequence[Label]:
        return self._names[self._first :]

    def with_left(self, decisions: int) -> Self:
        if not 0 < decisions < len(self.stages):
            return self
        first = len(self._names) - decisions
        if (stage := self._recent.get(first)) is None:
            self._recent.clear()
            stage = self._recent[first] = self._build(first)
        if self.objective and stage.objective != self.objective:
            stage = stage.with_objective(**{"minimize" if self.minimize else "maximize": self.objective.weights})
        twin = copy(self)
        vars(twin).update(_parts=stage._parts._replace(labels=self.labels), _measures=stage.measures, _first=first)
        twin._pay(stage.checked)
        return twin

    def for_question(self, criterion: str | None, horizon: int | None, exact: bool) -> tuple[MDP, None, int]:
        if criterion not in (None, "finite-horizon") or horizon not in (None, len(self.stages)):
            raise ModelError(f"The model has {len(self.stages):,} stages, so leave out the criterion and the horizon.")
        return self, None, len(self.stages)

    def check_stationary(self) -> NoReturn:
        raise ModelError(
            "This model changes with the stage, so it can be solved, evaluated and simulated, but not used here."
        )

    def with_rewards(self, rewards: Any) -> NoReturn:
        self.check_stationary()

    def as_given(self) -> NoReturn:
        self.check_stationary()

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, {len(self.stages):,} stages>"


def from_stages(
    stages: Any, function: Any, final_values: Any, discount: Discount, start: Any, states: Iterable[Label] | None
) -> MDP:
    if isinstance(stages, tuple) and len(stages) == 2 and callable(stages[1]):
        stages, function = stages
    elif function is not None and not callable(function) and final_values is None:
        function, final_values = None, function  # from_stages(models, final_values)
    if function is None:
        if not isinstance(stages, Iterable):
            raise ModelError("from_stages takes a list of models, or the stages and a function that gives each one's.")
        models = [_checked_model(model, number) for number, model in enumerate(stages)]
        names, function = _names(len(models)), models.__getitem__
        _check_followed(models)
        states = dict.fromkeys(state for model in models for state in model.states) if states is None else states
    else:
        names = _names(stages)
    aligner = _Aligner(names, function, None if states is None else Labels.of(states), discount)
    return StagedMDP(names, aligner, final_values).with_parameters(discount=discount, start=start)


def _names(stages: Any) -> Sequence[Label]:
    if not isinstance(stages, Iterable):
        stages = range(check_count("The number of stages", stages))
    names = stages if isinstance(stages, range) else tuple(stages)
    if not 0 < len(names) <= MAX_STAGES:
        raise ModelError(f"A model needs from 1 to {MAX_STAGES:,} stages, not {len(names):,}.")
    return names


def _checked_model(model: Any, name: Label) -> MDP:
    if not isinstance(model, MDP) or model.stages or model.clock:
        raise ModelError(f"Stage {name!r} must be a model of probabilities for one decision, not {model!r}.")
    return model


def _check_followed(models: Sequence[MDP]) -> None:
    """A state that a stage leads to, but that the next stage forgot, would be a free exit."""
    live = {
        state for model in models for state, ends in zip(model.states, model.table.terminal, strict=True) if not ends
    }
    for number, (model, following) in enumerate(pairwise(models)):
        if model.states.items is following.states.items:
            continue
        for position in np.unique(model.table.successors).tolist():
            if (state := model.states[position]) in live and state not in following.states:
                raise ModelError(
                    f"Stage {number} leads to the state {state!r}, which stage {number + 1} does not have."
                )


class _Aligner:
    """Builds a stage, and holds it to the states, the measures and the sense of the first."""

    def __init__(self, names: Sequence[Label], function: Any, states: Labels | None, discount: Discount) -> None:
        self.names, self.function, self.states, self.may_lack = names, function, states, states is not None
        self.has_discount = discount is not None
        self.kind: tuple[Any, ...] | None = None

    def __call__(self, number: int) -> MDP:
        name = self.names[number]
        try:
            return self._aligned(_checked_model(self.function(name), name))
        except ModelError as error:
            raise ModelError(str(error) if str(error).startswith("Stage") else f"Stage {name!r}: {error}") from None

    def _aligned(self, model: MDP) -> MDP:
        states = self.states = self.states or model.states
        discount = None if self.has_discount else model.discount
        objective = model.objective and model.objective.arguments
        kind = set(model.measures), objective, not model.measures and model.minimize, discount
        self.kind = self.kind or kind
        for what, own, first in zip(("measures", "objective", "minimize", "discount"), kind, self.kind, strict=True):
            if own != first:
                raise ModelError(f"It has the {what} {own or None}, but the first stage has {first or None}.")
        if model.states.items == states.items:
            return model
        for state in model.states:
            if state not in states:
                raise ModelError(
                    f"The first stage lacks its state {state!r}. List the states of all stages in `states`."
                )
        if len(model.states) < len(states) and not self.may_lack:
            lacking = next(state for state in states if state not in model.states)
            raise ModelError(f"It lacks the state {lacking!r}. If that is meant, list all states in `states`.")
        return MDP(_reordered(model, states), model.discount, model.start, model.sense).with_axes(*model.axes)


def _reordered(model: MDP, states: Labels) -> Parts:
    """The model over these states. Those that it lacks are terminal."""
    parts, positions = model.as_given(), np.array([states.index(state) for state in model.states], INDEX)
    table, payoffs = parts.numbers
    rows, widths = spans(table.offsets, np.argsort(positions)), np.zeros(len(states), INDEX)
    widths[positions], entries = np.diff(table.offsets), spans(table.starts, rows)
    moves = positions[table.successors[entries]], table.probabilities[entries]
    moved = Table.of(boundaries(widths), boundaries(np.diff(table.starts)[rows]), *moves, table.rewards[rows])
    numbers = Numbers(moved, None if payoffs is None else frozen(payoffs[entries]))
    return Parts(states, parts.actions, frozen(model.action_codes()[rows]), numbers, notes=parts.notes)
