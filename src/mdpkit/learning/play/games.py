"""One episode, played a move at a time by a person, a solution or an agent."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from mdpkit.kernels.learning.worlds import REWARD, TERMINATED, TRUNCATED
from mdpkit.kernels.sampling import draw_between, draw_entry, draw_start, generator
from mdpkit.learning.agent import Agent
from mdpkit.learning.observations.codings import Coding
from mdpkit.learning.worlds.stepping import Stepper
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.planning.results.solution import Solution
from mdpkit.rational import signed


class Game(ABC):
    """Costs are counted as costs."""

    state: Any  # what the player sees
    ended = False  # by the rules, not by a limit on the steps
    mask: Any = None

    def __init__(self, seed: int | None, *limits: int | None) -> None:
        self.max_steps = min((limit for limit in limits if limit is not None), default=None)
        self.rng: Any = generator(seed).data
        self.moves: list[tuple[Any, Label]] = []  # (state, action)
        self.rewards: list[float] = []
        self.score = 0.0

    @property
    @abstractmethod
    def actions(self) -> list[Label]:
        """Those that can be taken now."""

    @property
    def steps(self) -> int:
        return len(self.moves)

    @property
    def over(self) -> bool:
        return self.ended or self.steps == self.max_steps

    def play(self, action: Label) -> float:
        """Take an action, and give its reward."""
        state, reward = self.state, self._step(action)
        self.moves.append((state, action))
        self.rewards.append(reward)
        self.score += reward
        return reward

    def discounted(self, discount: float) -> float:
        return float(np.dot(self.rewards, discount ** np.arange(self.steps)))

    def choice_of(self, player: Solution | Agent) -> Any:
        if isinstance(player, Agent):
            return player.act(self.state, self.mask)
        chances = stage(player, self.steps).action_probabilities(self.state)
        return list(chances)[draw_between(self.rng, np.array(list(chances.values()), float), 0, len(chances))]

    @abstractmethod
    def _step(self, action: Label) -> float:
        """Move on, and give the reward."""


def stage(solution: Solution, steps: int) -> Solution:
    """A solution as it stands after some steps, which matter only if it has a horizon."""
    return solution if solution.horizon is None else solution.at(solution.horizon - steps)


class ModelGame(Game):
    def __init__(self, mdp: MDP, seed: int | None, *limits: int | None) -> None:
        super().__init__(seed, mdp.time_limit, *limits)
        self.mdp = mdp
        self.visited: list[int] = []  # the positions of the states so far
        self._enter(draw_start(self.rng, mdp.start_weights().cumsum()))

    @property
    def actions(self) -> list[Label]:
        return self.mdp.actions(self.state)

    def _step(self, action: Label) -> float:
        (table, payoffs), row = self.mdp.numbers(), self.mdp.row(self.state, action)
        entry = draw_entry(self.rng, table, row)
        self._enter(int(table.successors[entry]))
        return float(signed(self.mdp.sign, table.rewards[row] if payoffs is None else payoffs[entry]))

    def _enter(self, position: int) -> None:
        self.visited.append(position)
        self.state = self.mdp.states[position]
        self.ended = bool(self.mdp.absorbing[position])


class EnvironmentGame(Game):
    """On a Gymnasium environment with discrete actions."""

    def __init__(self, env: Any, seed: int | None, *limits: int | None, reset_options: Any = None) -> None:
        from mdpkit.learning.worlds.environments import SteppedTask

        task = SteppedTask(env, reset_options)
        super().__init__(seed, task.time_limit, *limits)
        self.env, self.name, self._actions = env, task.name, task.actions
        self._stepper = Stepper(task, Coding(task.actions), seed)
        self._stepper.reset()
        self._see()

    @property
    def actions(self) -> list[Label]:
        return list(self._actions)

    def _step(self, action: Label) -> float:
        self._stepper.step(self._actions.index(action))
        outcome = self._stepper.outcome
        self.ended, self.max_steps = bool(outcome[TERMINATED]), self.steps + 1 if outcome[TRUNCATED] else self.max_steps
        self._see()
        return float(outcome[REWARD])

    def _see(self) -> None:
        state, self.mask = self._stepper.observation, self._stepper.mask
        self.state = state.item() if isinstance(state, np.generic) else state
