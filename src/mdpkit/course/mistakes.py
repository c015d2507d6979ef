"""The mistakes that students usually make. Each is a change under which the real algorithm is run again."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from mdpkit.models.mdp import MDP
from mdpkit.worked.episodes import Replay
from mdpkit.worked.model import Model

Options: TypeAlias = Mapping[str, Any]  # those of a question's topics, with None for any that is not given
Attempt: TypeAlias = tuple[MDP | None, Options]  # a model, and the options that differ


def no_discount(mdp: MDP | None, options: Options) -> Iterator[Attempt]:
    if mdp is None:
        if options.get("episodes") is not None:
            yield None, {"discount": 1}
    elif mdp.discount not in (None, 1):
        yield mdp.with_discount(1), {}


def in_place(mdp: MDP | None, options: Options) -> Iterator[Attempt]:
    if "in_place" in options and not options["in_place"]:
        yield mdp, {"in_place": True}


def synchronous(mdp: MDP | None, options: Options) -> Iterator[Attempt]:
    if options.get("in_place") is True:
        yield mdp, {"in_place": False}


def no_slip(mdp: MDP | None, options: Options) -> Iterator[Attempt]:
    """Every action has the outcome that it aims at or, if the model names none, its likeliest."""
    if mdp is None or "episodes" in options or len(mdp.table.successors) == len(mdp.table.rewards):
        return
    if "success" in mdp.parameters:
        yield mdp.with_parameters(success=1), {}
        return
    rows = []
    for state in mdp.states:
        for action in mdp.actions(state):
            successor, _, reward = max(mdp.outcomes(state, action, exact=True), key=lambda outcome: outcome[1])
            rows.append((state, action, successor, 1, reward))
    yield MDP.from_transitions(rows, mdp.discount, start=mdp.start, minimize=mdp.minimize, states=mdp.states), {}


def reward_timing(mdp: MDP | None, options: Options) -> Iterator[Attempt]:
    """A grid's reward is paid for the wrong cell; or a reward is discounted once too often; or it comes a step late."""
    if isinstance(plans := options.get("plans"), Mapping):
        yield mdp, {"plans": {plan: [0, *rewards] for plan, rewards in plans.items()}}
        return
    if mdp is not None and "reward_on" in mdp.parameters:
        yield mdp.with_parameters(reward_on="entry" if mdp.parameters["reward_on"] != "entry" else "occupancy"), {}
    if "episodes" in options:
        yield mdp, {"episodes": _paid_late(mdp, options)}
    elif mdp is not None and mdp.discount not in (None, 1):
        yield mdp.with_rewards(mdp.sign * mdp.table.rewards * float(mdp.discount or 0)), {}


def _paid_late(mdp: MDP | None, options: Options) -> list[list[tuple[Any, ...]]]:
    """The episodes, with each reward moved to the next transition."""
    replay = Replay(None if mdp is None else Model(mdp), options["episodes"], discount=options.get("discount"))
    return [
        [(*step[:2], episode[time - 1][2] if time else 0, *step[3:]) for time, step in enumerate(episode)]
        for episode in replay.episodes
    ]


def sarsa(mdp: MDP | None, options: Options) -> Iterator[Attempt]:
    if "algorithm" in options and options["algorithm"] in (None, "q-learning"):
        yield mdp, {"algorithm": "sarsa"}


def q_learning(mdp: MDP | None, options: Options) -> Iterator[Attempt]:
    if options.get("algorithm") == "sarsa":
        yield mdp, {"algorithm": "q-learning"}


MISTAKES: dict[str, Callable[[MDP | None, Options], Iterator[Attempt]]] = {
    "no-discount": no_discount,
    "in-place": in_place,
    "synchronous": synchronous,
    "sarsa": sarsa,
    "q-learning": q_learning,
    "no-slip": no_slip,
    "reward-timing": reward_timing,
}
