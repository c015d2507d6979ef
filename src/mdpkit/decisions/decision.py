"""One decision under uncertainty, in exact fractions."""

from collections.abc import Mapping
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple

from mdpkit.algebra.given import entries, listed, number, proportion
from mdpkit.algebra.lines import Line
from mdpkit.display import Displayable
from mdpkit.errors import ModelError, suggestion
from mdpkit.models.builders.packing import check_flag
from mdpkit.models.labels import Label, Labels

Belief = dict[Label, Fraction]  # the probability of each outcome
REST = "rest"  # stands for 1 minus the sum of the other probabilities


class Interval(NamedTuple):
    """A range of a probability, and the actions that are best all over it."""

    low: Fraction
    high: Fraction
    actions: list[Label]


class Crossing(NamedTuple):
    """A probability at which two actions are equally good. It is a threshold if no action is better there."""

    probability: Fraction
    actions: tuple[Label, Label]
    utility: Fraction
    best: list[Label]
    is_threshold: bool


class Decision(Displayable):
    """A choice of one action, whose payoff depends on an outcome that is not yet known.

    `prior` is {outcome: probability} and `payoffs` is {action: its payoff under each outcome}. A `forecast` is
    {signal: its probability under each outcome}. What is given for each outcome is a list in the order of `prior`, or
    {outcome: number}. One probability of the prior, and one signal, may be "rest". With `minimize`, payoffs are costs.
    """

    def __init__(self, payoffs: Any, prior: Any, forecast: Any = None, *, minimize: bool = False) -> None:
        self.prior = _distribution(entries(prior, "prior"), "The prior")
        self.outcomes = Labels(tuple(self.prior), "outcome")
        self.payoffs = {
            action: {
                outcome: number(payoff, f"The payoff of {action!r} under {outcome!r}")
                for outcome, payoff in self._by_outcome(row, f"The payoffs of {action!r}").items()
            }
            for action, row in entries(payoffs, "payoffs").items()
        }
        self.forecast = {} if forecast is None else self._likelihoods(entries(forecast, "forecast"))
        self.actions, self.signals = Labels(tuple(self.payoffs), "action"), Labels(tuple(self.forecast), "signal")
        self.minimize = check_flag("minimize", minimize)

    def _by_outcome(self, row: Any, name: str) -> dict[Label, Any]:
        if not isinstance(row, Mapping):
            if len(items := listed(row, name)) != len(self.outcomes):
                raise ModelError(f"{name} must be {len(self.outcomes)} numbers, one for each outcome, not {row!r}.")
            return dict(zip(self.outcomes, items, strict=True))
        for outcome in [*row, *self.outcomes]:
            if outcome not in self.outcomes:
                raise ModelError(f"{name}: there is no outcome {outcome!r}.{suggestion(outcome, self.outcomes)}")
            if outcome not in row:
                raise ModelError(f"{name}: the outcome {outcome!r} is missing.")
        return {outcome: row[outcome] for outcome in self.outcomes}

    def _likelihoods(self, forecast: Mapping[Label, Any]) -> dict[Label, Belief]:
        rows = {
            signal: self._by_outcome(
                [REST] * len(self.outcomes) if _is_rest(row) else row, f"The probabilities of {signal!r}"
            )
            for signal, row in forecast.items()
        }
        columns = {
            outcome: _distribution(
                {signal: rows[signal][outcome] for signal in rows}, f"The forecast under {outcome!r}"
            )
            for outcome in self.outcomes
        }
        return {signal: {outcome: columns[outcome][signal] for outcome in self.outcomes} for signal in rows}

    def expected_utilities(self, belief: Any = None) -> dict[Label, Fraction]:
        """The expected payoff of each action, under the prior or under other probabilities of the outcomes."""
        chances = self.prior if belief is None else _distribution(self._by_outcome(belief, "belief"), "The belief")
        return {action: _expectation(chances, payoffs) for action, payoffs in self.payoffs.items()}

    def value(self, belief: Any = None) -> Fraction:
        """The expected payoff of the best action."""
        return self._best(self.expected_utilities(belief))[0]

    def best_actions(self, belief: Any = None) -> list[Label]:
        """The best action, with all that tie."""
        return self._best(self.expected_utilities(belief))[1]

    def _best(self, utilities: Mapping[Label, Fraction]) -> tuple[Fraction, list[Label]]:
        best = (min if self.minimize else max)(utilities.values())
        return best, [action for action, utility in utilities.items() if utility == best]

    def lines(self, outcome: Label = None) -> dict[Label, Line]:
        """Each action's expected payoff as a function of the probability of one outcome, by default the first.

        The other outcomes share the rest in the proportions of the prior, or equally if the prior gives them all 0.
        """
        outcome = self.outcomes[0 if outcome is None else self.outcomes.index(outcome)]
        others = {other: chance for other, chance in self.prior.items() if other != outcome}
        if not others:
            raise ModelError("A probability can vary only where there are two outcomes or more.")
        left = sum(others.values())
        shares = {other: chance / left if left else Fraction(1, len(others)) for other, chance in others.items()}
        at_zero = {action: _expectation(shares, payoffs) for action, payoffs in self.payoffs.items()}
        return {action: Line(base, self.payoffs[action][outcome] - base) for action, base in at_zero.items()}

    def crossings(self, outcome: Label = None) -> list[Crossing]:
        """Every probability of the outcome, from 0 to 1, at which two of the `lines` cross."""
        lines, intervals, found = self.lines(outcome), self.intervals(outcome), []
        corners = {point: self._best_at(lines, point) for interval in intervals for point in interval[:2]}
        for first, second in combinations(lines, 2):
            if (point := lines[first].crossing(lines[second])) is not None and 0 <= point <= 1:
                best = corners.get(point) or next(actions for _, high, actions in intervals if point < high)
                is_threshold = first in best and 0 < point < 1
                found.append(Crossing(point, (first, second), lines[first](point), best, is_threshold))
        return sorted(found, key=lambda crossing: crossing.probability)

    def intervals(self, outcome: Label = None) -> list[Interval]:
        """The best actions as the probability of the outcome goes from 0 to 1."""
        lines, found, low = self.lines(outcome), [], Fraction(0)
        while low < 1:
            actions = self._best({action: lines[action].slope for action in self._best_at(lines, low)})[1]
            points = (lines[actions[0]].crossing(line) for line in lines.values())
            high = min([Fraction(1), *(point for point in points if point is not None and point > low)])
            found.append(Interval(low, high, actions))
            low = high
        return found

    def thresholds(self, outcome: Label = None) -> list[Fraction]:
        """The probabilities of the outcome at which the best action changes."""
        return [interval.low for interval in self.intervals(outcome)[1:]]

    def _best_at(self, lines: Mapping[Label, Line], probability: Fraction) -> list[Label]:
        return self._best({action: line(probability) for action, line in lines.items()})[1]

    def signal_probability(self, signal: Label) -> Fraction:
        return _expectation(self.prior, self.forecast[self.signals[self.signals.index(signal)]])

    def posterior(self, signal: Label) -> Belief:
        """The probability of each outcome once the signal is seen, by Bayes' rule."""
        if not (evidence := self.signal_probability(signal)):
            raise ModelError(f"The signal {signal!r} never occurs, so it has no posterior.")
        return {outcome: chance * self.forecast[signal][outcome] / evidence for outcome, chance in self.prior.items()}

    def value_with_forecast(self) -> Fraction:
        """The expected payoff of seeing the signal and then choosing."""
        if not self.forecast:
            raise ModelError("The decision has no forecast.")
        chances = {signal: chance for signal in self.signals if (chance := self.signal_probability(signal))}
        return _expectation(chances, {signal: self.value(self.posterior(signal)) for signal in chances})

    def best_payoffs(self) -> dict[Label, Fraction]:
        """The best payoff under each outcome, which one gets by knowing the outcome in advance."""
        pick = min if self.minimize else max
        return {outcome: pick(row[outcome] for row in self.payoffs.values()) for outcome in self.outcomes}

    def value_with_perfect_information(self) -> Fraction:
        return _expectation(self.prior, self.best_payoffs())

    def value_of_forecast(self) -> Fraction:
        """The expected value of sample information: the most that the forecast is worth paying for."""
        return abs(self.value_with_forecast() - self.value())

    def value_of_perfect_information(self) -> Fraction:
        return abs(self.value_with_perfect_information() - self.value())

    def __repr__(self) -> str:
        return f"<Decision: actions {self.actions}, outcomes {self.outcomes}, signals {self.signals}>"


def _expectation(chances: Mapping[Label, Fraction], amounts: Mapping[Label, Fraction]) -> Fraction:
    return sum((chance * amounts[label] for label, chance in chances.items()), Fraction(0))


def _is_rest(given: Any) -> bool:
    return isinstance(given, str) and given.strip().casefold() == REST


def _distribution(given: Mapping[Label, Any], name: str) -> Belief:
    known = {
        label: proportion(chance, f"{name}: the probability of {label!r}")
        for label, chance in given.items()
        if not _is_rest(chance)
    }
    total, rests = sum(known.values(), Fraction(0)), len(given) - len(known)
    if rests > 1:
        raise ModelError(f"{name}: only one probability may be {REST!r}.")
    if total > 1 or (total < 1 and not rests):
        hint = f"One of them may be {REST!r}, and a third is '1/3'."
        raise ModelError(f"{name}: the probabilities sum to {float(total):.16g}, not 1. {hint}")
    return {label: known.get(label, 1 - total) for label in given}
