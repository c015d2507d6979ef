"""A model that keeps its compiled rules, and writes out its table only if something asks for it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from mdpkit.dynamics.drawing import Listing, absorbing_states, rule_world
from mdpkit.dynamics.policies import slots_of
from mdpkit.dynamics.simulator import Simulator, actions_in
from mdpkit.dynamics.sizes import MODERATE, check_stored
from mdpkit.dynamics.solving import solve_from_rules
from mdpkit.errors import ModelError
from mdpkit.kernels.learning.worlds import RuleWorld
from mdpkit.kernels.table import Array, Number, Table
from mdpkit.models.builders.packing import Parts
from mdpkit.models.checks import Checked
from mdpkit.models.labels import Label, Labels, tupled
from mdpkit.models.mdp import MDP, Discount
from mdpkit.models.measures import Measures
from mdpkit.planning.criteria import Criterion
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.run import Run

_writing = Lock()  # so that the threads of a sweep do not each write the table


class DynamicMDP(MDP):
    def __init__(self, simulator: Simulator, discount: Discount, start: Any, minimize: Any) -> None:
        if isinstance(minimize, str | Mapping):
            raise ModelError(f"minimize={minimize!r} names a measure, but no reward is given as {{measure: number}}.")
        self.simulator = simulator
        self._describe(simulator.states, discount, start, minimize, None, None)
        self._axes, self._measures = simulator.grid.names, Measures()
        self._written: list[MDP] = []  # shared with the copies that have another discount or start

    def stored(self) -> MDP:
        """The same model as a table."""
        with _writing:
            if not self._written:
                check_stored(self.simulator.size.outcomes / 2, "This")  # an estimate, so the benefit of the doubt
                self._written.append(MDP(self.simulator.parts(slice(None)), minimize=self.minimize))
        own = ("_discount", "_start", "_chosen_start", "_axes", "_layout", "_recipe")
        return self._written[0]._with(**{name: getattr(self, name) for name in own})

    @cached_property
    def _parts(self) -> Parts:  # type: ignore[override]
        return self.stored()._parts

    @cached_property
    def _checked(self) -> Checked:  # type: ignore[override]
        return self.stored().checked

    @property
    def states(self) -> Labels:
        return self.simulator.states

    @cached_property
    def action_labels(self) -> Labels:
        return self.simulator.all_actions()

    @property
    def notes(self) -> tuple[str, ...]:
        return ()

    @property
    def labels(self) -> dict[str, Array]:
        return {}

    @property
    def is_stored(self) -> bool:
        return False

    @property
    def terminal(self) -> Array:
        return self.simulator.terminal

    @cached_property
    def _listing(self) -> Listing:
        return Listing.of(self.simulator)

    @property
    def offsets(self) -> Array:
        return self._listing.offsets

    def check_spelling(self) -> None:
        """Its states are numbers on axes, so none can be mistyped."""

    def action_codes(self, rows: Array | None = None) -> Array:
        return self._listing.codes if rows is None else self._listing.codes[rows]

    @cached_property
    def absorbing(self) -> Array:
        return absorbing_states(self.simulator, self._listing)

    def table_pieces(self) -> Iterator[Table]:
        for states in self.simulator.in_chunks(self.simulator.size.outcomes):
            table = self.simulator.parts(states).numbers.table
            yield table._replace(rewards=self.sign * table.rewards)

    def world_from_rules(self, starts: Array) -> RuleWorld | None:
        """For a learner. `None` tells it to use the table, whose steps are quicker, since that is small or is there."""
        if self._written or self.simulator.size.outcomes <= MODERATE:
            return None
        return rule_world(self.simulator, self._listing, self.sign, self.absorbing, starts)

    def actions(self, state: Label) -> list[Any]:
        return actions_in(self._of_state(state))

    def outcomes(self, state: Label, action: Label, exact: bool = False) -> list[tuple[Label, Number, Number]]:
        if exact:
            return super().outcomes(state, action, exact)
        parts, action = self._of_state(state), tupled(action)
        if action not in (actions := actions_in(parts)):
            known = f"it has {Labels(actions).listing(range(len(actions)))}" if actions else "it is terminal"
            raise ModelError(f"State {state!r} has no action {action!r}: {known}.")
        return self._listed(parts, actions.index(action))

    def transitions(self, exact: bool = False) -> Iterator[tuple[Label, Label, Label, Number, Number]]:
        if exact:
            yield from super().transitions(exact)
            return
        for state in self.states:
            for row, action in enumerate(actions_in(parts := self._of_state(state))):
                yield from ((state, action, *outcome) for outcome in self._listed(parts, row))

    def around(self, states: list[Label]) -> MDP:
        """A small model of some states' own rows. The states that they lead to only wait, unless they are terminal."""
        chosen = np.unique([self.states.index(state) for state in states])
        parts = self.simulator.parts(chosen)
        rows = zip(parts.numbers.table.owners().tolist(), actions_in(parts), strict=True)
        listed = [
            (self.states[chosen[owner]], action, *outcome)
            for row, (owner, action) in enumerate(rows)
            for outcome in self._listed(parts, row)
        ]
        others = np.setdiff1d(parts.numbers.table.successors, chosen)
        listed += [
            (state, listed[0][1], state, 1, 0) for state in map(self.states.__getitem__, others[~self.terminal[others]])
        ]
        labels = list(map(self.states.__getitem__, np.union1d(chosen, others)))
        return MDP.from_transitions(listed, self.discount, minimize=self.minimize, states=labels).with_axes(*self.axes)

    def _of_state(self, state: Label) -> Parts:
        return self.simulator.parts(np.array([self.states.index(state)]))

    def _listed(self, parts: Parts, row: int) -> list[tuple[Label, Number, Number]]:
        return parts.numbers.outcomes(row, self.states, 1)

    def with_rewards(self, rewards: Any) -> Any:
        return self.stored().with_rewards(rewards)

    def with_labels(self, /, **sets: Any) -> Any:
        return self.stored().with_labels(**sets)

    def named(self) -> Any:
        return self.stored().named()

    def with_objective(self, minimize: Any = None, maximize: Any = None) -> Any:
        return self.stored().with_objective(minimize, maximize)

    def solve_from_rules(
        self, criterion: Criterion, run: Run, final_values: Any, start: Array | None, assume: str | None
    ) -> Solution | None:
        """`mk.solve` asks this first. `None` tells it to use the table."""
        return solve_from_rules(self, self.simulator, criterion, run, final_values, start, assume)

    def evaluate_from_rules(self, policy: Any, criterion: Criterion, run: Run, final_values: Any) -> Solution | None:
        """Likewise for `mk.evaluate`."""
        if (slots := slots_of(self.simulator, policy)) is None:
            return None
        return solve_from_rules(self, self.simulator, criterion, run, final_values, only=slots)

    def __repr__(self) -> str:
        return f"<MDP: {self.simulator.size}, from compiled rules, discount {self.discount}>"
