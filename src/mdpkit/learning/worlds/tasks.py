"""What is learned on: a model or a Gymnasium environment, as a world that the loop can drive."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mdpkit.kernels.learning.worlds import TableWorld, World
from mdpkit.kernels.table import Array, Table, frozen
from mdpkit.learning.observations.codings import Coding
from mdpkit.models.checks import Numbers, row_sums
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP

MODEL_MAX_STEPS = 1000


class Link(NamedTuple):
    """A world, and what Python code needs to follow it."""

    world: World
    observe: Callable[[], Any]  # the latest observation, as the user knows it
    mask: Callable[[], Any] = lambda: None  # the latest action mask, as the environment gave it


class Task(ABC):
    name: str
    env: Any  # as `open_task` takes it
    actions: Labels
    max_steps: int  # of an episode of learning, by default
    time_limit: int | None = None  # an environment's own
    mdp: MDP | None = None  # if the task is one
    space: Any = None  # of observations, if it is an environment
    continuous = False  # whether observations are real numbers
    preset: str | None = None
    recipe: dict[str, Any] | None = None  # the id and options that make it again
    reset_options: Mapping[str, Any] | None = None
    masked: Array | None = None  # for each row, where all masks are known beforehand
    compiled = True
    has_table = False
    sign = 1  # -1 for costs

    @abstractmethod
    def link(self, coding: Coding, seed: int, anywhere: bool = False) -> Link:
        """A world for the loop. With `anywhere`, episodes start in a random state, if the task allows that."""

    def model(self) -> MDP | None:
        """The model, where it is known."""
        return self.mdp

    def model_at(self, discount: float) -> MDP | None:
        """The model with a learner's discount. A model of rates is learned only at its own."""
        mdp = self.model()
        return mdp.with_discount(discount) if mdp and not mdp.clock else mdp

    def close(self) -> None:  # noqa: B027
        """Close any window that was opened for the task."""


class ModelTask(Task):
    name = "the model"
    has_table = True
    mdp: MDP

    def __init__(self, mdp: MDP) -> None:
        mdp.check_objective()
        mdp.check_stationary()
        self.env = self.mdp = mdp
        self.actions, self.sign = mdp.action_labels, mdp.sign
        self.max_steps = mdp.time_limit or max(MODEL_MAX_STEPS, min(10 * len(mdp.states), 10**6))

    def link(self, coding: Coding, seed: int, anywhere: bool = False) -> Link:
        mdp = self.mdp
        starts, from_rules = ~mdp.terminal if anywhere else mdp.start_weights(), getattr(mdp, "world_from_rules", None)
        if not from_rules or not (world := from_rules(starts)):
            world = table_world(mdp.numbers(), mdp.absorbing[mdp.table.successors], starts)
        return Link(world, lambda: mdp.states[world.observation.item(0)])


def table_world(numbers: Numbers, ends: Array, starts: Array) -> TableWorld:
    payoffs = frozen(np.zeros(0) if numbers.payoffs is None else numbers.payoffs)
    table, origins = Table.of(*numbers.table), np.flatnonzero(starts)  # read-only again, if it came by pickle
    return TableWorld(np.zeros(1, int), table, payoffs, ends, starts[origins].cumsum(dtype=float), origins)


def checksum(mdp: MDP) -> list[float]:
    """Sums that tell two models apart. Unlike a hash, they do not depend on rounding or on the order of outcomes."""

    def weights(first: int, count: int) -> Array:
        return 2 + np.sin(np.arange(first, first + count))

    by_state, moves, rewards, done = weights(0, len(mdp.states)), 0.0, 0.0, 0
    for table in mdp.table_pieces():
        by_row, done = weights(done, len(table.rewards)), done + len(table.rewards)
        moves += by_row @ row_sums(table.starts, table.probabilities * by_state[table.successors])
        rewards += by_row @ table.rewards
    return [float(each) for each in (moves, rewards, by_state @ mdp.start_weights(), mdp.time_limit or 0)]
