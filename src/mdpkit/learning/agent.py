"""The agent, and `learn`."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from mdpkit.display import Displayable
from mdpkit.errors import ModelError, check_count
from mdpkit.formats.files import FilePath, naming
from mdpkit.learning.agent_file import Origin, attach, read_agent, write_agent
from mdpkit.learning.assessment import Assessment, assess
from mdpkit.learning.greedy import GreedyPolicy
from mdpkit.learning.history import Curve
from mdpkit.learning.observations.features import choose_coding
from mdpkit.learning.policies import following
from mdpkit.learning.runs import ENDLESS, Run, budget, choose_seed
from mdpkit.learning.scoring import rollout
from mdpkit.learning.settings import Settings, describe, find_algorithm, resolve_settings
from mdpkit.learning.worlds.opening import open_for_learning
from mdpkit.learning.worlds.tasks import Task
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
    `initial`, `max_steps`, `exploring_starts` and `reset_options`; `features`, with `bins`, `low`, `high`, `tilings`
    and `tile_axes`; and each algorithm's own: `visits`, `credit`, `off_policy`, `n`, `trace_decay` and `planning`.
    """
    return Agent(env, algorithm, seed=seed, discount=discount, **options).train(steps, episodes=episodes)


class Agent(GreedyPolicy, Displayable):
    """A learner and what it has learned. It takes the arguments of `mk.learn`, and starts untrained."""

    def __init__(
        self, env: Any, algorithm: str = "q-learning", *, seed: int | None = None, compiled: bool = True, **options: Any
    ) -> None:
        rule, seed = find_algorithm(algorithm), choose_seed(seed)
        task = open_for_learning(env, compiled, options)
        settings = resolve_settings(task, rule, options, algorithm)
        preset = task.preset if settings.get("features") in ("bins", "tiles") else None
        self.run = Run(choose_coding(task, settings, seed), rule.build, settings, seed, task.sign).on(task)
        self.origin = Origin(algorithm, task.name, preset, task.recipe)

    def train(self, steps: int | None = None, *, episodes: int | None = None) -> Self:
        """Learn some more, from a new episode. If this is interrupted, the agent keeps what it has learned.

        Schedules stretch over all the training so far and this together, so the step size does not start high again.
        """
        for _ in self.training(steps, episodes=episodes):
            pass
        return self

    def training(
        self, steps: int | None = None, *, episodes: int | None = None, every: int = ENDLESS
    ) -> Iterator[Self]:
        """The same as `train`, with a pause after `every` steps or episodes. Pauses do not change the result."""
        clock, amount = budget(self._task, steps, episodes)
        behaviour, every = self.run.settings.get("behaviour"), check_count("every", every, least=1)
        return (self for _ in self.run.slices(clock, amount, every, following(behaviour) if behaviour else None))

    @property
    def algorithm(self) -> str:
        return self.origin.algorithm

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def preset(self) -> str | None:
        return self.origin.preset

    @property
    def recipe(self) -> dict[str, Any] | None:
        """The id and options that make its Gymnasium environment again, where they are known."""
        return self.origin.recipe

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
        return self._task.model_at(self.discount) if self.recipe or hasattr(self.run, "task") else None

    def score(self, episodes: int = 100, seed: int | None = None) -> "Episodes":
        """Play the greedy policy on fresh episodes of its own task, as `mk.rollout` does."""
        task, seed = self._task, self.seed + self.steps + 1 if seed is None else seed  # not a seed that it trained on
        discount = self.discount if task.mdp else None
        return rollout(
            task.env, self, episodes, seed, discount=discount, compiled=task.compiled, reset_options=task.reset_options
        )

    def assess(self) -> Assessment | None:
        """The exact value of the greedy policy beside the certified optimum, where the model is known."""
        mdp = self.model
        return assess(mdp, self) if mdp else None

    def save(self, path: FilePath) -> None:
        """Write the agent to a file, from which it can act and go on learning."""
        write_agent(path, self.run, self.origin)

    @classmethod
    def load(
        cls,
        path: FilePath,
        env: Any = None,
        *,
        features: Callable[[Any], Any] | None = None,
        behaviour: Callable[[Any], Any] | None = None,
        reset_options: Mapping[str, Any] | None = None,
    ) -> "Agent":
        """Read a saved agent. A file holds no code, so give again any function that it was trained with.

        To train further it needs `env`, unless that was an id or one of Gymnasium's own, unmodified.
        """
        agent = cls.__new__(cls)
        given = {"features": features, "behaviour": behaviour, "reset_options": reset_options}
        with naming(path):
            agent.run, agent.origin = read_agent(path, env, given)
        return agent

    def __repr__(self) -> str:
        preset = f"{self.preset} preset; " if self.preset else ""
        done = f"{self.steps:,} steps, {self.episodes:,} episodes, seed {self.seed}"
        return f"<Agent: {self.algorithm} on {self.name}, {done}; {preset}{describe(self.run.settings)}>"

    @property
    def _task(self) -> Task:
        if not hasattr(self.run, "task"):
            if not self.recipe:
                raise ModelError("This agent was loaded without its environment. Give it: mk.Agent.load(path, env).")
            from mdpkit.learning.worlds.environments import remake

            attach(self.run, self.algorithm, remake(self.recipe))
        return self.run.task
