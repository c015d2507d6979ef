"""The CartPole lab: fixed control laws, Monte Carlo on the 16 sign states, and a learner that solves the task."""

from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any, NamedTuple

from mdpkit.learning.agent import Agent, learn
from mdpkit.learning.scoring import rollout
from mdpkit.planning.results.simulation import Episodes

TASK = "CartPole-v1"
LEFT, RIGHT = 0, 1
ANGLE, SPIN = 2, 3  # positions in an observation
SOLVING_STEPS = 200_000
SOLVED = 475


class Trial(NamedTuple):
    name: str | None  # None for a variant of the next policy, which JSON leaves out
    description: str
    score: Episodes
    agent: Agent | None = None


def run_lab(seed: int, random_episodes: int = 1000, score_episodes: int = 100) -> Iterator[Trial]:
    """Each policy with its score. All are scored from the same seed, and both variants learn from the same episodes."""
    turns = cycle([LEFT, RIGHT])
    many = 10 * score_episodes  # for the laws that soon fall: their episodes are cheap, and vary much in length
    laws: list[tuple[str | None, str, Any, int]] = [
        ("always-left", "always left", lambda seen: LEFT, many),
        ("alternate", "alternate left and right", lambda seen: next(turns), many),
        ("random", "random", "uniform", many),
        ("angle", "left if the angle is negative, else right", _leaning(0), many),
        (None, "right if angle + angular velocity > 0", _leaning(1), score_episodes),
        ("angle-and-velocity", "right if angle + 0.5 angular velocity > 0", _leaning(0.5), score_episodes),
    ]
    for name, description, policy, episodes in laws:
        yield Trial(name, description, rollout(TASK, policy, episodes, seed))
    playing: dict[str, Any] = {"features": "signs", "behaviour": "uniform", "visits": "every", "discount": 1}
    for credit, description in ("episode", "whole-episode reward"), ("to-go", "reward to go"):
        agent = learn(TASK, "monte-carlo", episodes=random_episodes, seed=seed, credit=credit, **playing)
        score = rollout(TASK, agent, score_episodes, seed)
        yield Trial(f"monte-carlo-{credit}", f"greedy after Monte Carlo, {description}", score, agent)
    agent = learn(TASK, "sarsa-lambda", SOLVING_STEPS, seed)
    yield Trial(
        "sarsa-lambda", "greedy after SARSA(λ) on finer bins", rollout(TASK, agent, score_episodes, seed), agent
    )


def _leaning(velocity_weight: float) -> Callable[[Any], int]:
    """Push the way that the pole is about to lean."""
    return lambda seen: RIGHT if seen[ANGLE] + velocity_weight * seen[SPIN] > 0 else LEFT
