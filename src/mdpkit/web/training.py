"""A learner as the page asks for it, on a model or on CartPole."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import check_count
from mdpkit.learning.agent import Agent
from mdpkit.learning.algorithms import ALGORITHMS
from mdpkit.web.jobs import counted
from mdpkit.web.limits import MOST_STEPS, check_size
from mdpkit.web.question import Question, Reply

RATES = ("alpha", "epsilon")


class Training(NamedTuple):
    algorithm: str
    steps: int
    seed: int
    rates: tuple[tuple[str, str], ...]  # each a number or a schedule, as typed

    @classmethod
    def of(cls, question: Question, algorithm: str, steps: int) -> "Training":
        """The arguments are the defaults. A rate that the chosen algorithm does not have is left out."""
        algorithm = question.choice("algorithm", list(dict.fromkeys([algorithm, *ALGORITHMS])))
        steps = check_count("steps", question.get("steps", steps), least=1)
        check_size("steps of learning", steps, MOST_STEPS)
        rates = tuple((name, typed) for name in _usual_rates(algorithm) if (typed := question.get(name, "")))
        return cls(algorithm, steps, check_count("seed", question.get("seed", 0)), rates)

    def fields(self) -> Reply:
        """What the page fills its form with."""
        return {"algorithms": list(ALGORITHMS), "algorithm": self.algorithm, "steps": self.steps, "seed": self.seed}

    def rate_fields(self) -> Reply:
        return {"usual": _usual_rates(self.algorithm), "rates": dict(self.rates)}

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
