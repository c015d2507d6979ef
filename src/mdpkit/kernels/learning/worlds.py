"""What a learner acts in: a table of transitions, or a user's own environment."""

from typing import NamedTuple, Protocol

from mdpkit.kernels.learning.values import Values, unsigned
from mdpkit.kernels.parts import Callback, call
from mdpkit.kernels.sampling import draw_entry, draw_start
from mdpkit.kernels.table import Array, Table

Outcome = tuple[float, bool, bool]  # reward, terminated, truncated

REWARD, TERMINATED, TRUNCATED, HAS_MASK = range(4)


class World(Protocol):
    @property
    def observation(self) -> Array:
        """Where `reset` and `step` put what is seen."""

    def reset(self, rng: Array) -> None: ...

    def step(self, rng: Array, action: int) -> Outcome: ...

    def record_mask(self, q: Values, state: int) -> None:
        """Note which actions are masked now, if that was not known beforehand."""


class TableWorld(NamedTuple):
    observation: Array
    table: Table
    payoffs: Array  # of each entry; empty if the reward is the row's
    ends: Array  # whether each entry terminates the episode
    cumulative: Array  # the running sum of the chances of `origins`
    origins: Array  # the states in which an episode may start

    def reset(self, rng: Array) -> None:
        self.observation[0] = self.origins[draw_start(rng, self.cumulative)]

    def step(self, rng: Array, action: int) -> Outcome:
        row = unsigned(self.table.offsets[unsigned(self.observation[0])] + action)
        entry = unsigned(draw_entry(rng, self.table, row))
        self.observation[0] = self.table.successors[entry]
        return self.payoffs[entry] if len(self.payoffs) else self.table.rewards[row], self.ends[entry], False

    def record_mask(self, q: Values, state: int) -> None:
        pass


class SteppedWorld(NamedTuple):
    """An environment in Python. Its callbacks fill the arrays."""

    observation: Array
    outcome: Array  # see REWARD and the rest
    mask: Array
    on_reset: Callback
    on_step: Callback

    def reset(self, rng: Array) -> None:
        call(self.on_reset, 0)

    def step(self, rng: Array, action: int) -> Outcome:
        call(self.on_step, action)
        return self.outcome[REWARD], self.outcome[TERMINATED] != 0, self.outcome[TRUNCATED] != 0

    def record_mask(self, q: Values, state: int) -> None:
        if self.outcome[HAS_MASK]:
            for action in range(len(self.mask)):
                q.masked[q.row(state, action)] = not self.mask[action]


class ShownWorld(NamedTuple):
    """Another world, with a call after each reset and step."""

    observation: Array
    world: World
    show: Callback  # is told the action, or -1 after a reset

    def reset(self, rng: Array) -> None:
        self.world.reset(rng)
        call(self.show, -1)

    def step(self, rng: Array, action: int) -> Outcome:
        outcome = self.world.step(rng, action)
        call(self.show, action)
        return outcome

    def record_mask(self, q: Values, state: int) -> None:
        self.world.record_mask(q, state)
