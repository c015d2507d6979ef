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
    next_action: int  # only for a rule that looks ahead
    terminated: bool  # nothing follows
    last: bool  # terminated or truncated


class Learner(NamedTuple):
    """What is being learned, and how, at this step."""

    q: Values
    chances: Array  # of each action in the next state, for a rule that looks ahead
    rng: Array
    discount: Number
    alpha: Number
    power: float  # the step size is alpha / visits ** power


class Supplies(Protocol):
    """Where a rule gets its settings and arrays. An array keeps its contents when it is asked for again, longer."""

    options: dict[str, Any]
    n_rows: int
    n_states: int
    longest: int  # no episode will pass this many steps before the rule is built again
    coming: int  # nor will more steps than this be taken

    def values(self, name: str) -> Values:
        """Another set of action values, like the learner's."""

    def numbers(self, name: str, length: int, saved: bool = True) -> Array: ...

    def indices(self, name: str, length: int, below: int | None = None) -> Array:
        """Whole numbers. They are saved with the agent only if they have a bound, which loading then checks."""


class Rule(Protocol):
    def looks_ahead(self) -> bool:
        """Whether the next action is drawn before the update, which then knows it and its chances."""

    def update(self, learner: Learner, step: Step) -> None: ...


def step_size(learner: Learner, visits: Number) -> Number:
    if learner.power == 0:
        return learner.alpha
    return learner.alpha / (visits if learner.power == 1 else visits**learner.power)


def rate_at(learner: Learner, state: int, action: int) -> Number:
    return step_size(learner, learner.q.visits[learner.q.row(state, action)])


def learn_from(learner: Learner, step: Step, ahead: Number) -> None:
    """Move Q(s, a) towards the reward plus the discounted value of what lies ahead."""
    target = step.reward + learner.discount * ahead
    learner.q.move(step.state, step.action, target, rate_at(learner, step.state, step.action))


def next_value(q: Values, step: Step) -> Number:
    """Q(s', a'). It counts after a truncation, since the task would have gone on, but not after termination."""
    return 0 if step.terminated else q.value(step.next_state, step.next_action)


class Trajectory(NamedTuple):
    """The episode so far."""

    states: Array
    actions: Array
    rewards: Array

    @classmethod
    def build(cls, supplies: Supplies) -> "Trajectory":
        states, actions = (supplies.indices(name, supplies.longest) for name in ("states", "actions"))
        return cls(states, actions, supplies.numbers("rewards", supplies.longest, saved=False))

    def record(self, step: Step) -> None:
        self.states[step.time] = step.state
        self.actions[step.time] = step.action
        self.rewards[step.time] = step.reward
