"""What a learning rule is given, and what it must offer."""

from typing import Any, NamedTuple, Protocol

from mdpkit.kernels.learning.values import Values
from mdpkit.kernels.table import Array, Number


class Step(NamedTuple):
    """One transition."""

    time: int  # from 0, in its episode
    state: int
    action: int
    reward: Number
    next_state: int
    next_action: int  # only for a rule that needs the next action
    terminated: bool  # nothing follows, so the next state is worth 0; after a truncation it keeps its value
    last: bool  # terminated or truncated


class Learner(NamedTuple):
    """What is being learned, and how, at this step."""

    q: Values
    chances: Array  # of each action in the next state, for a rule that needs the next action
    rng: Array
    discount: Number
    alpha: Number
    power: float  # the step size is alpha / visits ** power


class Allocator(Protocol):
    """Where a rule gets its settings and arrays. An array keeps its contents when it is asked for again, longer."""

    options: dict[str, Any]
    n_rows: int
    n_states: int
    longest: int  # no episode will pass this many steps before the rule is built again
    coming: int  # the most steps that will be taken before the rule is built again

    def values(self, name: str) -> Values:
        """Another set of action values, like the learner's."""

    def numbers(self, name: str, length: int, saved: bool = True) -> Array: ...

    def indices(self, name: str, length: int, below: int | None = None) -> Array:
        """Whole numbers. They are saved with the agent only if they have a bound, which loading then checks."""


class Rule(Protocol):
    def needs_next_action(self) -> bool:
        """Whether to draw the next action before the update, so that the update can use it and its chances."""

    def update(self, learner: Learner, step: Step) -> None: ...


def step_size(learner: Learner, state: int, action: int) -> Number:
    """The alpha of the textbooks. It may fall with the visits of this pair."""
    return step_size_after(learner, learner.q.visits[learner.q.row(state, action)])


def step_size_after(learner: Learner, visits: Number) -> Number:
    if learner.power == 0:
        return learner.alpha
    return learner.alpha / (visits if learner.power == 1 else visits**learner.power)


class Trajectory(NamedTuple):
    """The episode so far."""

    states: Array
    actions: Array
    rewards: Array

    @classmethod
    def build(cls, memory: Allocator) -> "Trajectory":
        states, actions = (memory.indices(name, memory.longest) for name in ("states", "actions"))
        return cls(states, actions, memory.numbers("rewards", memory.longest, saved=False))

    def record(self, step: Step) -> None:
        self.states[step.time] = step.state
        self.actions[step.time] = step.action
        self.rewards[step.time] = step.reward
