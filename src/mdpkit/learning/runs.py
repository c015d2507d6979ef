"""Drives the loop in short slices, between which it can report, pause or be cancelled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import SystemRandom
from time import perf_counter
from typing import Any, Self

import numpy as np

from mdpkit import engine, progress
from mdpkit.errors import ConvergenceError, ModelError, check_count
from mdpkit.kernels.learning.exploration import EpsilonGreedy, Explorer, Softmax, Ucb
from mdpkit.kernels.learning.features import Coder
from mdpkit.kernels.learning.loop import EPISODES, LARGEST, STEPS, TIME, Plan, interact
from mdpkit.kernels.learning.rules.common import Allocator, Rule
from mdpkit.kernels.learning.values import Tabular
from mdpkit.kernels.sampling import generator
from mdpkit.kernels.table import Array
from mdpkit.learning.history import History
from mdpkit.learning.memory import Memory
from mdpkit.learning.observations.codings import Coding
from mdpkit.learning.schedules import schedule
from mdpkit.learning.settings import LEVELS, Settings
from mdpkit.learning.worlds.tasks import Link, Task
from mdpkit.planning.policies import first_best_rows
from mdpkit.rational import signed

SLICE_SECONDS = 0.1
SHORTEST_SLICE, LONGEST_SLICE, LONGEST_STEPPED_SLICE = 16, 2**20, 2**12
WORK_PER_STEP = 100  # in the engine's units, for each tiling
SCHEDULE_MOVES = 2**14  # at most, in a run
ENDLESS = 2**62

_EXPLORERS: dict[str, Callable[[], Explorer]] = {"epsilon-greedy": EpsilonGreedy, "softmax": Softmax, "ucb": Ucb}

Follow = Callable[["Run", Link], Explorer]  # makes the explorer for a fixed policy


@dataclass
class Run:
    """The state of a learner: its values, settings, random numbers and history."""

    coding: Coding
    build: Callable[[Allocator], Rule]
    settings: Settings
    seed: int
    sign: int = 1
    history: History = field(default_factory=History)
    scoring: bool = False  # whether it only plays a policy
    paused: bool = False  # whether `slices` has stopped before its end
    task: Task = field(init=False)

    def __post_init__(self) -> None:
        initial = self.sign * self.settings.get("initial", 0) / self.coding.tilings
        self.memory, self.rng = Memory(self.settings, initial=initial), generator(self.seed, self.activity)
        self.prepare(coming=0)

    @property
    def activity(self) -> str:
        return "scoring" if self.scoring else "learning"

    def on(self, task: Task) -> Self:
        self.task = task
        if task.masked is not None and len(task.masked) == len(self.memory.q.masked):
            self.memory.q.masked[:] = task.masked
        return self

    def is_paused_in(self, env: Any) -> bool:
        """Whether stepping this object now would disturb the training."""
        return self.paused and not self.task.compiled and self.task.env is env

    def prepare(self, coming: int) -> tuple[Coder, Rule]:
        """The parts of the loop, with room for this many more steps."""
        memory = self.memory
        memory.coming = coming
        memory.longest = min(self.settings["max_steps"], int(self.history.log.counts[TIME]) + coming)
        memory.q = self.coding.values(memory)
        return self.coding.coder(memory), self.build(memory)

    def saved_arrays(self) -> dict[str, Array]:
        """What has been learned, without the unused space at the end of each array."""
        self.prepare(coming=0)
        return {name: array[: self.memory.lengths[name]] for name, array in self.memory.saved.items()}

    def greedy_rows(self) -> tuple[Array, Array]:
        """Whether each state has actions, and for those that do the row of the first best."""
        q, offsets = self.memory.q, self.coding.offsets(len(self.coding.states)).astype(int)
        return np.diff(offsets) > 0, first_best_rows(offsets, np.where(q.masked, -np.inf, q.weights)[: offsets[-1]])

    def slices(self, clock: int, amount: int, every: int = ENDLESS, follow: Follow | None = None) -> Iterator[None]:
        """Go on for an amount of STEPS or EPISODES, from a new episode. Pauses after `every` of them, and at the end.

        Schedules span all that was done before and this amount together. `follow` takes the place of exploration.
        """
        counts = self.history.log.counts
        counts[TIME] = 0
        self.memory.scratch.clear()
        link = self.task.link(self.coding, self.seed + self.history.steps, self.settings.get("exploring_starts", False))
        explorer = follow(self, link) if follow else _EXPLORERS[self.settings["exploration"]]()
        plan = self._plan(clock, int(counts[clock]) + amount)
        size, work = SHORTEST_SLICE, WORK_PER_STEP * self.coding.tilings
        announced = work * amount  # the whole run, so that the engine compiles at the start or not at all
        while counts[clock] < plan.end:
            until = [ENDLESS, ENDLESS]
            until[clock] = min(plan.end, int(counts[clock]) + every)
            while counts[clock] < until[clock]:
                began, steps = perf_counter(), min(size, until[STEPS] - self.history.steps)
                self._advance(link, explorer, plan, steps, until[EPISODES], announced)
                size, announced = self._next_size(size, perf_counter() - began), 0 if clock == STEPS else work * size
                progress.report(self._status(plan))
            if (
                counts[clock] == plan.end and not self.scoring
            ):  # only at the end, since values may recover as alpha falls
                self._check_values()
            self.paused = bool(counts[clock] < plan.end)
            try:
                yield
            finally:
                self.paused = False

    def _advance(self, link: Link, explorer: Explorer, plan: Plan, steps: int, until_episode: int, work: int) -> None:
        coder, rule = self.prepare(steps)
        until = self.history.steps + steps, min(until_episode, self.history.make_room())
        parts = link.world, coder, self._specialised(self.memory.q), explorer, rule, plan, self.history.log
        engine.run(interact, *parts, np.zeros(len(self.task.actions)), self.rng, *until, work=work)

    def _check_values(self) -> None:
        """Refuse values far beyond any that the rewards seen could add up to."""
        settings, weights = self.settings, self.memory.q.weights
        backups = (self.history.steps + 1) * (settings.get("planning", 0) + 1)
        horizon = 1 / max(1 - settings["discount"], 1 / backups)
        possible = abs(settings["initial"]) + horizon * float(self.history.log.score[LARGEST])
        if not max(weights.max(initial=0), -weights.min(initial=0)) <= 100 * possible:
            raise ConvergenceError("The values diverged. Use a smaller alpha, or shorter traces.")

    def _status(self, plan: Plan) -> str:
        unit, recent = "steps" if plan.clock == STEPS else "episodes", self.history.recent_return()
        status = f"{self.activity.capitalize()}: {self.history.log.counts[plan.clock]:,} of {plan.end:,} {unit}"
        return status if recent is None else f"{status}; recent episodes scored {signed(self.sign, recent):.4g}"

    def _specialised(self, q: Any) -> Any:
        """The same values, with what is fixed about the task made known to the compiler."""
        if not self.task.compiled:
            return q
        if isinstance(q, Tabular) and not self.task.mdp:
            q = q._replace(shared=tuple(range(len(self.task.actions))))
        return q._replace(masked=None) if self.task.masked is None else q

    def _next_size(self, size: int, seconds: float) -> int:
        longest = LONGEST_SLICE if self.task.compiled else LONGEST_STEPPED_SLICE
        return max(SHORTEST_SLICE, min(longest, 8 * size, int(size * SLICE_SECONDS / max(seconds, 1e-6))))

    def _plan(self, clock: int, end: int) -> Plan:
        settings = self.settings
        alphas, power = schedule("alpha", settings.get("alpha", 1))
        levels = schedule("level", settings[LEVELS[settings["exploration"]]] if "exploration" in settings else 1).points
        discount, starts = settings["discount"], settings.get("exploring_starts", False)
        scoring = discount if self.task.mdp or self.scoring else 1.0
        max_steps = min(settings["max_steps"], self.task.time_limit or ENDLESS)
        period_bits = (end // SCHEDULE_MOVES).bit_length()
        return Plan(clock, end, period_bits, max_steps, discount, scoring, alphas, power, levels, starts)


def budget(task: Task, steps: Any, episodes: Any) -> tuple[int, int]:
    """The clock of a run, and the amount on it."""
    if (steps is None) == (episodes is None):
        raise ModelError("Say how long to learn: give either steps or episodes, such as steps=100_000.")
    if task.mdp and task.mdp.terminal[task.mdp.start_weights() > 0].all():
        raise ModelError("Every episode starts in a terminal state, so there is nothing to learn.")
    name, amount = ("steps", steps) if episodes is None else ("episodes", episodes)
    if isinstance(amount, float) and amount.is_integer():  # such as 1e6
        amount = int(amount)
    return STEPS if episodes is None else EPISODES, check_count(name, amount, most=10**15)


def choose_seed(seed: Any) -> int:
    """The user's seed, or a fresh one."""
    return SystemRandom().randrange(2**31) if seed is None else check_count("seed", seed)
