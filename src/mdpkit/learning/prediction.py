"""`mk.predict`: the values of a given policy, from experience."""

from typing import Any

import numpy as np

from mdpkit.errors import ModelError, check_choice, check_count
from mdpkit.kernels.learning.loop import STEPS
from mdpkit.kernels.learning.rules.monte_carlo import MonteCarlo
from mdpkit.kernels.learning.rules.prediction import StateValues
from mdpkit.kernels.learning.rules.sarsa_lambda import SarsaLambda
from mdpkit.kernels.table import Array
from mdpkit.learning.algorithms import Algorithm
from mdpkit.learning.observations.features import choose_coding
from mdpkit.learning.policies import following
from mdpkit.learning.runs import ENDLESS, Run, budget, choose_seed
from mdpkit.learning.settings import describe, resolve_settings
from mdpkit.learning.worlds.opening import open_for_learning
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP, Discount
from mdpkit.rational import signed

PREDICTORS = {
    "monte-carlo": Algorithm(
        lambda memory: StateValues(MonteCarlo.build(memory)), {"alpha": "1/n", "visits": "first", "credit": "to-go"}
    ),
    "td-lambda": Algorithm(
        lambda memory: StateValues(SarsaLambda.build(memory)), {"alpha": "1/n^0.75", "trace_decay": 0.8}
    ),
}


def predict(
    env: Any,
    policy: Any,
    algorithm: str = "td-lambda",
    steps: int | None = None,
    seed: int | None = None,
    discount: Discount = None,
    *,
    episodes: int | None = None,
    every: int | None = None,
    compiled: bool = True,
    **options: Any,
) -> "Prediction":
    """Estimate the value of each state under a policy, by "monte-carlo" or "td-lambda".

    The policy is any that `mk.rollout` takes, and the other arguments are those of `mk.learn`. With `every`, the
    estimates at the start and after every so many steps or episodes are kept in `history`.
    """
    check_choice("algorithm", algorithm, list(PREDICTORS))
    if "behaviour" in options:
        raise ModelError("behaviour does not apply to prediction, which follows the policy that it values.")
    task, seed = open_for_learning(env, compiled, options), choose_seed(seed)
    settings = resolve_settings(task, PREDICTORS[algorithm], options | {"discount": discount}, algorithm)
    run = Run(choose_coding(task, settings, seed), PREDICTORS[algorithm].build, settings, seed, task.sign).on(task)
    clock, amount = budget(task, steps, episodes)
    pause = ENDLESS if every is None else check_count("every", every, least=1)
    history = {} if every is None else {0: _estimates(run)}
    for _ in run.slices(clock, amount, pause, following(policy)):
        if every is not None:
            history[int(run.history.log.counts[clock])] = _estimates(run)
    return Prediction(algorithm, run, policy, "steps" if clock == STEPS else "episodes", history)


class Prediction:
    """Estimated values. A state that was never visited still has its initial value: see `visits`."""

    def __init__(self, algorithm: str, run: Run, policy: Any, clock: str, history: dict[int, Array]) -> None:
        self.policy, self.clock = policy, clock
        self.history = history  # {steps or episodes so far, as `clock` says: the values then}
        self.algorithm, self.settings, self.seed, self._run = algorithm, run.settings, run.seed, run
        self.steps, self.episodes, self.curve = run.history.steps, run.history.episodes, run.history.curve(run.sign)

    def value(self, observation: Any) -> float:
        values = self._run.coding.look_up(observation, self._run.memory).values
        return float(signed(self._run.sign, values[0])) if len(values) else 0.0

    @property
    def model(self) -> MDP | None:
        """The model at the prediction's discount, where it is known."""
        return self._run.task.model_at(self.settings["discount"])

    @property
    def states(self) -> Labels:
        return self._run.coding.states

    @property
    def values(self) -> Array:
        """In the order of `states`."""
        return _estimates(self._run)

    @property
    def visits(self) -> Array:
        return _for_each_state(self._run, self._run.memory.q.visits)

    def __repr__(self) -> str:
        return f"<Prediction: {self.algorithm}, {self.steps:,} steps, seed {self.seed}; {describe(self.settings)}>"


def _estimates(run: Run) -> Array:
    return _for_each_state(run, signed(run.sign, run.memory.q.weights))


def _for_each_state(run: Run, rows: Array) -> Array:
    offsets = run.coding.offsets(len(run.coding.states))
    return np.where(offsets[1:] > offsets[:-1], rows.take(offsets[:-1], mode="clip"), 0)
