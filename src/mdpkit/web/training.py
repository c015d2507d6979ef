"""A learner as the page asks for it, on a model or on CartPole."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mdpkit.learning.agent import Agent
from mdpkit.learning.algorithms import ALGORITHMS
from mdpkit.web.limits import LIMITS, check_size
from mdpkit.web.question import Question, Reply
from mdpkit.web.reports import counted

RATES = ("alpha", "epsilon")


class Training(NamedTuple):
    algorithm: str
    steps: int
    seed: int = 0
    rates: tuple[tuple[str, str], ...] = ()  # each a number or a schedule, as typed

    def changed_by(self, question: Question) -> "Training":
        """With the user's choices. A rate that the chosen algorithm does not have is left out."""
        algorithm = question.choice("algorithm", list(dict.fromkeys([self.algorithm, *ALGORITHMS])))
        check_size("steps", steps := question.count("steps", self.steps, least=1), LIMITS.steps)
        rates = tuple((name, typed) for name in _usual_rates(algorithm) if (typed := question.get(name, "")))
        return Training(algorithm, steps, question.count("seed", self.seed), rates)

    def form(self) -> Reply:
        """What the page's form offers, with this training as its defaults."""
        usual = {"algorithm": self.algorithm, "steps": self.steps, "seed": self.seed}
        return {"usual": usual, "rates": {name: _usual_rates(name) for name in ALGORITHMS}, "most_steps": LIMITS.steps}

    def checkpoints(self, env: Any, count: int) -> Iterator[Agent]:
        """One agent, untrained and then at even stages of its training."""
        rates: dict[str, Any] = dict(self.rates)
        yield (agent := Agent(env, self.algorithm, seed=self.seed, **rates))
        yield from counted(agent.training(self.steps, every=-(-self.steps // count)), count)


def _usual_rates(algorithm: str) -> dict[str, str]:
    return {name: str(usual) for name, usual in ALGORITHMS[algorithm].defaults.items() if name in RATES}


def exploring_returns(agent: Agent, steps: list[int]) -> list[float]:
    """The mean return while it explored, from each of its stages to the next."""
    return [np.nan, *agent.curve.smoothed(np.array(steps[1:])).tolist()]
