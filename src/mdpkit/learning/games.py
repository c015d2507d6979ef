"""One episode, played a move at a time by a person, a solution or an agent."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.sampling import draw_between, draw_entry, draw_start, generator
from mdpkit.learning.agent import Agent
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP

if TYPE_CHECKING:
    from mdpkit.planning.solution import Solution


class Game(ABC):
    """Costs are counted as costs."""

    state: Any  # what the player sees
    ended = False  # by the rules, not by a limit on the steps
    mask: Any = None

    def __init__(self, max_steps: int | None) -> None:
        self.max_steps = max_steps
        self.rewards: list[float] = []

    @property
    def steps(self) -> int:
        return len(self.rewards)

    @property
    def over(self) -> bool:
        return self.ended or self.steps == self.max_steps

    def score(self, discount: float = 1) -> float:
        return float(np.dot(self.rewards, discount ** np.arange(self.steps)))

    @property
    @abstractmethod
    def actions(self) -> list[Label]:
        """Those that can be taken now."""

    @abstractmethod
    def play(self, action: Any) -> float:
        """Take an action, and give its reward."""

    def choice_of(self, agent: Agent) -> Any:
        return agent.act(self.state, self.mask)


class ModelGame(Game):
    def __init__(self, mdp: MDP, seed: int | None, max_steps: int | None = None) -> None:
        super().__init__(max_steps or mdp.time_limit)
        self.mdp, self.rng = mdp, generator(seed).data
        self.visited: list[int] = []  # the positions of the states so far
        self._enter(draw_start(self.rng, mdp.start_weights().cumsum()))  # type: ignore[arg-type]

    @property
    def actions(self) -> list[Label]:
        return self.mdp.actions(self.state)

    def play(self, action: Any) -> float:
        (table, payoffs), row = self.mdp.numbers(), self.mdp.row(self.state, action)
        entry = draw_entry(self.rng, table, row)  # type: ignore[arg-type]
        self.rewards.append(0 + self.mdp.sign * float(table.rewards[row] if payoffs is None else payoffs[entry]))
        self._enter(int(table.successors[entry]))
        return self.rewards[-1]

    def move_of(self, solution: "Solution") -> Label:
        """A draw from the solution's policy as it stands at this step."""
        now = solution if solution.horizon is None else solution.at(solution.horizon - self.steps)
        actions, chances = zip(*now.action_probabilities(self.state).items(), strict=True)
        return actions[draw_between(self.rng, np.array(chances, float), 0, len(actions))]  # type: ignore[arg-type,no-any-return]

    def _enter(self, position: int) -> None:
        self.visited.append(position)
        self.state = self.mdp.states[position]
        self.ended = not self.mdp.rows(self.state)


class EnvironmentGame(Game):
    """On a Gymnasium environment with discrete actions."""

    def __init__(self, env: Any, seed: int | None, max_steps: int | None = None) -> None:
        from mdpkit.learning.environments import SteppedTask

        task = SteppedTask(env)
        super().__init__(min(filter(None, (max_steps, task.time_limit)), default=None))
        self.env, self.all_actions = env, list(task.actions)
        self._see(*env.reset(seed=seed))

    @property
    def actions(self) -> list[Label]:
        return self.all_actions

    def play(self, action: Any) -> float:
        if action not in self.actions:
            raise ModelError(f"The environment has no action {action!r}.")
        state, reward, self.ended, cut, info = self.env.step(np.array(action) if isinstance(action, tuple) else action)
        self.rewards.append(float(reward))
        self.max_steps = self.steps if cut else self.max_steps
        self._see(state, info)
        return self.rewards[-1]

    def _see(self, state: Any, info: dict[str, Any]) -> None:
        self.state, self.mask = state, info.get("action_mask")
