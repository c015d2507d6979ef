"""Policies that a user gives, as explorers for the loop."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpkit.errors import ModelError, check_choice
from mdpkit.kernels.learning.exploration import CachedPolicy, CallbackPolicy, EpsilonGreedy, Explorer, Greedy
from mdpkit.kernels.learning.loop import TIME
from mdpkit.kernels.parts import Callback
from mdpkit.learning.greedy import GreedyPolicy
from mdpkit.learning.observations.codings import plain
from mdpkit.learning.runs import Follow, Run
from mdpkit.learning.worlds.conventions import ACTION_NAMES, AUTOMATIC_ACTIONS, family
from mdpkit.learning.worlds.tasks import Link
from mdpkit.models.labels import Label, Labels
from mdpkit.models.mdp import MDP

if TYPE_CHECKING:
    from mdpkit.planning.results.solution import Solution


def following(policy: Any) -> Follow:
    """Lets a run follow "uniform", a function, an agent, a solution, a mapping or a sequence of actions."""
    return partial(_explorer, policy)


def _explorer(policy: Any, run: Run, link: Link) -> Explorer:
    from mdpkit.planning.evaluate import policy_weights
    from mdpkit.planning.results.solution import Solution

    if isinstance(policy, Greedy):
        return policy
    if isinstance(policy, str):
        check_choice("policy", policy, ["uniform"])
        return EpsilonGreedy()  # at level 1
    if callable(policy):
        return _callback_policy(policy, run, link)
    if isinstance(policy, GreedyPolicy):
        explorer = _callback_policy(_acting(policy, run, link), run, link)
    elif isinstance(policy, Solution):
        explorer = _callback_policy(_translated(_solved(policy, run), run, policy.mdp.states), run, link)
        if policy.horizon is not None:
            return explorer
    elif isinstance(policy, Mapping | Sequence | np.ndarray):
        explorer = _callback_policy(_by_name(lambda seen: _entry(policy, plain(seen)), run, policy), run, link)
    else:
        raise ModelError(f'A policy is a solution, an agent, a function, a mapping or "uniform", not {policy!r}.')
    if not run.task.has_table:
        return explorer
    n_states = len(run.coding.states)
    if run.task.mdp and not isinstance(policy, GreedyPolicy):
        weights = np.array(policy_weights(run.task.mdp, policy, False), float)
        return CachedPolicy(explorer, np.ones(n_states, bool), weights)
    return CachedPolicy(explorer, np.zeros(n_states, bool), np.zeros(run.coding.offsets(n_states)[-1]))


def _acting(agent: GreedyPolicy, run: Run, link: Link) -> Callable[[Any], Any]:
    def act(seen: Any) -> Any:
        return agent.act(seen, link.mask())

    return _translated(act, run, agent.states) if agent.run.coding.of_model else act


def _solved(solution: "Solution", run: Run) -> Callable[[Any], Any]:
    stage = cache(solution.at)

    def chances(seen: Any) -> Any:
        if solution.horizon is None:
            return solution.action_probabilities(plain(seen))
        return stage(solution.horizon - int(run.history.log.counts[TIME])).action_probabilities(plain(seen))

    return chances


def _translated(policy: Callable[[Any], Any], run: Run, states: Labels) -> Callable[[Any], Any]:
    """A policy over a model's labels, made to suit an environment."""
    mdp = getattr(getattr(run.task.env, "unwrapped", None), "mdp", None)
    return _by_position(policy, mdp) if isinstance(mdp, MDP) else _by_name(policy, run, states)


def _by_name(policy: Callable[[Any], Any], run: Run, states: Any) -> Callable[[Any], Any]:
    """For Gymnasium's own environments, which number the actions that the policy may name."""
    numbers = {name: number for number, name in enumerate(ACTION_NAMES.get(family(run.task.name), ()))}
    automatic = AUTOMATIC_ACTIONS.get(family(run.task.name), lambda seen: None)

    def numbered(seen: Any) -> Any:
        if automatic(seen) is not None and isinstance(states, Mapping | Labels) and plain(seen) not in states:
            return automatic(seen)
        reply = policy(seen)
        if isinstance(reply, Mapping):
            return {numbers.get(action, action): chance for action, chance in reply.items()}
        return numbers.get(reply, reply) if isinstance(reply, str) else reply

    return numbered if numbers else policy


def _by_position(policy: Callable[[Any], Any], mdp: MDP) -> Callable[[Any], Any]:
    """For `mk.to_gymnasium`, which numbers the model's states and actions."""

    def numbered(position: int) -> Any:
        reply = policy(mdp.states[int(position)]) if mdp.rows(mdp.states[int(position)]) else {mdp.action_labels[0]: 1}
        chances = reply if isinstance(reply, Mapping) else {reply: 1}
        return {mdp.action_labels.index(action): chance for action, chance in chances.items()}

    return numbered


def _entry(policy: Any, state: Label) -> Any:
    try:
        return policy[state]
    except (LookupError, TypeError):
        raise ModelError(f"The policy has no action for the state {state!r}.") from None


def _callback_policy(function: Callable[[Any], Any], run: Run, link: Link) -> CallbackPolicy:
    answer, needs_chances = np.zeros(len(run.task.actions)), run.settings.get("off_policy")
    own_actions = run.task.mdp is not None

    @cache
    def positions(state: int) -> dict[Label, int]:
        return {action: position for position, action in enumerate(run.coding.actions_of(state))}

    def ask(state: int) -> None:
        seen, known = link.observe(), positions(state if own_actions else 0)
        reply = function(seen)
        answer.fill(0)
        if (position := _position(reply, known)) is None:
            answer[: len(known)] = _chances(reply, known, seen)
        elif needs_chances:
            raise ModelError("Off-policy Monte Carlo needs a behaviour that returns {action: probability}.")
        else:
            answer[position] = 1

    return CallbackPolicy(Callback(ask), answer)


def _position(reply: Any, known: dict[Label, int]) -> int | None:
    try:
        return known.get(reply)
    except TypeError:
        whole = isinstance(reply, np.ndarray | list) and np.asarray(reply).dtype.kind in "biu"
        return known.get(plain(reply)) if whole else None


def _chances(reply: Any, known: dict[Label, int], seen: Any) -> list[float]:
    if isinstance(reply, Mapping) and reply.keys() <= known.keys():
        reply = [reply.get(action, 0) for action in known]
    elif not isinstance(reply, list | tuple | np.ndarray) or np.shape(reply) != (len(known),):
        actions = Labels(list(known)).listing(range(len(known)))
        raise ModelError(f"At {seen!r} the policy gave {reply!r}, but the actions there are {actions}.")
    with suppress(TypeError, ValueError):
        chances = [float(chance) for chance in reply]
        if min(chances) >= 0 and abs(sum(chances) - 1) <= 1e-6:
            return chances
    raise ModelError(f"At {seen!r} the policy gave the probabilities {plain(reply)}, which are not a distribution.")
