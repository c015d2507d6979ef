"""`mk.rollout`."""

from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.learning.exploration import Greedy
from mdpkit.kernels.learning.loop import EPISODES
from mdpkit.kernels.learning.rules.prediction import NoLearning
from mdpkit.learning.greedy import GreedyPolicy
from mdpkit.learning.history import History
from mdpkit.learning.observations.boxes import BoxCoding
from mdpkit.learning.observations.codings import Coding
from mdpkit.learning.observations.features import choose_coding
from mdpkit.learning.policies import following
from mdpkit.learning.runs import ENDLESS, Run, choose_seed
from mdpkit.learning.settings import checked
from mdpkit.learning.worlds.opening import open_task
from mdpkit.learning.worlds.tasks import Task
from mdpkit.models.mdp import Discount

if TYPE_CHECKING:
    from mdpkit.planning.results.simulation import Episodes


def rollout(
    env: Any,
    policy: Any,
    episodes: int = 100,
    seed: int | None = None,
    *,
    max_steps: int | None = None,
    discount: Discount = None,
    render: bool = False,
    compiled: bool = True,
    reset_options: Mapping[str, Any] | None = None,
) -> "Episodes":
    """Play a policy on an MDP, a Gymnasium environment or its id, and give the returns, their mean and its interval.

    The policy is a solution, an agent, {state: action}, "uniform", or a function from an observation to an action or to
    {action: probability}. Returns are discounted on a model and plain sums on an environment, unless `discount` is
    given. Episodes are cut at the environment's time limit, or else after 10,000 steps. `compiled=False` steps
    Gymnasium's own object even where a simulator could replace it. `reset_options` go to each `env.reset`.
    """
    from mdpkit.planning.results.solution import MAX_STEPS, Solution

    episodes, seed = check_count("episodes", episodes, least=1), choose_seed(seed)
    task = open_task(env, compiled, reset_options)
    if isinstance(policy, GreedyPolicy) and policy.run.is_paused_in(env):  # its episode must go on from where it stands
        from mdpkit.learning.worlds.copies import copied

        task = open_task(copied(env), compiled, reset_options)
    if max_steps is None:
        max_steps = task.time_limit or max(MAX_STEPS, task.max_steps)
    if isinstance(policy, Solution) and policy.mdp is env and discount is None and not render:
        return policy.simulate(episodes, seed, max_steps)  # which knows the solution's criterion
    if task.mdp and task.mdp.clock and discount is not None and discount != float(task.mdp.discount or 1):
        raise ModelError("A model of rates has an interest, not a discount. Use interest= or --set interest=.")
    if discount is None and task.mdp:
        discount = task.mdp.discount
        if discount is None and isinstance(policy, GreedyPolicy):
            discount = policy.discount
    settings = checked({"discount": 1 if discount is None else discount, "max_steps": max_steps})
    if isinstance(policy, Solution) and policy.horizon is not None:
        settings["max_steps"] = min(settings["max_steps"], check_count("The horizon", policy.horizon, least=1))
    if render:
        from mdpkit.learning.worlds.showing import showing

        task = showing(task)
    with closing(task):
        return _play(task, policy, episodes, seed, settings)


def _play(task: Task, policy: Any, episodes: int, seed: int, settings: dict[str, Any]) -> "Episodes":
    from mdpkit.planning.results.simulation import Episodes

    coding = choose_coding(task, settings) if task.has_table else Coding(task.actions)
    if isinstance(policy, GreedyPolicy):
        if not _suits(policy.run.coding, task):
            raise ModelError(
                f"The agent learned on {policy.origin.name}, whose observations or actions {task.name} lacks."
            )
        coding = policy.run.coding if isinstance(policy.run.coding, BoxCoding) else coding
    run = Run(coding, NoLearning.build, settings, seed, task.sign, History(ENDLESS), scoring=True).on(task)
    if isinstance(coding, BoxCoding):  # then the agent acts inside the loop
        run.memory.saved["q"], policy = policy.run.memory.q.weights, Greedy()
    for _ in run.slices(EPISODES, episodes, follow=following(policy)):
        pass
    curve = run.history.curve(task.sign)
    return Episodes(curve.returns, curve.lengths, run.history.cut_short)


def _suits(coding: Coding, task: Task) -> bool:
    """A model's labels are checked as they are met. An environment's are only numbers, which could match by chance."""
    if isinstance(coding, BoxCoding) and not coding.fits(task.space):
        return False
    return coding.of_model or task.mdp is not None or coding.actions == task.actions
