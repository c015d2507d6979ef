"""How actions are chosen. `fill_chances` gives the chance of each, and `choose` draws one.

`level` is the scheduled amount of exploration: epsilon, the temperature or UCB's constant.
"""

from math import exp, inf, log, sqrt
from typing import NamedTuple

from mdpkit.kernels.learning.values import Values, allows, best, max_value
from mdpkit.kernels.parts import Callback, call
from mdpkit.kernels.sampling import below, draw_between, uniform
from mdpkit.kernels.table import Array, Number


class EpsilonGreedy(NamedTuple):
    """With chance epsilon any allowed action, the best included; otherwise one of the best."""

    def fill_chances(self, q: Values, state: int, level: Number, chances: Array) -> None:
        top, _, ties = best(q, state)
        share = level / _n_allowed(q, state)
        for action in range(q.n_actions(state)):
            greedy = (1 - level) / ties if q.value(state, action) == top else 0
            chances[action] = share + greedy if allows(q, state, action) else 0

    def choose(self, q: Values, state: int, level: float, chances: Array, rng: Array) -> int:
        return random_action(q, state, rng) if uniform(rng) < level else greedy_action(q, state, rng)


class Softmax(NamedTuple):
    """Chances in proportion to exp(Q / temperature)."""

    def fill_chances(self, q: Values, state: int, level: float, chances: Array) -> None:
        top = max_value(q, state)
        for action in range(q.n_actions(state)):
            gap = q.value(state, action) - top
            chances[action] = exp(gap / max(level, 1e-300)) if allows(q, state, action) else 0
        _normalise(chances, q.n_actions(state))

    def choose(self, q: Values, state: int, level: float, chances: Array, rng: Array) -> int:
        return sample_action(self, q, state, level, chances, rng)


class Ucb(NamedTuple):
    """The greatest Q + c sqrt(ln N(s) / N(s, a)); untried actions come first."""

    def fill_chances(self, q: Values, state: int, level: float, chances: Array) -> None:
        total, top = 0, -inf
        for action in range(q.n_actions(state)):
            total += q.visits[q.row(state, action)]
        for action in range(q.n_actions(state)):
            bound = upper_bound(q.value(state, action), q.visits[q.row(state, action)], total, level)
            chances[action] = bound if allows(q, state, action) else -inf
            top = max(top, chances[action])
        for action in range(q.n_actions(state)):
            chances[action] = 1 if chances[action] == top else 0
        _normalise(chances, q.n_actions(state))

    def choose(self, q: Values, state: int, level: float, chances: Array, rng: Array) -> int:
        return sample_action(self, q, state, level, chances, rng)


def upper_bound(value: Number, tries: int, total: int, confidence: Number) -> Number:
    return value + confidence * sqrt(log(total) / tries) if tries else inf


class Greedy(NamedTuple):
    """The first of the best actions, as a trained agent acts."""

    def fill_chances(self, q: Values, state: int, level: float, chances: Array) -> None:
        first = best(q, state)[1]
        for action in range(q.n_actions(state)):
            chances[action] = 1 if action == first else 0

    def choose(self, q: Values, state: int, level: float, chances: Array, rng: Array) -> int:
        return best(q, state)[1]


class CallbackPolicy(NamedTuple):
    """A user's function, asked at every step."""

    ask: Callback  # fills `answer`
    answer: Array

    def fill_chances(self, q: Values, state: int, level: float, chances: Array) -> None:
        call(self.ask, state)
        for action in range(q.n_actions(state)):
            chances[action] = self.answer[action]

    def choose(self, q: Values, state: int, level: float, chances: Array, rng: Array) -> int:
        return sample_action(self, q, state, level, chances, rng)


class CachedPolicy(NamedTuple):
    """A policy that depends on the state alone, and so is asked once for each."""

    policy: CallbackPolicy
    known: Array
    weights: Array  # the chance of each row

    def fill_chances(self, q: Values, state: int, level: float, chances: Array) -> None:
        if not self.known[state]:
            self.policy.fill_chances(q, state, level, chances)
            for action in range(q.n_actions(state)):
                self.weights[q.row(state, action)] = chances[action]
            self.known[state] = True
        for action in range(q.n_actions(state)):
            chances[action] = self.weights[q.row(state, action)]

    def choose(self, q: Values, state: int, level: float, chances: Array, rng: Array) -> int:
        return sample_action(self, q, state, level, chances, rng)


Explorer = EpsilonGreedy | Softmax | Ucb | Greedy | CallbackPolicy | CachedPolicy


def sample_action(explorer: Explorer, q: Values, state: int, level: float, chances: Array, rng: Array) -> int:
    explorer.fill_chances(q, state, level, chances)
    return draw_between(rng, chances, 0, q.n_actions(state))


def greedy_action(q: Values, state: int, rng: Array) -> int:
    """One of the best actions, at random."""
    top, chosen, ties = best(q, state)
    if ties > 1:
        skip = below(rng, ties)
        for action in range(q.n_actions(state)):
            if allows(q, state, action) and q.value(state, action) == top:
                if skip == 0:
                    return action
                skip -= 1
    return chosen


def random_action(q: Values, state: int, rng: Array) -> int:
    """One of the allowed actions, at random."""
    skip, chosen = below(rng, _n_allowed(q, state)), 0
    for action in range(q.n_actions(state)):
        skip -= allows(q, state, action)
        chosen += skip >= 0  # counts instead of branching, which a random choice would mispredict
    return chosen


def _n_allowed(q: Values, state: int) -> int:
    count = 0
    for action in range(q.n_actions(state)):
        count += allows(q, state, action)
    return count


def _normalise(chances: Array, count: int) -> None:
    total = 0.0
    for action in range(count):
        total += chances[action]
    for action in range(count):
        chances[action] /= total
