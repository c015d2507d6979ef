"""What a learner acts in: a table of transitions, compiled rules, or a user's own environment."""

from typing import Any, NamedTuple, Protocol

from mdpkit.kernels.learning.values import Values, unsigned
from mdpkit.kernels.parts import Callback, call
from mdpkit.kernels.sampling import draw_between, draw_entry, draw_start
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


class RuleRunner(NamedTuple):
    """A user's compiled rule. A C function writes its outcomes for one cell and slot into these arrays."""

    function: Any
    address: int  # of the function's arguments
    memory: tuple[Array, ...]  # keeps those alive
    cell: Array
    slot: Array
    end: Array  # of the outcomes
    cells: Array
    probabilities: Array
    payoffs: Array

    def draw(self, rng: Array, cell: int, slot: int) -> tuple[int, float]:
        """A next cell, and its reward."""
        self.cell[0], self.slot[0] = cell, slot
        self.function(self.address)
        entry = draw_between(rng, self.probabilities, 0, self.end[0])
        return self.cells[entry], self.payoffs[entry]


class RuleWorld(NamedTuple):
    """A model that is not written out. It draws just as its table would."""

    observation: Array
    first: RuleRunner  # the step, or the decision
    chance: RuleRunner
    has_chance: bool
    sign: int
    offsets: Array
    slots: Array  # of each row
    cells: Array  # of each state
    states: Array  # of each cell
    ends: Array  # whether each state terminates the episode
    cumulative: Array
    origins: Array

    def reset(self, rng: Array) -> None:
        self.observation[0] = self.origins[draw_start(rng, self.cumulative)]

    def step(self, rng: Array, action: int) -> Outcome:
        state = unsigned(self.observation[0])
        cell, reward = self.first.draw(rng, self.cells[state], self.slots[self.offsets[state] + action])
        if self.has_chance:
            cell, later = self.chance.draw(rng, cell, 0)
            reward += later
        self.observation[0] = self.states[cell]
        return self.sign * reward, self.ends[self.states[cell]], False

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
