"""A one-shot decision: expected utility, thresholds, a forecast, and the value of information."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from mdpkit.algebra.lines import Line
from mdpkit.decisions import Decision
from mdpkit.errors import ModelError
from mdpkit.models.labels import Label
from mdpkit.worked.document import Equation, Equations, Figure, Only, Paragraph, Table
from mdpkit.worked.facts import Facts, Working, given_facts
from mdpkit.worked.inline import Factor, Given, Inline, Listing, Name, Strong, formula, joined, names, polynomial
from mdpkit.worked.items import Item, best_of
from mdpkit.worked.language import say

MOST_PAIRED = 12  # actions of which every two are compared


def facts(decision: Decision) -> Facts:
    return {
        **given_facts({"payoffs": decision.payoffs, "forecast": decision.forecast}),
        "prior": lambda outcome: Given(decision.prior[decision.outcomes.typed(outcome)]),
        "EU": lambda action: decision.expected_utilities()[decision.actions.typed(action)],
        "best": names(decision.best_actions()),
        "value": decision.value(),
        "thresholds": lambda: Listing([*decision.thresholds()]),
        "decision": lambda signal: names(decision.best_actions(decision.posterior(decision.signals.typed(signal)))),
        "value_of_forecast": decision.value_of_forecast,
        "value_of_perfect_information": decision.value_of_perfect_information(),
    }


def payoffs(decision: Decision) -> Working:
    outcomes = [Name(outcome) for outcome in decision.outcomes]
    rows: list[list[Inline]] = [[Name(action), *map(Given, row.values())] for action, row in decision.payoffs.items()]
    rows.append([say("column.prior"), *map(Given, decision.prior.values())])
    caption = say("decision.costs" if decision.minimize else "decision.payoffs")
    yield Table([say("column.action"), *outcomes], rows, caption, given=len(rows[0]))
    if decision.forecast:
        rows = [[Name(signal), *map(Given, row.values())] for signal, row in decision.forecast.items()]
        yield Table([say("column.signal"), *outcomes], rows, say("decision.likelihoods"), given=len(rows[0]))


def _symbol(decision: Decision) -> Inline:
    return say("symbol.expected-cost" if decision.minimize else "symbol.expected-utility")


def _utility(decision: Decision, of: Inline) -> Inline:
    return formula("{EU}({of})", EU=_symbol(decision), of=of)


def _products(chances: Iterable[Inline], amounts: Iterable[Any]) -> Inline:
    return joined([[chance, " × ", Factor(amount)] for chance, amount in zip(chances, amounts, strict=True)], " + ")


def _averaged(decision: Decision, amounts: dict[Label, Fraction]) -> Inline:
    return _products(map(Given, decision.prior.values()), map(Given, amounts.values()))


def _line(line: Line) -> Inline:
    return polynomial([(line.slope, "p"), (line.intercept, "")])


def _varied(decision: Decision, outcome: Any) -> tuple[Label, Inline]:
    """The outcome whose probability is p, and a sentence that says so."""
    outcome = decision.outcomes[0] if outcome is None else decision.outcomes.typed(outcome)
    return outcome, say("decision.p" if len(decision.outcomes) == 2 else "decision.p-of-many", outcome=Name(outcome))


def _choice_items(decision: Decision, belief: Any = None, *signal: Label) -> Working:
    """Each action's expected utility and the best action, by the prior or after a signal."""
    utilities = decision.expected_utilities(belief)
    items = {action: Item("EU", (action, *signal), utility) for action, utility in utilities.items()}
    yield from items.values()
    follows = best_of(items, -1 if decision.minimize else 1)
    yield Item("best", signal, tuple(decision.best_actions(belief)), follows, list(items))


def expected_utility(decision: Decision, outcome: Any = None) -> Working:
    utilities = decision.expected_utilities()
    yield Equations(
        [
            Equation(_utility(decision, Name(action)), [[_averaged(decision, row), " = ", utilities[action]]])
            for action, row in decision.payoffs.items()
        ]
    )
    yield Paragraph(say("decision.best", actions=names(decision.best_actions()), value=decision.value()))
    yield from _choice_items(decision)
    if len(decision.outcomes) > 1:
        outcome, meaning = _varied(decision, outcome)
        header = [say("column.action"), _utility(decision, "p"), _utility(decision, Given(decision.prior[outcome]))]
        lines = decision.lines(outcome)
        yield Table(header, [[Name(action), _line(lines[action]), utilities[action]] for action in lines], meaning)


def thresholds(decision: Decision, outcome: Any = None) -> Working:
    outcome, meaning = _varied(decision, outcome)
    if len(decision.actions) <= MOST_PAIRED:
        yield from _crossings(decision, outcome, meaning)
    rows: list[list[Inline]] = [
        [formula("{low} < p < {high}", low=low, high=high), names(actions)]
        for low, high, actions in decision.intervals(outcome)
    ]
    caption = "" if len(decision.actions) <= MOST_PAIRED else meaning
    yield Table([say("column.probability"), say("column.best")], rows, caption, given=0)
    for count, (low, _, _) in enumerate(decision.intervals(outcome)[1:], 1):
        yield Item(f"p_{count}", (), low)
    if outcome == decision.outcomes[0]:
        yield Figure(decision, say("decision.figure"))


def _crossings(decision: Decision, outcome: Label, caption: Inline) -> Working:
    lines = decision.lines(outcome)
    rows: list[list[Any]] = [
        [
            [Name(first), " / ", Name(second)],
            formula("{one} = {other}", one=_line(lines[first]), other=_line(lines[second])),
            point,
            utility,
            names(best),
            say("word.yes" if is_threshold else "word.no"),
        ]
        for point, (first, second), utility, best, is_threshold in decision.crossings(outcome)
    ]
    header: list[Inline] = [say("column.pair"), say("column.equation"), formula("p"), _symbol(decision)]
    table = Table([*header, say("column.best-there"), say("column.is-threshold")], rows, caption, given=0)
    yield table if rows else Only("worksheet", table)
    yield Paragraph(say("decision.thresholds" if rows else "decision.no-crossing"))


def _possible_signals(decision: Decision) -> dict[Label, Fraction]:
    return {signal: chance for signal in decision.signals if (chance := decision.signal_probability(signal))}


def _given_that(outcome: Label, signal: Inline) -> Inline:
    return formula("P({outcome} | {signal})", outcome=Name(outcome), signal=signal)


def forecast(decision: Decision) -> Working:
    if not decision.forecast:
        raise ModelError("The decision has no forecast.")
    outcomes = decision.outcomes[:1] if len(decision.outcomes) == 2 else decision.outcomes
    rows: list[list[Inline]] = []
    for signal, chance in _possible_signals(decision).items():
        posterior, likelihoods = decision.posterior(signal), decision.forecast[signal]
        equations = [
            Equation(formula("P({signal})", signal=Name(signal)), [[_averaged(decision, likelihoods), " = ", chance]])
        ]
        for outcome in outcomes:
            joint = _products([Given(decision.prior[outcome])], [Given(likelihoods[outcome])])
            bayes = formula(
                "({joint}) / {chance} = {result}", joint=joint, chance=Factor(chance, True), result=posterior[outcome]
            )
            equations.append(Equation(_given_that(outcome, Name(signal)), [bayes]))
        yield Equations(equations)
        yield Item("P", (signal,), chance)
        yield from (Item("P", (f"{outcome} | {signal}",), posterior[outcome]) for outcome in outcomes)
        yield from _choice_items(decision, posterior, signal)
        best = decision.best_actions(posterior)
        utilities = decision.expected_utilities(posterior).items()
        cells: list[Inline] = [Strong(utility) if action in best else utility for action, utility in utilities]
        rows.append([Name(signal), chance, *(posterior[outcome] for outcome in outcomes), *cells, names(best)])
    header: list[Inline] = [
        [say("column.signal"), " ", formula("z")],
        formula("P(z)"),
        *(_given_that(outcome, "z") for outcome in outcomes),
        *(_utility(decision, Name(action)) for action in decision.actions),
    ]
    yield Table([*header, say("column.decision")], rows)


def information(decision: Decision, unit: "Inline | None" = None, unit_size: Fraction | int = 1) -> Working:
    without = decision.value()

    def worth(kind: str, terms: Inline, informed: Fraction) -> Working:
        larger, smaller = max(informed, without), min(informed, without)
        yield Equations(
            [
                Equation(_utility(decision, say(f"symbol.with-{kind}")), [[terms, " = ", informed]]),
                Equation(_utility(decision, say("symbol.without")), [without]),
                Equation(say(f"symbol.value-of-{kind}"), [[larger, " - ", Factor(smaller), " = ", larger - smaller]]),
            ]
        )
        with_it = Item("EU", (f"with {kind}",), informed)
        yield with_it
        yield Item("value", (kind,), larger - smaller, lambda own: abs(own(with_it) - without))
        amount: Inline = [Given((larger - smaller) * unit_size), "\u00a0", unit] if unit else larger - smaller
        yield Paragraph(say(f"decision.worth-of-{kind}", amount=amount))

    if decision.forecast:
        chances = _possible_signals(decision)
        values = [decision.value(decision.posterior(signal)) for signal in chances]
        yield from worth("forecast", _products(chances.values(), values), decision.value_with_forecast())
    yield from worth(
        "certainty", _averaged(decision, decision.best_payoffs()), decision.value_with_perfect_information()
    )
