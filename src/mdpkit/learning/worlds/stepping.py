"""Steps a user's own environment, and checks what it says."""

from collections.abc import Iterator
from math import isfinite
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.learning.worlds import HAS_MASK, REWARD, TERMINATED, TRUNCATED
from mdpkit.kernels.table import Array
from mdpkit.learning.observations.codings import Coding
from mdpkit.learning.worlds.masks import allowed_actions
from mdpkit.learning.worlds.tasks import Task


class Stepper:
    """Writes each outcome where the loop reads it. Actions go by their positions."""

    observation: Any
    mask: Any = None  # as the environment gave it

    def __init__(self, task: Task, coding: Coding, seed: int | None) -> None:
        self.env, self.seed, self.name = task.env, seed, task.name
        self.reset_options = task.reset_options
        self.coded, self.read = coding.reader()
        self.outcome: Any = np.zeros(4).data
        self.choices, self.none_allowed = coding.choices, bytes(len(task.actions))
        self.allowed = memoryview(bytearray(self.none_allowed))
        dtype = self.env.action_space.dtype  # a space does not contain arrays of a wider type
        self.actions = [np.array(action, dtype) if isinstance(action, tuple) else action for action in task.actions]
        has_method = hasattr(self.env, "has_wrapper_attr") and self.env.has_wrapper_attr("action_masks")
        self.ask_mask = self.env.get_wrapper_attr("action_masks") if has_method else None

    def reset(self, _: int = 0) -> None:
        if self.reset_options:  # a copy, since an environment may take items out
            reply = self.env.reset(seed=self.seed, options=dict(self.reset_options))
        else:
            reply = self.env.reset(seed=self.seed)
        self.seed = None
        if not (isinstance(reply, tuple) and len(reply) == 2 and isinstance(reply[1], dict)):
            raise ModelError(f"{self.name}: reset must return (observation, info), as in Gymnasium.")
        self.outcome[TERMINATED] = self.outcome[TRUNCATED] = False
        self.observation = reply[0]
        self.read(self.observation)
        self.take_mask(reply[1])

    def step(self, action: int) -> None:
        """The usual step does as little as it can, since a simple environment takes under a microsecond."""
        reply = self.env.step(self.actions[action])
        try:
            self.observation, reward, terminated, truncated, info = reply
            self.outcome[REWARD] = reward
        except (TypeError, ValueError):
            wanted = "(observation, reward, terminated, truncated, info), with one number as the reward"
            raise ModelError(f"{self.name}: step must return {wanted}.") from None
        if not isfinite(reward):
            taken = self.actions[action]
            raise ModelError(f"{self.name}: action {taken} gave the reward {reward}, which is not a finite number.")
        if terminated:  # what follows the end is never used, and is often outside the space
            self.outcome[TERMINATED] = True
            return
        if truncated:
            self.outcome[TRUNCATED] = True
        self.read(self.observation)
        if info or self.ask_mask or self.mask is not None:
            self.take_mask(info)

    def take_mask(self, info: dict[str, Any]) -> None:
        self.mask = mask = self.ask_mask() if self.ask_mask else info.get("action_mask")
        if mask is None:
            self.outcome[HAS_MASK] = 0.0
            return
        usual = type(mask) is np.ndarray and mask.ndim == 1 and mask.nbytes == len(mask) == self.choices
        self.allowed[:] = allowed = (mask if usual else allowed_actions(mask, self.choices)).tobytes()
        if allowed != self.none_allowed:
            self.outcome[HAS_MASK] = 1.0
        elif self.outcome[TRUNCATED]:
            self.mask, self.outcome[HAS_MASK] = None, 0.0
        else:
            raise ModelError(f"{self.name}: every action is masked at {self.observation!r}, yet the episode goes on.")


def random_play(task: Task, steps: int, seed: int) -> Iterator[Array]:
    """What is observed under random actions."""
    stepper = Stepper(task, Coding(task.actions), seed)
    rng, over = np.random.default_rng(seed), True
    for _ in range(steps):
        if over:
            stepper.reset()
        else:
            allowed = np.arange(len(task.actions)) if stepper.mask is None else np.flatnonzero(stepper.allowed)
            stepper.step(int(rng.choice(allowed)))
        over = stepper.outcome[TERMINATED] or stepper.outcome[TRUNCATED]
        if not stepper.outcome[TERMINATED]:
            yield np.array(stepper.observation, float).ravel()
