"""An environment given by matrices, and agents that solve it. States and actions go by their positions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.examples.grids import treasure as treasure_hunt
from mdpkit.kernels.table import Array
from mdpkit.models.grids.layout import MOVES, Cell
from mdpkit.models.labels import Label, Labels
from mdpkit.models.mdp import MDP
from mdpkit.planning.solve import solve


class MdpEnv(ABC):
    """Define the five abstract methods, and `getP` and `getR` follow."""

    @abstractmethod
    def get_state_space(self) -> Sequence[Any]:
        """The states."""

    @abstractmethod
    def get_action_space(self) -> Sequence[Any]:
        """The actions."""

    @abstractmethod
    def get_state_trans_prob(self, i: int, j: int, k: int) -> float:
        """The probability of going from state `i` to state `j` under action `k`."""

    @abstractmethod
    def get_immediate_return(self, i: int, k: int) -> float:
        """The expected reward of action `k` in state `i`."""

    @abstractmethod
    def get_gamma(self) -> float:
        """The discount."""

    def getP(self) -> Array:
        """`P[k, i, j]`, of shape (nA, nS, nS)."""
        states, actions = range(len(self.get_state_space())), range(len(self.get_action_space()))
        return np.array(
            [[[self.get_state_trans_prob(i, j, k) for j in states] for i in states] for k in actions], float
        )

    def getR(self) -> Array:
        """`R[i, k]`, of shape (nS, nA)."""
        states, actions = range(len(self.get_state_space())), range(len(self.get_action_space()))
        return np.array([[self.get_immediate_return(i, k) for k in actions] for i in states], float)

    def to_mdp(self) -> MDP:
        """The same problem for `mk.solve`, `mk.plot`, `mk.explain` and `mk.learn`. Lists become tuples, as labels."""
        states, actions = list(map(_label, self.get_state_space())), list(map(_label, self.get_action_space()))
        return _model(self.getP(), self.getR(), self.get_gamma(), states=states, actions=actions)


def _label(item: Any) -> Label:
    item = item.tolist() if isinstance(item, np.ndarray | np.generic) else item
    return tuple(map(_label, item)) if isinstance(item, list) or type(item) is tuple else item


def _model(P: Array, R: Array, gamma: float, states: Sequence[Any], actions: Sequence[Any]) -> MDP:
    # A state that leads nowhere and pays nothing is how some environments mark the end.
    ended = ~np.any(P, axis=(0, 2)) & ~np.any(R, axis=1)
    # A student's own algorithm would still take an action that leads nowhere, so it must not be dropped here.
    nowhere = ~np.any(np.nan_to_num(P), axis=2).T & ~np.isneginf(R) & ~ended[:, None]
    if nowhere.any():
        state, action = np.argwhere(nowhere)[0].tolist()
        raise ModelError(f"State {states[state]!r}, action {actions[action]!r}: the probabilities sum to 0, not 1.")
    return MDP.from_arrays(P, R, gamma, layout="ass", states=states, actions=actions, terminal=ended)


class GridWorld(MdpEnv):
    """The treasure hunt on an n x n grid. A move pays -1, but 0 if it finds the treasure, which then absorbs."""

    def __init__(self, n: int, treasure: Sequence[int]) -> None:
        self.n, self.treasure = n, tuple(treasure)
        mdp = treasure_hunt(n, self.treasure)
        self._actions = [list(MOVES[move]) for move in mdp.action_labels]
        live, shape = ~mdp.table.terminal, (n * n, len(self._actions))
        successors, rewards = np.indices(shape)[0], np.zeros(shape)
        successors[live] = mdp.table.successors.reshape(-1, shape[1])
        rewards[live] = mdp.table.rewards.reshape(-1, shape[1])
        self._successors: list[list[int]] = successors.tolist()
        self._rewards: list[list[float]] = rewards.tolist()

    def get_state_space(self) -> list[Cell]:
        return list(product(range(self.n), range(self.n)))

    def get_action_space(self) -> list[list[int]]:
        return self._actions

    def get_state_trans_prob(self, i: int, j: int, k: int) -> float:
        return 1.0 if self._successors[i][k] == j else 0.0

    def get_immediate_return(self, i: int, k: int) -> float:
        return self._rewards[i][k]

    def get_gamma(self) -> float:
        return 1.0


class MdpAgent(ABC):
    """Define `train`. `Policy[i, k]` is the probability of action `k` in state `i`, uniform at first."""

    def __init__(self, env: MdpEnv) -> None:
        if isinstance(env, type):
            raise ModelError(f"An agent takes an environment, not its class: write {env.__name__}(...).")
        self.env = env
        self.S, self.A = env.get_state_space(), env.get_action_space()
        self.P, self.R = env.getP(), env.getR()
        self.nS, self.nA = len(self.S), len(self.A)
        self.Policy: Array = np.full((self.nS, self.nA), 1 / self.nA)

    @abstractmethod
    def train(self) -> Array:
        """Update `Policy`, and return it."""

    def get_action(self, i: int) -> int:
        """The position in `A` of an action drawn from `Policy[i]`. `numpy.random.seed` makes it repeatable."""
        if not isinstance(i, int | np.integer) or not 0 <= i < self.nS:
            raise ModelError(f"get_action takes a state's position in S, from 0 to {self.nS - 1}, not {i!r}.")
        return int(np.random.choice(self.nA, p=self.Policy[i]))


class _SolvingAgent(MdpAgent):
    method: str
    V: Array  # the optimal values, once trained

    def train(self) -> Array:
        # The labels only name a fault, so they need not be hashable.
        mdp = _model(self.P, self.R, self.env.get_gamma(), states=Labels(self.S), actions=Labels(self.A, "action"))
        solution, live = solve(mdp, self.method), ~mdp.table.terminal
        choices = np.zeros(self.nS, int)
        choices[live] = mdp.action_codes(solution.rows[live])
        self.V = solution.values.copy()
        self.Policy = np.eye(self.nA)[choices]
        return self.Policy


class PolicyAgent(_SolvingAgent):
    """Trains by policy iteration."""

    method = "policy-iteration"


class ValueAgent(_SolvingAgent):
    """Trains by value iteration."""

    method = "value-iteration"
