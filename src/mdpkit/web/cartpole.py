"""CartPole, on the library's simulator: one step of a player's episode, and a learner's episodes as it trains."""

from functools import lru_cache
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.learning.classic_control import ANGLE_LIMIT, CART_TICK, HALF_POLE, TRACK_LIMIT, CartPole
from mdpkit.kernels.sampling import generator
from mdpkit.learning.agent import Agent
from mdpkit.learning.scoring import rollout
from mdpkit.learning.worlds.builtin import Simulator, simulator
from mdpkit.web.limits import LIMITS
from mdpkit.web.question import Question, Reply, sendable
from mdpkit.web.training import Training, exploring_returns

ENVIRONMENT, TIME_LIMIT = "CartPole-v1", 500
USUAL = Training("sarsa-lambda", min(200_000, 5 * LIMITS.usual_steps))
CHECKPOINTS, SCORING_EPISODES = 20, 20
RULES = {"track": TRACK_LIMIT, "angle": ANGLE_LIMIT, "pole": 2 * HALF_POLE, "tick": CART_TICK, "limit": TIME_LIMIT}


def step(question: Question) -> Reply:
    """The state after a push, 0 to the left or 1 to the right. With no state, a new episode."""
    world, rng = _started(None)
    state: list[Any] = question.get("observation", [])
    if not state:
        return {"observation": world.state.tolist(), "fallen": False, "rules": RULES, "training": USUAL.form()}
    if len(state) != 4 or not all(type(number) in (int, float) and abs(number) < 1000 for number in state):
        raise ModelError("A state of CartPole is four small numbers.")
    world.state[:] = state
    _, fallen, _ = world.step(rng, min(question.count("action", 0), 1))
    return {"observation": world.state.tolist(), "fallen": bool(fallen)}


def learn(question: Question) -> Reply:
    """The learner's curves, and one greedy episode from one stage of its training."""
    episodes, timeline = _trained(USUAL.changed_by(question))
    stage = question.position("step", len(episodes))
    return {"episode": episodes[stage], "timeline": timeline | {"step": stage}}


@lru_cache(maxsize=4)
def _trained(training: Training) -> tuple[list[Reply], Reply]:
    steps, scores, episodes = [], [], []
    for agent in training.checkpoints(ENVIRONMENT, CHECKPOINTS):
        steps.append(agent.steps)
        scores.append(rollout(ENVIRONMENT, agent, SCORING_EPISODES, training.seed).mean)
        episodes.append(_episode(agent, training.seed))
    series = {"greedy": sendable(scores), "exploring": sendable(exploring_returns(agent, steps))}
    return episodes, {"numbers": steps, "series": series, "complete": True}


def _episode(agent: Agent, seed: int) -> Reply:
    world, rng = _started(seed)
    observations, actions, fallen = [world.state.copy()], list[int](), False
    while not fallen and len(actions) < TIME_LIMIT:
        actions.append(int(agent.act(world.observation)))
        _, fallen, _ = world.step(rng, actions[-1])
        observations.append(world.state.copy())
    return {"observations": np.round(observations, 5).tolist(), "actions": actions, "fallen": bool(fallen)}


def _started(seed: int | None) -> tuple[Simulator, Any]:
    world = simulator(CartPole)
    rng: Any = generator(seed).data
    world.reset(rng)
    return world, rng
