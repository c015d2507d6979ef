"""Applies a learning rule to given episodes, in fractions, and tells each update."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError, check_choice
from mdpkit.kernels.learning.exploration import EpsilonGreedy
from mdpkit.kernels.learning.rules.common import Learner, Step
from mdpkit.kernels.learning.values import Tabular, max_value
from mdpkit.kernels.table import Array, Number
from mdpkit.learning.algorithms import ALGORITHMS
from mdpkit.learning.memory import Memory
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.rational import fraction

REPLAYED = ["q-learning", "sarsa", "monte-carlo"]


class Update(NamedTuple):
    """One change to one entry of Q. Costs are given as costs."""

    episode: int  # from 0
    time: int  # from 0, in the episode
    state: Label
    action: Label
    reward: Fraction
    next_state: Label
    next_action: Label  # None at the end of an episode
    ahead: Fraction | None  # the best Q(s', .) for Q-learning, Q(s', a') for SARSA, None for Monte Carlo
    target: Fraction
    rate: Fraction
    before: Fraction
    after: Fraction
    q: Array  # the whole table afterwards, one value for each row of the model


class _Watched(Tabular):
    """A table that notes each move."""

    moves: list[tuple[int, Number, Array]]

    def add(self, state: int, action: int, change: Number) -> None:
        before = self.value(state, action)
        super().add(state, action, change)
        self.moves.append((self.row(state, action), before, self.weights.copy()))


def replay(
    mdp: MDP,
    episodes: Iterable[Sequence[Sequence[Any]]],
    algorithm: str = "q-learning",
    *,
    alpha: Number = None,
    initial: Number | Mapping[tuple[Label, Label], Number] = 0,
    visits: str = "first",
    credit: str = "to-go",
) -> Iterator[Update]:
    """Each update that a rule makes on episodes of (state, action, reward, next_state).

    The model gives the actions, the terminal states and the discount. `alpha=None` is 1/n, which averages the targets.
    An episode that stops short of a terminal state is bootstrapped; SARSA and Monte Carlo then need the next action,
    as a fifth item of its last transition.
    """
    check_choice("algorithm to replay", algorithm, REPLAYED)
    check_choice("visits", visits, ["first", "every"])
    check_choice("credit", credit, ["to-go", "episode"])
    if mdp.discount is None:
        raise ModelError("Replaying episodes needs a discount.")
    if alpha is not None and not 0 < alpha <= 1:
        raise ModelError(f"alpha must be above 0 and at most 1, not {alpha}.")
    q = _initial_table(mdp, initial)
    unused = np.zeros(0)
    learner = Learner(q, unused, unused, fraction(mdp.discount), fraction(alpha or 1), power=int(alpha is None))
    memory = Memory({"visits": visits, "credit": credit}, object, n_rows=len(q.weights))
    updates: Counter[int] = Counter()
    for number, episode in enumerate(episodes):
        memory.longest = len(episode)
        rule = ALGORITHMS[algorithm].build(memory)
        steps = [_step(mdp, episode, number, time, rule.needs_next_action()) for time in range(len(episode))]
        waiting: list[Step] = []
        for step in steps:
            waiting.append(step)
            ahead = 0
            if not step.terminated:
                greedy = algorithm == "q-learning"
                ahead = max_value(q, step.next_state) if greedy else q.value(step.next_state, step.next_action)
            q.visits[q.row(step.state, step.action)] += 1
            q.moves = []
            rule.update(learner, step)
            for row, before, table in q.moves:
                updates[row] += 1
                rate = learner.alpha / updates[row] ** learner.power
                target = before + (table[row] - before) / rate
                while q.row((moved := waiting.pop(0)).state, moved.action) != row:
                    pass  # a later visit, which first-visit Monte Carlo skips
                shown = None if algorithm == "monte-carlo" else mdp.sign * Fraction(ahead)
                target, before, table = mdp.sign * target, mdp.sign * before, mdp.sign * table
                yield Update(number, moved.time, *_labels(mdp, moved), shown, target, rate, before, table[row], table)


def epsilon_greedy(values: Sequence[Number], epsilon: Number) -> list[Fraction]:
    """The chance of each action, given their values. Ties for the greatest share evenly."""
    weights, chances = np.array([fraction(value) for value in values], object), np.zeros(len(values), object)
    q = Tabular(weights, chances, np.zeros(len(values), bool), np.array([0, len(values)]))
    EpsilonGreedy().fill_chances(q, 0, fraction(epsilon), chances)
    return list(chances)


def _initial_table(mdp: MDP, initial: Any) -> _Watched:
    n_rows = len(mdp.table.rewards)
    weights = np.full(n_rows, fraction(0 if isinstance(initial, Mapping) else initial), object)
    for (state, action), value in initial.items() if isinstance(initial, Mapping) else ():
        weights[mdp.row(state, action)] = fraction(value)
    return _Watched(mdp.sign * weights, np.zeros(n_rows, object), np.zeros(n_rows, bool), mdp.table.offsets.astype(int))


def _step(mdp: MDP, episode: Sequence[Sequence[Any]], number: int, time: int, needs_next_action: bool) -> Step:
    def position(state: Label, action: Label) -> int:
        return mdp.row(state, action) - mdp.rows(state).start

    place, last = f"Episode {number + 1}, transition {time + 1}", time == len(episode) - 1
    if any(len(transition) not in (4, 5) for transition in episode[time : time + 2]):
        raise ModelError(f"Episode {number + 1}: each transition must be (state, action, reward, next_state).")
    state, action, reward, next_state, *following = episode[time]
    try:
        terminated = not mdp.rows(next_state)
        if not last and episode[time + 1][0] != next_state:
            raise ModelError(f"It leads to {next_state!r}, but the next one starts from {episode[time + 1][0]!r}.")
        following = following if last else [episode[time + 1][1]]
        if needs_next_action and not terminated and not following:
            raise ModelError(f"The episode stops in {next_state!r}, which is not terminal: add the next action.")
        next_action = position(next_state, following[0]) if following else -1
        here, there = mdp.states.index(state), mdp.states.index(next_state)
        paid = mdp.sign * fraction(reward)
        return Step(time, here, position(state, action), paid, there, next_action, terminated, last)
    except (ValueError, TypeError) as error:
        raise ModelError(f"{place}: {error}") from None


def _labels(mdp: MDP, step: Step) -> tuple[Label, Label, Fraction, Label, Label]:
    state, next_state = mdp.states[step.state], mdp.states[step.next_state]
    next_action = mdp.actions(next_state)[step.next_action] if step.next_action >= 0 else None
    return state, mdp.actions(state)[step.action], mdp.sign * step.reward, next_state, next_action
