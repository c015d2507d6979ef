"""Examples whose rewards are noisy: a bandit, and maximisation bias."""

from collections.abc import Iterator
from math import comb
from random import Random
from typing import Any

from mdpkit.errors import check_count
from mdpkit.kernels.table import Number
from mdpkit.models.builders.packing import check_number
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP

MOST_ARMS = 10_000

# {amount: probability}. A finite model cannot hold a normal distribution, so this is a binomial one with the same
# mean, 0, and the same variance, 1.
NOISE = {(heads - 8) / 2: comb(16, heads) / 2**16 for heads in range(17)}


def bandit(arms: int = 10, seed: int = 0) -> MDP:
    """One pull of a bandit whose mean rewards are drawn from the seed (Sutton and Barto, section 2.3)."""
    random = Random(check_count("seed", seed))
    means = [round(random.normalvariate(0, 1), 3) for _ in range(check_count("arms", arms, 1, MOST_ARMS))]
    rows = [row for arm, mean in enumerate(means) for row in _noisy("pull", arm, mean)]
    return MDP.from_transitions(rows, 1, start="pull")


def maximisation_bias(actions: int = 10, mean: Number = -0.1) -> MDP:
    """Noisy rewards make a losing move look good to Q-learning (Sutton and Barto, example 6.7)."""
    mean = float(check_number("mean", mean))
    rows: list[tuple[Any, ...]] = [("A", "left", "B", 1, 0), ("A", "right", "end", 1, 0)]
    for action in range(check_count("actions", actions, 1, MOST_ARMS)):
        rows += _noisy("B", f"b{action + 1}", mean)
    return MDP.from_transitions(rows, 1, start="A")


def _noisy(state: Label, action: Label, mean: float) -> Iterator[tuple[Any, ...]]:
    """The transitions of an action that pays its mean plus noise, and ends the episode."""
    for noise, probability in NOISE.items():
        yield state, action, "end", probability, round(mean + noise, 12)  # so that -0.1 + 0.5 prints as 0.4
