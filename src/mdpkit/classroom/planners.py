"""Planners for the maze, which log the grid of values as they go."""

from collections.abc import Iterator, Mapping
from itertools import islice, pairwise

import numpy as np

from mdpkit.classroom.maze import Action, Environment, State
from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.kernels.table import NONE, Array
from mdpkit.models.mdp import MDP
from mdpkit.planning.methods import Search
from mdpkit.planning.methods.gauss_seidel import gauss_seidel
from mdpkit.planning.methods.policy_iteration import policy_iteration
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.solve import solve

Grid = list[list[float]]

MOST_SWEEPS = 100_000


class Planner:
    """Define `plan`. `log` holds a grid of values for each iteration."""

    def __init__(self, env: Environment) -> None:
        self.env = env
        self.log: list[Grid] = []

    def initialize(self) -> None:
        self.env.reset()
        self.log = []

    def plan(self, gamma: float = 0.9, threshold: float = 0.0001) -> Grid:
        """The grid of values."""
        raise NotImplementedError("A planner must define plan().")

    def transitions_at(self, state: State, action: Action) -> Iterator[tuple[float, State, float]]:
        """Each (probability, next_state, reward)."""
        for successor, probability in self.env.transit_func(state, action).items():
            yield probability, successor, self.env.reward_func(successor)[0]

    def dict_to_grid(self, values: Mapping[State, float]) -> Grid:
        """Values by state as a list of rows, with 0 for the cells left out."""
        grid = [[0.0] * self.env.column_length for _ in range(self.env.row_length)]
        for state, value in values.items():
            grid[state.row][state.column] = value
        return grid


class _SolvingPlanner(Planner):
    policy: dict[State, dict[Action, float]]  # the probability of each action, once planned

    def plan(self, gamma: float = 0.9, threshold: float = 0.0001) -> Grid:
        if not threshold > 0:
            raise ModelError(f"threshold must be above 0, not {threshold}.")
        self.initialize()
        states = self.env.states
        rows = (
            (state, action, successor, probability, reward)
            for state in states
            for action in self.env.actions
            for probability, successor, reward in self.transitions_at(state, action)
        )
        mdp = MDP.from_transitions(rows, gamma, states=states)
        if gamma == 1 and not _is_shortest_path(mdp):  # plain iteration might never settle, or settle wrongly
            optimum = solve(mdp)
            values, rows_taken = optimum.values, optimum.rows
            self.log.append(self._grid(mdp, values))
        else:
            values, rows_taken = self._iterate(mdp, StoredRows(mdp.table, float(gamma)), threshold)
        self.policy = {
            state: {
                action: float(row == taken) for action, row in zip(mdp.actions(state), mdp.rows(state), strict=True)
            }
            for state, taken in zip(mdp.states, rows_taken.tolist(), strict=True)
            if taken != NONE
        }
        return self._grid(mdp, values)

    def _iterate(self, mdp: MDP, operator: StoredRows, threshold: float) -> tuple[Array, Array]:
        """The last values, and the row that each state takes."""
        raise NotImplementedError

    def _grid(self, mdp: MDP, values: Array) -> Grid:
        return self.dict_to_grid(dict(zip(mdp.states, values.tolist(), strict=True)))


def _is_shortest_path(mdp: MDP) -> bool:
    """Whether every state can reach an end, and every step that does not end costs something."""
    table, payoffs = mdp.numbers()
    costly = payoffs is not None and (payoffs[~table.terminal[table.successors]] < 0).all()
    return bool(costly and np.isfinite(solve(mdp).values).all())


class ValueIterationPlanner(_SolvingPlanner):
    """Sweeps in place from 0 until no value changes by `threshold`. Logs the values before each sweep."""

    def _iterate(self, mdp: MDP, operator: StoredRows, threshold: float) -> tuple[Array, Array]:
        steps = gauss_seidel(operator, operator.zeros(), Search(stride=1))
        for before, after in islice(pairwise(steps), MOST_SWEEPS):
            self.log.append(self._grid(mdp, before.values))
            if abs(after.values - before.values).max() < threshold:
                return after.values, after.policy
        raise ConvergenceError(f"The values still change by more than {threshold} after {MOST_SWEEPS:,} sweeps.")


class PolicyIterationPlanner(_SolvingPlanner):
    """Improves a policy until it no longer changes. Logs the values of each, which are exact whatever `threshold`."""

    def _iterate(self, mdp: MDP, operator: StoredRows, threshold: float) -> tuple[Array, Array]:
        for step in policy_iteration(operator, operator.zeros(), Search()):
            self.log.append(self._grid(mdp, step.values))
            if not step.switched:
                break
        return step.values, step.policy
