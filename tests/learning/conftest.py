import gymnasium as gym
import pytest
from gymnasium.spaces import Discrete

import mdpkit as mk


class Corridor(gym.Env):
    """Walk right to the last cell, at -1 a step. `view` turns the cell into an observation."""

    action_space = Discrete(2)

    def __init__(self, space=None, view=int, length=5, info=lambda cell: {}):
        self.observation_space = Discrete(length) if space is None else space
        self.view, self.length, self.info, self.taken = view, length, info, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return self.view(0), self.info(0)

    def step(self, action):
        self.taken.append((self.cell, action))
        self.cell = max(0, self.cell + (1 if action == 1 else -1))
        return self.view(self.cell), -1, self.cell == self.length - 1, False, self.info(self.cell)


@pytest.fixture
def corridor():
    return Corridor


@pytest.fixture(autouse=True)
def _compile_only_long_runs(monkeypatch):
    """Each test starts as a new process would, so that short runs do not wait for the compiler."""
    monkeypatch.setattr("mdpkit.engine.dispatch._work_done", 0)


@pytest.fixture(scope="session")
def courier():
    return mk.example("courier")
