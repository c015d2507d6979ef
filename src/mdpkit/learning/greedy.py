"""Learned action values, and the policy that is greedy for them."""

from itertools import compress, pairwise
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.learning.agent_file import Origin
from mdpkit.learning.observations.codings import Entry
from mdpkit.learning.runs import Run
from mdpkit.learning.worlds.masks import allowed_actions
from mdpkit.models.labels import Label, Labels
from mdpkit.rational import signed


class GreedyPolicy:
    """The part of an agent that acts. Scoring and assessing need no more than this."""

    run: Run
    origin: Origin

    @property
    def discount(self) -> float:
        return float(self.run.settings["discount"])

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The first of the best actions that the mask allows, or else the mask last seen there; `None` if terminal."""
        entry = self._look_up(observation)
        if not entry.actions:
            return None
        allowed = np.flatnonzero(self._allowed(entry) if mask is None else self._given_mask(entry, mask))
        if not allowed.size:
            raise ModelError(f"The mask allows no action at {observation!r}.")
        return entry.actions[int(allowed[entry.values[allowed].argmax()])]

    def q(self, observation: Any) -> dict[Label, float]:
        """The value of each action that is not masked. Costs are given as costs."""
        entry = self._look_up(observation)
        return self._by_action(entry, signed(self.run.sign, entry.values))

    def value(self, observation: Any) -> float:
        """The learned value of the best action; 0 if the state is terminal."""
        return (min if self.run.sign < 0 else max)(self.q(observation).values(), default=0.0)

    @property
    def states(self) -> Labels:
        """The labels of the table's states."""
        return self.run.coding.states

    @property
    def q_table(self) -> dict[Label, dict[Label, float]]:
        """{state: {action: value}}, without terminal states and masked actions."""
        return self._table(self.q_values)

    @property
    def visits(self) -> dict[Label, dict[Label, int]]:
        """How often each action was taken in each state, laid out as `q_table` is."""
        return self._table(self.run.memory.q.visits)

    @property
    def policy(self) -> dict[Label, Label]:
        """{state: greedy action}, as `mk.evaluate` takes it."""
        coding, (acting, rows) = self.run.coding, self.run.greedy_rows()
        actions = coding.actions.array()[coding.action_codes(rows)]
        return dict(zip(compress(self.states, acting), actions.tolist(), strict=True))

    @property
    def values(self) -> Array:
        """The `value` of each state, in the order of `states`."""
        values, (acting, rows) = np.zeros(len(self.states)), self.run.greedy_rows()
        values[acting] = self.q_values[rows]
        return values

    @property
    def q_values(self) -> Array:
        """A copy of the table as one array: a value for each row of a model, or for each state and then action."""
        n_rows = self.run.coding.offsets(len(self.states))[-1]
        return np.asarray(signed(self.run.sign, self.run.memory.q.weights[:n_rows]))

    def _look_up(self, observation: Any) -> Entry:
        return self.run.coding.look_up(observation, self.run.memory)

    def _allowed(self, entry: Entry) -> Array:
        return np.ones(len(entry.actions), bool) if entry.rows is None else ~self.run.memory.q.masked[entry.rows]

    def _given_mask(self, entry: Entry, mask: Any) -> Array:
        coding = self.run.coding
        allowed = allowed_actions(mask, coding.choices)
        return allowed[coding.action_codes(np.r_[entry.rows])] if coding.of_model else allowed

    def _by_action(self, entry: Entry, numbers: Array) -> dict[Label, Any]:
        pairs = zip(entry.actions, numbers.tolist(), self._allowed(entry).tolist(), strict=True)
        return {action: number for action, number, allowed in pairs if allowed}

    def _table(self, numbers: Array) -> dict[Label, dict[Label, Any]]:
        coding, states = self.run.coding, self.states
        spans = (slice(*span) for span in pairwise(coding.offsets(len(states)).tolist()))
        return {
            states[state]: self._by_action(Entry(coding.actions_of(state), numbers, rows), numbers[rows])
            for state, rows in enumerate(spans)
            if rows.stop > rows.start
        }
