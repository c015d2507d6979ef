"""Applies a learning rule to given episodes, in fractions, and reports each update."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError, check_choice
from mdpkit.kernels.learning.exploration import EpsilonGreedy
from mdpkit.kernels.learning.rules.common import Learner, Rule, Step
from mdpkit.kernels.learning.rules.double_q_learning import double_q_learning
from mdpkit.kernels.learning.rules.dyna_q import DynaQ
from mdpkit.kernels.learning.rules.sarsa_lambda import SarsaLambda
from mdpkit.kernels.learning.values import Tabular, best
from mdpkit.kernels.sampling import generator
from mdpkit.kernels.table import Array, Number
from mdpkit.learning.algorithms import ALGORITHMS
from mdpkit.learning.memory import Memory
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.rational import fraction

REPLAYED = [name for name in ALGORITHMS if name != "prioritized-sweeping"]
DOUBLE = ("A", "B")  # the tables of double Q-learning

Episode = Sequence[Sequence[Any]]
Entry = tuple[str, int]  # a table's name, which is "" if there is only one, and a row of the model


class Bootstrap(NamedTuple):
    """How a target values the next state: as a function of some entries of Q. Costs are given as costs."""

    entries: list[Entry]
    value: Callable[[list[Number]], Number]


class Update(NamedTuple):
    """One change to one entry of Q. Costs are given as costs."""

    episode: int  # from 0
    time: int  # from 0, in the episode
    state: Label
    action: Label
    reward: Fraction
    next_state: Label
    next_action: Label  # None at the end of an episode
    ahead: Fraction | None  # the value of the state that the target bootstraps from; None for Monte Carlo
    target: Fraction
    rate: Fraction
    before: Fraction
    after: Fraction
    q: Array  # the whole table afterwards, one value for each row of the model; the mean, where there are two
    entry: Entry
    rewards: list[Fraction]  # those in the target before `ahead`: more than one for n-step SARSA
    bootstrap: Bootstrap
    planned: int = 0  # which of Dyna-Q's simulated steps it is, from 1
    trace: Fraction | None = None  # SARSA(λ)'s. The transition and the target are then those of the TD error


class _Change(NamedTuple):
    entry: Entry
    amount: Number


class _Watched(Tabular):
    """A table that notes each change."""

    name: str
    changes: list[_Change]

    def add(self, state: int, action: int, change: Number) -> None:
        super().add(state, action, change)
        self.changes.append(_Change((self.name, int(self.row(state, action))), change))


class _WatchedDyna(DynaQ):
    """Notes each simulated step."""

    simulated: list[Step]

    def simulate(self, learner: Learner) -> Step:
        self.simulated.append(step := super().simulate(learner)._replace(next_action=-1))
        return step


def replay(
    mdp: MDP,
    episodes: Iterable[Episode],
    algorithm: str = "q-learning",
    *,
    alpha: Number = None,
    initial: Number | Mapping[tuple[Label, Label], Number] = 0,
    **options: Any,
) -> Iterator[Update]:
    """Each update that a rule makes on episodes of (state, action, reward, next_state).

    The model gives the actions, the terminal states and the discount. `alpha=None` is 1/n, which averages the targets.
    An episode that stops short of a terminal state is bootstrapped; SARSA and Monte Carlo then need the next action,
    as a fifth item of its last transition. The options are the algorithm's own; expected SARSA's `epsilon`; the
    `tables` that double Q-learning updates in turn; and the `seed` of Dyna-Q's simulated steps.
    """
    check_choice("algorithm to replay", algorithm, REPLAYED)
    options = ALGORITHMS[algorithm].defaults | {"tables": DOUBLE, "seed": 0} | options
    check_choice("visits", options.get("visits", "first"), ["first", "every"])
    check_choice("credit", options.get("credit", "to-go"), ["to-go", "episode"])
    if mdp.discount is None:
        raise ModelError("Replaying episodes needs a discount.")
    if alpha is not None and not 0 < alpha <= 1:
        raise ModelError(f"alpha must be above 0 and at most 1, not {alpha}.")
    if alpha is None and algorithm not in ("q-learning", "sarsa", "expected-sarsa", "monte-carlo"):
        raise ModelError("Replaying this rule needs its learning rate, alpha.")
    if algorithm == "expected-sarsa" and isinstance(options["epsilon"], str):
        raise ModelError("Replaying expected SARSA needs a number as its epsilon.")
    for name in "epsilon", "trace_decay":
        if not isinstance(options.get(name, ""), str):
            options[name] = fraction(options[name])
    player = _Player(mdp, algorithm, alpha, _initial_values(mdp, initial), options)
    for number, episode in enumerate(episodes):
        yield from player.play(number, episode)


class _Player:
    """Gives each transition to the rule, and reads the updates off the changes that the rule makes."""

    def __init__(self, mdp: MDP, algorithm: str, alpha: Number, initial: Array, options: dict[str, Any]) -> None:
        self.mdp, self.algorithm, self.options = mdp, algorithm, options
        self.changes: list[_Change] = []
        names = DOUBLE if algorithm == "double-q-learning" else ("",)
        self.shown = {name: initial.copy() for name in names}  # after the updates given so far; costs as costs
        self.tables = {name: self._table(name, mdp.sign * initial) for name in {"", *names}}
        self.turns, self.counts = cycle(options["tables"]), Counter[Entry]()
        chances, rng = np.zeros(len(mdp.action_labels), object), generator(options["seed"]).data
        rate, power = fraction(alpha or 1), int(alpha is None)
        self.learner = Learner(self.tables[""], chances, rng, fraction(mdp.discount), rate, power)  # type: ignore[arg-type]
        self.memory = Memory(options, object, n_rows=len(initial), n_states=len(mdp.states))
        self.memory.q = self.tables[""]

    def _table(self, name: str, weights: Array) -> _Watched:
        visits, masked = np.zeros(len(weights), object), np.zeros(len(weights), bool)
        table = _Watched(weights, visits, masked, self.mdp.table.offsets.astype(int))
        table.name, table.changes = name, self.changes
        return table

    def play(self, number: int, episode: Episode) -> Iterator[Update]:
        self.memory.longest = self.memory.coming = len(episode)
        rule = ALGORITHMS[self.algorithm].build(self.memory)
        needs_action = rule.needs_next_action() and self.algorithm != "expected-sarsa"
        steps = [step_of(self.mdp, episode, number, time, needs_action) for time in range(len(episode))]
        waiting = iter(steps)  # those not yet updated
        for step in steps:
            simulated = self._learn(rule, step)
            changes = [change for change in self.changes if change.entry[0] in self.shown]
            if self.algorithm == "sarsa-lambda":
                yield from self._traced(number, step, changes)
                continue
            # First-visit Monte Carlo skips a pair's later visits.
            for change in changes[: len(changes) - len(simulated)]:
                moved = next(each for each in waiting if self._row(each) == change.entry[1])
                yield self._update(number, steps[moved.time : step.time + 1], change)
            for count, (planned, change) in enumerate(zip(simulated, changes[1:], strict=False), 1):
                yield self._update(number, [planned], change)._replace(time=step.time, planned=count)

    def _learn(self, rule: Rule, step: Step) -> list[Step]:
        """Run the rule, with the choices that it would make at random settled. Gives any steps that it simulated."""
        learner = self.learner
        learner.q.visits[self._row(step)] += 1
        self.changes.clear()
        if self.algorithm == "expected-sarsa" and not step.terminated:
            EpsilonGreedy().fill_chances(learner.q, step.next_state, self.options["epsilon"], learner.chances)
        if self.algorithm == "double-q-learning":
            q, other = (self.tables[name] for name in _both(next(self.turns)))
            double_q_learning(learner, step, q, other, 0 if step.terminated else best(q, step.next_state)[1])
        elif isinstance(rule, DynaQ):
            dyna = _WatchedDyna(*rule)
            dyna.simulated = []
            dyna.update(learner, step)
            return dyna.simulated
        else:
            (rule._replace(smallest_trace=0) if isinstance(rule, SarsaLambda) else rule).update(learner, step)
        return []

    def _update(self, number: int, steps: list[Step], change: _Change) -> Update:
        """The update of the first of these steps, whose target bootstraps after the last."""
        mdp, first, entry = self.mdp, steps[0], change.entry
        bootstrap = self._bootstrap(steps[-1], entry[0])
        ahead = None if self.algorithm == "monte-carlo" else self._value(bootstrap)
        self.counts[entry] += 1
        rate = self.learner.alpha / self.counts[entry] ** self.learner.power
        before, after, q = self._apply(change)
        target, rewards = before + (after - before) / rate, [mdp.sign * step.reward for step in steps]
        labels = _labels(mdp, first)
        return Update(number, first.time, *labels, ahead, target, rate, before, after, q, entry, rewards, bootstrap)

    def _traced(self, number: int, step: Step, changes: list[_Change]) -> Iterator[Update]:
        """An update for each pair that has a trace. The rule goes back through the episode, one visit at a time."""
        decay, traces, amounts = self.learner.discount * self.options["trace_decay"], Counter[Entry](), Counter[Entry]()
        for age, change in enumerate(changes):
            traces[change.entry] += decay**age
            amounts[change.entry] += change.amount
        bootstrap, labels = self._bootstrap(step, ""), _labels(self.mdp, step)
        ahead, reward = self._value(bootstrap), labels[2]
        common = number, step.time, *labels, ahead, reward + self.learner.discount * ahead, self.learner.alpha
        for entry, trace in (+traces).items():
            before, after, q = self._apply(_Change(entry, amounts[entry]))
            yield Update(*common, before, after, q, entry, [reward], bootstrap, trace=Fraction(trace))

    def _apply(self, change: _Change) -> tuple[Fraction, Fraction, Array]:
        """The entry before and after, and the whole table."""
        name, row = change.entry
        before = self.shown[name][row]
        self.shown[name][row] = after = before + self.mdp.sign * change.amount
        q = (self.shown["A"] + self.shown["B"]) / 2 if name else self.shown[name].copy()
        return before, after, q

    def _bootstrap(self, step: Step, table: str) -> Bootstrap:
        """The rule's next value as a function, so that marking can work it from a student's own table."""
        sign, rows = self.mdp.sign, self.mdp.rows(self.mdp.states[step.next_state])
        best_of = max if sign > 0 else min

        def expected(values: list[Number]) -> Number:
            chances = epsilon_greedy([sign * value for value in values], self.options["epsilon"])
            return sum(chance * value for chance, value in zip(chances, values, strict=True))

        def crossed(values: list[Number]) -> Number:
            own, other = values[: len(rows)], values[len(rows) :]
            return other[own.index(best_of(own))]

        if step.terminated or self.algorithm == "monte-carlo":
            return Bootstrap([], lambda values: Fraction(0))
        if self.algorithm == "double-q-learning":
            return Bootstrap([(name, row) for name in _both(table) for row in rows], crossed)
        if self.algorithm == "expected-sarsa":
            return Bootstrap([("", row) for row in rows], expected)
        if self.algorithm in ("q-learning", "dyna-q"):
            return Bootstrap([("", row) for row in rows], best_of)
        return Bootstrap([("", rows[step.next_action])], sum)

    def _value(self, bootstrap: Bootstrap) -> Fraction:
        return Fraction(bootstrap.value([self.shown[name][row] for name, row in bootstrap.entries]))

    def _row(self, step: Step) -> int:
        return int(self.learner.q.row(step.state, step.action))


def _both(table: str) -> tuple[str, ...]:
    """The table that is updated, then the other."""
    return DOUBLE if table == DOUBLE[0] else DOUBLE[::-1]


def epsilon_greedy(values: Sequence[Number], epsilon: Number) -> list[Fraction]:
    """The chance of each action, given their values. Ties for the greatest share evenly."""
    weights, chances = np.array([fraction(value) for value in values], object), np.zeros(len(values), object)
    q = Tabular(weights, chances, np.zeros(len(values), bool), np.array([0, len(values)]))
    EpsilonGreedy().fill_chances(q, 0, fraction(epsilon), chances)
    return list(chances)


def _initial_values(mdp: MDP, initial: Any) -> Array:
    if not isinstance(initial, Mapping):
        return np.full(len(mdp.table.rewards), fraction(initial), object)
    values = np.full(len(mdp.table.rewards), Fraction(0), object)
    for (state, action), value in initial.items():
        values[mdp.row(state, action)] = fraction(value)
    return values


def step_of(mdp: MDP, episode: Episode, number: int, time: int, needs_next_action: bool) -> Step:
    """A labelled transition as a rule takes it."""

    def position(state: Label, action: Label) -> int:
        return mdp.row(state, action) - mdp.rows(state).start

    place, last = f"Episode {number + 1}, transition {time + 1}", time == len(episode) - 1
    if any(len(transition) not in (4, 5) for transition in episode[time : time + 2]):
        raise ModelError(f"Episode {number + 1}: each transition must be (state, action, reward, next_state).")
    state, action, reward, next_state, *following = episode[time]
    try:
        terminated = bool(mdp.absorbing[mdp.states.index(next_state)])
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
