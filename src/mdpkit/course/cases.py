"""The cases of `mk.check`, smallest first, with the right result and the result of each usual mistake."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mdpkit.course.mistakes import MISTAKES
from mdpkit.kernels.table import Array
from mdpkit.learning.replay import replay
from mdpkit.models.mdp import MDP
from mdpkit.planning.evaluate import evaluate
from mdpkit.planning.solve import solve
from mdpkit.worked.model import Model

MOST_EARLY_SWEEPS = 60

# In each state, each of two actions is (reward, {next state: probability}). The state after the last is the end.
_MODELS: dict[str, list[list[tuple[float, dict[int, float]]]]] = {
    "one choice and then the end": [[(1, {1: 1}), (3, {1: 1})]],
    "a reward that comes a step later": [[(0, {1: 1}), (1, {2: 1})], [(2, {2: 1}), (5, {2: 1})]],
    "an action that may slip": [[(4, {2: 1}), (2, {2: 1})], [(0.5, {2: 1}), (1, {0: 0.7, 2: 0.3})]],
    "rewards that are all negative": [[(-4, {2: 1}), (-1, {1: 0.8, 2: 0.2})], [(-2, {2: 1}), (-3, {2: 1})]],
    "a long wait for the best reward": [
        [(1, {4: 1}), (0, {1: 0.9, 4: 0.1})],
        [(1, {4: 1}), (0, {2: 0.9, 4: 0.1})],
        [(1, {4: 1}), (0, {3: 0.9, 4: 0.1})],
        [(1, {4: 1}), (9, {4: 1})],
    ],
    "a loop that pays for ever": [[(1, {2: 1}), (0, {1: 0.6, 0: 0.4})], [(0, {2: 1}), (1, {1: 0.9, 0: 0.1})]],
}
# Each is a list of episodes among three states with two actions. State 2 is the end.
_EPISODES = {
    "one transition": [[(0, 1, 4, 2)]],
    "a reward that is passed back": [[(1, 0, 8, 2)], [(0, 1, 1, 1), (1, 0, 8, 2)]],
    "an episode that does not take the best action": [[(1, 0, 8, 2)], [(0, 1, 1, 1), (1, 1, -2, 2)]],
    "rewards that are all negative": [[(1, 0, -8, 2)], [(1, 1, -4, 2)], [(0, 0, -1, 0), (0, 1, -1, 1), (1, 0, -8, 2)]],
}
DISCOUNT, ALPHA = 0.9, 0.4


class Case(NamedTuple):
    description: str
    arguments: dict[str, Any]
    expected: Array
    mistaken: dict[tuple[str, int], Array]  # by the mistake, and which of its forms
    best: Array | None = None  # whether each action is optimal in each state
    tells_apart: bool = True  # false where a function that has a mistake may never end


def _arrays(states: list[list[tuple[float, dict[int, float]]]]) -> tuple[Array, Array]:
    P, R = np.zeros((2, len(states) + 1, len(states) + 1)), np.zeros((len(states) + 1, 2))
    P[:, -1, -1] = 1
    for state, actions in enumerate(states):
        for action, (reward, chances) in enumerate(actions):
            R[state, action] = reward
            P[action, state, list(chances)] = list(chances.values())
    return P, R


def _model(P: Array, R: Array) -> MDP:
    return MDP.from_arrays(P, R, DISCOUNT, layout="ass")


def _under_mistakes(mdp: MDP, options: dict[str, Any], run: Callable[..., Array]) -> dict[tuple[str, int], Array]:
    return {
        (name, form): run(model, **(options | dict(changed)))
        for name, mistake in MISTAKES.items()
        for form, (model, changed) in enumerate(mistake(mdp, options))
    }


def _optimum(mdp: MDP) -> Array:
    return solve(mdp, exact=True).values.astype(float)


def _sweeps(mdp: MDP, in_place: bool = False) -> Iterator[Array]:
    model = Model(mdp)
    return (step.values.astype(float) for step in model.sweeps(model.values(), in_place))


@cache
def planning_cases() -> list[Case]:
    cases = []
    for description, states in _MODELS.items():
        P, R = _arrays(states)
        mdp, solution = _model(P, R), solve(_model(P, R), exact=True)
        stopping = np.pad(P, ((0, 1), (0, 0), (0, 0)))  # a third action, which ends at once and pays 0
        stopping[-1, :, -1] = 1
        mistaken = _under_mistakes(mdp, {}, _optimum) | {
            ("reward-timing", 1): _optimum(_model(P, (P @ R.max(axis=1)).T)),  # the next state's reward
            ("reward-timing", 2): _optimum(_model(P, np.einsum("ast,ta->sa", P, R))),
            ("worst-action", 0): -_optimum(_model(P, -R)),
            ("mean-action", 0): evaluate(mdp, "uniform", exact=True).values.astype(float),
            ("first-action", 0): evaluate(mdp, [0] * len(R), exact=True).values.astype(float),
            ("best-from-zero", 0): _optimum(_model(stopping, np.pad(R, ((0, 0), (0, 1))))),
        }
        for count, values in enumerate(islice(_sweeps(mdp), 1, MOST_EARLY_SWEEPS), 1):
            mistaken["stops-early", count] = values
        arguments = {"P": P, "R": R, "discount": DISCOUNT}
        ends = bool(np.isfinite(mistaken["no-discount", 0]).all())
        best = solution.best_rows.reshape(R.shape)
        cases.append(Case(description, arguments, solution.values.astype(float), mistaken, best, ends))
    return cases


@cache
def sweep_cases() -> list[Case]:
    def swept(mdp: MDP, sweeps: int, in_place: bool) -> Array:
        return next(islice(_sweeps(mdp, in_place), sweeps, None))

    cases = []
    for description, states in _MODELS.items():
        for sweeps in (1, 2, 3):
            P, R = _arrays(states)
            options: dict[str, Any] = {"sweeps": sweeps, "in_place": False}
            arguments = {"P": P, "R": R, "discount": DISCOUNT, "sweeps": sweeps}
            mistaken = _under_mistakes(_model(P, R), options, swept)
            cases.append(Case(description, arguments, swept(_model(P, R), **options), mistaken))
    return cases


@cache
def learning_cases() -> list[Case]:
    def learned(mdp: MDP, episodes: Any, algorithm: str, alpha: float = ALPHA) -> Array:
        *_, last = replay(mdp, episodes, algorithm, alpha=alpha)
        return np.append(last.q.astype(float), [0, 0]).reshape(3, 2)

    mdp = MDP.from_transitions([(state, action, 2, 1, 0) for state in (0, 1) for action in (0, 1)], DISCOUNT)
    cases = []
    for description, episodes in _EPISODES.items():
        options: dict[str, Any] = {"episodes": episodes, "algorithm": "q-learning"}
        mistaken = _under_mistakes(mdp, options, learned) | {("no-learning-rate", 0): learned(mdp, **options, alpha=1)}
        arguments = {"episodes": episodes, "n_states": 3, "n_actions": 2, "alpha": ALPHA, "discount": DISCOUNT}
        cases.append(Case(description, arguments, learned(mdp, **options), mistaken))
    return cases
