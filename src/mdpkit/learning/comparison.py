"""`mk.compare`: algorithms over many seeds, summed up as Agarwal et al. (2021) advise."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mdpkit.display import Displayable
from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.learning.loop import STEPS
from mdpkit.kernels.table import Array
from mdpkit.learning.agent import Agent
from mdpkit.learning.algorithms import ALGORITHMS
from mdpkit.learning.runs import budget
from mdpkit.learning.settings import defaults, find_algorithm
from mdpkit.learning.worlds.opening import open_for_learning
from mdpkit.learning.worlds.tasks import Task
from mdpkit.models.mdp import MDP

if TYPE_CHECKING:
    from concurrent.futures import Executor

MARKS = 100  # points on each learning curve
RESAMPLES = 2000


class Estimate(NamedTuple):
    """The interquartile mean over the seeds, and its 95% bootstrap interval."""

    iqm: Any
    low: Any
    high: Any

    @classmethod
    def of(cls, samples: Array) -> "Estimate":
        """From a number for each seed."""
        picks = np.random.default_rng(0).integers(len(samples), size=(RESAMPLES, len(samples)))
        low, high = np.quantile(interquartile_mean(samples[picks]), [0.025, 0.975]).tolist()
        return cls(float(interquartile_mean(samples)), low, high)


def interquartile_mean(samples: Array) -> Array:
    """The mean along the last axis, without its lowest and highest quarter."""
    count = samples.shape[-1]
    return np.asarray(np.sort(samples)[..., count // 4 : count - count // 4].mean(axis=-1))


@dataclass(frozen=True, eq=False)
class Result:
    """How one algorithm did."""

    scores: Array  # for each seed, the greedy policy's mean return on fresh episodes
    curves: Array  # for each seed, the mean return while learning, at each mark

    @property
    def iqm(self) -> float:
        return float(interquartile_mean(self.scores))

    @property
    def interval(self) -> tuple[float, float]:
        return Estimate.of(self.scores)[1:]

    @property
    def curve(self) -> Estimate:
        """Three arrays, with an item for each mark."""
        return Estimate(*np.transpose([Estimate.of(column) for column in self.curves.T]))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Mapping[str, Result], Displayable):
    """The result of each algorithm, by its name."""

    results: dict[str, Result]
    seeds: list[int]
    marks: Array  # where the curves were taken
    clock: str  # "steps" or "episodes"

    def __getitem__(self, name: str) -> Result:
        return self.results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        width = max(map(len, self))
        lines = [f"Interquartile mean score over {len(self.seeds)} seeds, after {self.marks[-1]:,} {self.clock}:"]
        for name, result in self.items():
            low, high = result.interval
            lines.append(f"{name:<{width}}  {result.iqm:>10.5g}  (95%: {low:.5g} to {high:.5g})")
        return "\n".join(lines)


def compare(
    env: Any,
    algorithms: Iterable[str] | Mapping[str, Mapping[str, Any]] = tuple(ALGORITHMS),
    steps: int | None = None,
    seeds: int | Iterable[int] = 10,
    *,
    episodes: int | None = None,
    score_episodes: int = 100,
    executor: "Executor | None" = None,
    **options: Any,
) -> Comparison:
    """Train each algorithm with each seed, on all cores or on any executor, and score it on fresh episodes.

    `algorithms` holds names, or is {label: options of `mk.learn`}. Other options go to each algorithm that takes them.
    Each run gets a copy of `env` as it is now, or a new one if `env` is a function that makes it. Where it cannot be
    copied, the runs take turns on the object itself.
    """
    task = open_for_learning(env() if callable(env) else env, options.get("compiled", True), options)
    clock, amount = budget(task, steps, episodes)
    unit = "steps" if clock == STEPS else "episodes"
    marks = np.unique([(amount * mark + MARKS - 1) // MARKS for mark in range(1, MARKS + 1)])
    seeds, entries = _seeds(seeds), _entries(task, algorithms, options)
    check_count("score_episodes", score_episodes, least=1)
    trials = _trials(task, env, list(entries.values()), seeds, executor, (unit, marks, score_episodes))
    results = {label: Result(*map(np.array, zip(*islice(trials, len(seeds)), strict=True))) for label in entries}
    return Comparison(results, seeds, marks, unit)


def _seeds(seeds: Any) -> list[int]:
    listed = seeds if isinstance(seeds, Iterable) else range(check_count("seeds", seeds, least=2))
    listed = [check_count("A seed", seed) for seed in listed]
    if len(set(listed)) < max(2, len(listed)):
        raise ModelError("An interval needs two or more seeds, all different.")
    return listed


def _entries(task: Task, algorithms: Any, shared: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The arguments of `Agent` for each label."""
    if not isinstance(algorithms, Mapping):
        algorithms = {name: {} for name in ([algorithms] if isinstance(algorithms, str) else algorithms)}
    if not algorithms or "seed" in shared:
        raise ModelError("Name at least one algorithm, and give `seeds` (a number or a list) in place of `seed`.")
    if not all(isinstance(own, Mapping) for own in algorithms.values()):
        raise ModelError('Give each label its options, as in {"quick": {"algorithm": "sarsa", "alpha": 0.5}}.')
    entries = {str(label): {"algorithm": label, **own} for label, own in algorithms.items()}
    known = {label: defaults(task, find_algorithm(own["algorithm"]), shared | own) for label, own in entries.items()}
    taken = set().union(*known.values())
    return {  # an option that none takes goes to all, which refuse it
        label: {name: value for name, value in shared.items() if name in known[label] or name not in taken} | own
        for label, own in entries.items()
    }


Trial = tuple[float, Array]  # the score, and the learning curve
Length = tuple[str, Array, int]  # "steps" or "episodes", the marks of the curve, and the episodes to score


def _trials(
    task: Task, env: Any, entries: list[dict[str, Any]], seeds: list[int], executor: "Executor | None", length: Length
) -> Iterator[Trial]:
    """A trial for each entry and then each seed."""
    from mdpkit.engine.jobs import run_jobs

    model, other = (env, None) if isinstance(env, MDP) else (None, env)  # a model is immutable, and may be large
    has_functions = any(callable(value) for entry in entries for value in entry.values())
    if model and not has_functions:  # then small jobs need no cloudpickle
        packed = [pickle.dumps((None, entry)) for entry in entries]
    else:
        from mdpkit.learning.worlds.copies import parcel

        try:
            packed = [parcel((other, entry)) for entry in entries]
        except ModelError:
            if executor is not None:
                raise
            return (_trial(env, entry, seed, length) for entry, seed in product(entries, seeds))
    calls = [(model, each, seed, length) for each, seed in product(packed, seeds)]
    in_python = has_functions or not task.compiled
    return (job.result() for job in run_jobs(_trial_on_copy, calls, executor, "Comparing", in_python=in_python))


def _trial_on_copy(model: MDP | None, packed: bytes, seed: int, length: Length) -> Trial:
    env, options = pickle.loads(packed)
    return _trial(model or env, options, seed, length)


def _trial(env: Any, options: dict[str, Any], seed: int, length: Length) -> Trial:
    unit, marks, score_episodes = length
    agent = Agent(env() if callable(env) else env, seed=seed, **options).train(**{unit: int(marks[-1])})
    return agent.score(score_episodes).mean, agent.curve.smoothed(marks, unit)
