"""The best policy within limits: a price on each limit, the policies that prices lead to, and their mixture."""

import math
from collections.abc import Sequence
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array, Number
from mdpkit.models.effort import is_quick_in_fractions
from mdpkit.planning.criteria import Criterion
from mdpkit.planning.limits.posing import Limit, pose
from mdpkit.planning.limits.results import LimitedSolution
from mdpkit.planning.limits.search import Search
from mdpkit.planning.limits.solving import checked_solution, search_within
from mdpkit.planning.run import Run
from mdpkit.rational import signed
from mdpkit.worked import tables
from mdpkit.worked.document import Paragraph, Table
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Given, Inline, Listing, Name, Precise, formula
from mdpkit.worked.items import Item
from mdpkit.worked.language import say
from mdpkit.worked.model import Model

MOST_CHOICES = 12  # states that have more than one action
MOST_ROWS = 60  # state-action pairs
EXACT_MICROSECONDS = 80_000


def limits(model: Model, at_most: Any = None, at_least: Any = None) -> Working:
    mdp, asked = pose(model.mdp, None, None, at_most, at_least)
    if not asked:
        raise ModelError("The topic 'limits' needs `at_most` or `at_least`.")
    choosing = [state for state in range(len(mdp.states)) if len(model.rows(state)) > 1]
    if model.horizon is not None or len(choosing) > MOST_CHOICES or len(mdp.table.rewards) > MOST_ROWS:
        raise ModelError(
            f"Limits are explained without a horizon, for up to {MOST_CHOICES} states with a choice and {MOST_ROWS}"
            " state-action pairs. `mdpkit solve` answers at any size."
        )
    exact = model.forced_exact or is_quick_in_fractions(mdp, EXACT_MICROSECONDS)
    search = search_within(mdp, Criterion.of(mdp, model.criterion, None), Run(), asked, exact)
    working = _Working(model, search, asked, choosing)
    yield from working.problem()
    yield from working.rounds()
    yield from working.mixture()
    yield from working.result(checked_solution(search, asked))


class _Working:
    def __init__(self, model: Model, search: Search, limits: Sequence[Limit], choosing: list[int]) -> None:
        self.model, self.search, self.limits, self.choosing = model, search, limits, choosing
        self.mdp = mdp = search.columns.mdp
        assert mdp.objective
        self.objective = Name(mdp.objective.formula)
        self.names: list[Inline] = [self.objective, *(Name(limit.measure) for limit in limits)]
        self.signs = [mdp.sign, *(limit.sign for limit in limits)]
        self.prices = [formula("λ" if len(limits) == 1 else f"λ_{k}") for k in range(1, len(limits) + 1)]
        self.numbers: dict[tuple[int, ...], int] = {}  # of the policies

    def problem(self) -> Working:
        model, mdp, sense = self.model, self.mdp, "minimize" if self.mdp.minimize else "maximize"
        conditions: list[Inline] = [
            [name, " ", formula("≤" if limit.at_most else "≥"), " ", Given(limit.amount)]
            for name, limit in zip(self.names[1:], self.limits, strict=True)
        ]
        totals = say(f"limits.{self.search.columns.criterion.name}")
        yield Paragraph(
            say(f"limits.{sense}", objective=self.objective, limits=Listing(conditions), totals=totals), True
        )
        rows = [
            [tables.state_name(model, state), self._action(row), *map(Given, self._signed(paid))]
            for row, (state, paid) in enumerate(
                zip(mdp.table.owners().tolist(), self.search.columns.rewards.T, strict=True)
            )
        ]
        header = [say("column.state"), say("column.action"), *self.names]
        yield Table(header, rows, say("limits.measures"), given=len(header))
        lagrangian: list[Inline] = [self.objective]
        for price, name, limit in zip(self.prices, self.names[1:], self.limits, strict=True):
            sign = formula("+" if mdp.sign * limit.sign > 0 else "-")
            amount: list[Inline] = [" ", formula("-" if limit.amount >= 0 else "+"), " ", Given(abs(limit.amount))]
            lagrangian += [" ", sign, " ", price, " (", name, amount, ")"]
        yield Paragraph(say("limits.lagrangian", sum=lagrangian))

    def rounds(self) -> Working:
        """A row for each solve. While no mixture meets the limits, the objective has no weight."""
        rows: list[list[Inline]] = []
        for best, mixture, ceiling in self.search.rounds:
            weighs = best.weights[0] == 1
            prices: list[Inline] = [
                self._price(price) if weighs or not price else formula("∞") for price in best.weights[1:]
            ]
            actions = [self._action(best.column.rows[state]) for state in self.choosing]
            mixed: Inline = [self.mdp.sign * sum(share * each.totals[0] for each, share in mixture)] if mixture else "–"
            totals = ["–"] * len(self.names) if best.column.ray else self._signed(best.column.totals)
            rows.append([*prices, self._name(best.column.rows), *actions, *totals, self.mdp.sign * ceiling, mixed])
        states = [tables.state_name(self.model, state) for state in self.choosing]
        header = [*self.prices, formula("π"), *states, *self.names, say("limits.bound"), say("limits.best-mixture")]
        yield Table(header, rows, say("limits.rounds"), given=0)
        yield Paragraph(say("limits.next-price"))

    def mixture(self) -> Working:
        mixture, columns = self.search.mixture, self.search.columns
        rows: list[list[Inline]] = [
            [self._name(each.rows), share, *self._signed(each.totals)] for each, share in mixture
        ]
        rows.append([say("limits.mixture"), "", *self._signed(sum(share * each.totals for each, share in mixture))])
        yield Table([formula("π"), say("limits.share"), *self.names], rows, say("limits.shares"), given=0)
        rows = []
        for state in self.choosing:
            flows: dict[int, Number] = {}
            for column, share in mixture:
                row = int(column.rows[state])
                flows[row] = flows.get(row, columns.number(0)) + share * column.visits[state]
            if sum(map(bool, flows.values())) > 1:
                name, total = tables.state_name(self.model, state), sum(flows.values())
                rows += [[name, self._action(row), flow, flow / total] for row, flow in flows.items()]
        if rows:
            keys = "column.state", "column.action", "limits.visits", "column.probability"
            yield Paragraph(say("limits.proportion"))
            yield Table([*map(say, keys)], rows, given=0)

    def result(self, solution: LimitedSolution) -> Working:
        model, mdp = self.model, self.mdp
        rows: list[list[Inline]] = []
        for state in self.choosing:
            chances = solution.probabilities(mdp.states[state])
            choice: list[Inline] = [
                [Name(action), *([" (", chance, ")"] if chance < 1 else [])] for action, chance in chances.items()
            ]
            rows.append([tables.state_name(model, state), Listing(choice)])
        yield Table([say("column.state"), say("column.action")], rows, say("limits.policy"))
        yield Paragraph(say("limits.value", objective=self.objective, value=[solution.start_value]))
        yield Item("V", (), solution.start_value)
        for name, price in solution.shadow_prices.items():
            yield Paragraph(say("limits.price", measure=Name(name), objective=self.objective, price=self._price(price)))
            yield Item("λ", (name,), abs(price))
        if solution.randomized_states and (pure := solution.deterministic):
            yield Paragraph(say("limits.deterministic", objective=self.objective, value=[pure.start_value]))
        yield Found({"limited_value": [solution.start_value]})

    def _price(self, price: Number) -> Inline:
        """With four figures, however small it is."""
        if self.model.forced_exact or not 0 < abs(price) < 0.1:
            return [price]
        return Precise(price, 3 - math.floor(math.log10(abs(price))))

    def _signed(self, totals: Any) -> list[Number]:
        return [signed(sign, total) for sign, total in zip(self.signs, totals.tolist(), strict=True)]

    def _action(self, row: Any) -> Inline:
        return Name(self.model.action(int(row)))

    def _name(self, rows: Array) -> Inline:
        """Policies are numbered as they first appear."""
        return formula(f"π_({self.numbers.setdefault(tuple(rows.tolist()), len(self.numbers) + 1)})")
