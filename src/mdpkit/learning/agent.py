"""The agent, and `learn`."""

from collections.abc import Callable, Iterator
from itertools import compress, pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mdpkit.display import Displayable
from mdpkit.errors import ModelError, check_count
from mdpkit.formats.files import FilePath
from mdpkit.kernels.table import Array
from mdpkit.learning.assessment import Assessment, assess
from mdpkit.learning.history import Curve
from mdpkit.learning.observations.codings import Entry
from mdpkit.learning.observations.features import choose_coding
from mdpkit.learning.runs import ENDLESS, Run, budget, settle_seed
from mdpkit.learning.settings import Settings, describe, find_algorithm, settle
from mdpkit.learning.worlds.masks import allowed_actions
from mdpkit.learning.worlds.tasks import Task, open_task
from mdpkit.models.labels import Label, Labels
from mdpkit.models.mdp import MDP, Discount

if TYPE_CHECKING:
    from mdpkit.planning.results.simulation import Episodes


def learn(
    env: Any,
    algorithm: str = "q-learning",
    steps: int | None = None,
    seed: int | None = None,
    discount: Discount = None,
    *,
    episodes: int | None = None,
    **options: Any,
) -> "Agent":
    """Train an agent on an MDP, a Gymnasium environment or its id, for a number of steps or of episodes.

    The options are `alpha`; `exploration`, with `epsilon`, `temperature` or `confidence`, or else a fixed `behaviour`;
    `initial`, `max_steps` and `exploring_starts`; `features`, with `bins`, `low`, `high`, `tilings` and `tile_axes`;
    and each algorithm's own: `visits`, `credit`, `off_policy`, `n`, `trace_decay` and `planning`.
    """
    return Agent(env, algorithm, seed=seed, discount=discount, **options).train(steps, episodes=episodes)


class Agent(Displayable):
    """A learner and what it has learned. It takes the arguments of `mk.learn`, and starts untrained."""

    def __init__(
        self, env: Any, algorithm: str = "q-learning", *, seed: int | None = None, compiled: bool = True, **options: Any
    ) -> None:
        rule, seed = find_algorithm(algorithm), settle_seed(seed)
        task = open_task(env, compiled and not callable(options.get("features")))
        settings = settle(task, rule, options, algorithm)
        self.algorithm, self.name = algorithm, task.name
        self.preset = task.preset if settings.get("features") in ("bins", "tiles") else None
        self.run = Run(choose_coding(task, settings, seed), rule.build, settings, seed, task.sign).on(task)
        self.recipe = task.recipe

    def train(self, steps: int | None = None, *, episodes: int | None = None) -> Self:
        """Learn some more, from a new episode. If this is interrupted, the agent keeps what it has learned.

        Schedules stretch over all the training so far and this together, so a little more refines and does not undo.
        """
        for _ in self.training(steps, episodes=episodes):
            pass
        return self

    def training(
        self, steps: int | None = None, *, episodes: int | None = None, every: int = ENDLESS
    ) -> Iterator[Self]:
        """The same as `train`, with a pause after `every` steps or episodes. Pauses do not change the result."""
        clock, amount = budget(self._task, steps, episodes)
        return (self for _ in self.run.slices(clock, amount, check_count("every", every, least=1)))

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The first of the best actions that the mask allows, or else the mask last seen there; `None` if terminal."""
        entry = self._look_up(observation)
        if not entry.actions:
            return None
        allowed = np.flatnonzero(self._allowed(entry) if mask is None else self._given_mask(entry, mask))
        if not allowed.size:
            raise ModelError(f"The mask allows no action at {observation!r}.")
        return entry.actions[int(allowed[entry.values[allowed].argmax()])]

    def q(self, observation: Any) -> dict[Label, float]:
        """The value of each action that is not masked. Costs are given as costs."""
        entry = self._look_up(observation)
        return self._by_action(entry, 0 + self.run.sign * entry.values)

    def value(self, observation: Any) -> float:
        """The learned value of the best action; 0 if the state is terminal."""
        return (min if self.run.sign < 0 else max)(self.q(observation).values(), default=0.0)

    @property
    def states(self) -> Labels:
        """The labels of the table's states."""
        return self.run.coding.states

    @property
    def q_table(self) -> dict[Label, dict[Label, float]]:
        """{state: {action: value}}, without terminal states and masked actions."""
        return self._table(self.q_values)

    @property
    def visits(self) -> dict[Label, dict[Label, int]]:
        """How often each action was taken in each state, laid out as `q_table` is."""
        return self._table(self.run.memory.q.visits)

    @property
    def policy(self) -> dict[Label, Label]:
        """{state: greedy action}, as `mk.evaluate` takes it."""
        coding, (acting, rows) = self.run.coding, self.run.greedy_rows()
        actions = coding.actions.array()[coding.action_codes(rows)]
        return dict(zip(compress(self.states, acting), actions.tolist(), strict=True))

    @property
    def values(self) -> Array:
        """The `value` of each state, in the order of `states`."""
        values, (acting, rows) = np.zeros(len(self.states)), self.run.greedy_rows()
        values[acting] = self.q_values[rows]
        return values

    @property
    def q_values(self) -> Array:
        """A copy of the table as one array: a value for each row of a model, or for each state and then action."""
        n_rows = self.run.coding.offsets(len(self.states))[-1]
        return np.asarray(0 + self.run.sign * self.run.memory.q.weights[:n_rows])

    @property
    def curve(self) -> Curve:
        """The returns while it explored: discounted on a model, and plain sums on an environment."""
        return self.run.history.curve(self.run.sign)

    @property
    def steps(self) -> int:
        return self.run.history.steps

    @property
    def episodes(self) -> int:
        return self.run.history.episodes

    @property
    def seed(self) -> int:
        return self.run.seed

    @property
    def discount(self) -> float:
        return float(self.run.settings["discount"])

    @property
    def settings(self) -> Settings:
        """Every setting in use, whether given or by default."""
        return dict(self.run.settings)

    @property
    def compiled(self) -> bool:
        """Whether the environment runs inside the compiled loop, and is not stepped in Python."""
        return self._task.compiled

    @property
    def model(self) -> MDP | None:
        """The model at the agent's discount, where it is known."""
        mdp = self._task.model() if self.recipe or hasattr(self.run, "task") else None
        return mdp and mdp.with_discount(self.discount)

    def score(self, episodes: int = 100, seed: int | None = None) -> "Episodes":
        """Play the greedy policy on fresh episodes of its own task, as `mk.rollout` does."""
        from mdpkit.learning.scoring import rollout

        task, seed = self._task, self.seed + self.steps + 1 if seed is None else seed  # not a seed that it trained on
        discount = self.discount if task.mdp else None
        return rollout(task.env, self, episodes, seed, discount=discount, compiled=task.compiled)

    def assess(self) -> Assessment | None:
        """The exact value of the greedy policy beside the certified optimum, where the model is known."""
        mdp = self.model
        return assess(mdp, self) if mdp else None

    def save(self, path: FilePath) -> None:
        """Write the agent to a file, from which it can act and go on learning."""
        from mdpkit.learning.agent_file import write_agent

        write_agent(self, path)

    @classmethod
    def load(
        cls,
        path: FilePath,
        env: Any = None,
        *,
        features: Callable[[Any], Any] | None = None,
        behaviour: Callable[[Any], Any] | None = None,
    ) -> "Agent":
        """Read a saved agent. A file holds no code, so give again any function that it was trained with.

        To train further it needs `env`, unless that was an id or one of Gymnasium's own, unmodified.
        """
        from mdpkit.learning.agent_file import read_agent

        return read_agent(path, env, features, behaviour)

    def __repr__(self) -> str:
        preset = f"{self.preset} preset; " if self.preset else ""
        done = f"{self.steps:,} steps, {self.episodes:,} episodes, seed {self.seed}"
        return f"<Agent: {self.algorithm} on {self.name}, {done}; {preset}{describe(self.run.settings)}>"

    @property
    def _task(self) -> Task:
        if not hasattr(self.run, "task"):
            if not self.recipe:
                raise ModelError("This agent was loaded without its environment. Give it: mk.Agent.load(path, env).")
            from mdpkit.learning.agent_file import attach
            from mdpkit.learning.worlds.environments import remake

            attach(self, open_task(remake(self.recipe), not callable(self.run.settings.get("features"))))
        return self.run.task

    def _look_up(self, observation: Any) -> Entry:
        return self.run.coding.look_up(observation, self.run.memory)

    def _allowed(self, entry: Entry) -> Array:
        return np.ones(len(entry.actions), bool) if entry.rows is None else ~self.run.memory.q.masked[entry.rows]

    def _given_mask(self, entry: Entry, mask: Any) -> Array:
        coding = self.run.coding
        allowed = allowed_actions(mask, coding.choices)
        return allowed[coding.action_codes(np.r_[entry.rows])] if coding.of_model else allowed

    def _by_action(self, entry: Entry, numbers: Array) -> dict[Label, Any]:
        pairs = zip(entry.actions, numbers.tolist(), self._allowed(entry).tolist(), strict=True)
        return {action: number for action, number, allowed in pairs if allowed}

    def _table(self, numbers: Array) -> dict[Label, dict[Label, Any]]:
        coding, states = self.run.coding, self.states
        spans = (slice(*span) for span in pairwise(coding.offsets(len(states)).tolist()))
        return {
            states[state]: self._by_action(Entry(coding.actions_of(state), numbers, rows), numbers[rows])
            for state, rows in enumerate(spans)
            if rows.stop > rows.start
        }
