"""Discounted returns, the discount at which two plans break even, and the bound on any return."""

from fractions import Fraction
from itertools import combinations, pairwise
from typing import Any

from mdpkit.algebra.given import entries, listed, number, numbers, proportion
from mdpkit.decisions import returns as plans_of
from mdpkit.errors import ModelError
from mdpkit.kernels.table import Number
from mdpkit.models.labels import Label
from mdpkit.rational import fraction
from mdpkit.worked.document import Equation, Equations, Paragraph, Table
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Factor, Given, Inline, Listing, Name, formula, joined, names, polynomial
from mdpkit.worked.items import Item, best_of
from mdpkit.worked.language import say
from mdpkit.worked.model import Model


class Plans:
    """Sequences of rewards by name, and the discounts to compare them at: by default the model's own."""

    def __init__(self, model: Model | None, plans: Any, discounts: Any = None, discount: Any = None) -> None:
        self.rewards = {
            plan: numbers(paid, f"the rewards of {plan!r}") for plan, paid in entries(plans, "plans").items()
        }
        if max(map(len, self.rewards.values())) > plans_of.LONGEST_PLAN:
            raise ModelError(f"A plan may have up to {plans_of.LONGEST_PLAN} rewards.")
        choices = (discounts, discount, model and model.mdp.discount)
        self._discounts = next((choice for choice in choices if choice is not None), None)

    @property
    def discounts(self) -> list[Fraction]:
        if self._discounts is None:
            raise ModelError("Returns need `discounts`, such as [0.5, 0.9].")
        return [proportion(discount, "A discount") for discount in listed(self._discounts, "discounts")]

    def returns(self, discount: Number) -> dict[Label, Fraction]:
        return {plan: plans_of.discounted_return(paid, discount) for plan, paid in self.rewards.items()}

    def best(self, discount: Number) -> Inline:
        totals = self.returns(discount)
        return names(plan for plan, total in totals.items() if total == max(totals.values()))


def plans(subject: Plans) -> Working:
    rows: list[list[Inline]] = [[Name(plan), Listing([*map(Given, paid)])] for plan, paid in subject.rewards.items()]
    yield Table([say("column.plan"), say("column.rewards")], rows, given=2)


def returns(subject: Plans) -> Working:
    yield Paragraph(say("returns.definition"), given=True)
    for discount in subject.discounts:
        totals = subject.returns(discount)
        yield Equations(
            [
                Equation(_return_of(plan, Given(discount)), [[_spelled_out(paid, discount), totals[plan]]])
                for plan, paid in subject.rewards.items()
            ]
        )
        items = {plan: Item("G", (plan, _short(discount)), total) for plan, total in totals.items()}
        yield from items.values()
        if len(items) > 1:
            best = tuple(plan for plan, total in totals.items() if total == max(totals.values()))
            yield Item("best", (_short(discount),), best, best_of(items), list(items))
    if len(subject.rewards) > 1:
        header = [formula("γ"), *(_return_of(plan, "γ") for plan in subject.rewards), say("column.best-plan")]
        rows = [[Given(each), *subject.returns(each).values(), subject.best(each)] for each in subject.discounts]
        yield Table(header, rows)


def _short(discount: Fraction) -> str:
    return f"{float(discount):g}"


def _return_of(plan: Label, discount: Inline) -> Inline:
    return formula("G_{plan}({discount})", plan=Name(plan), discount=discount)


def _power(base: Inline, exponent: int) -> Inline:
    return "" if exponent == 0 else base if exponent == 1 else formula("{base}^{n}", base=base, n=str(exponent))


def _spelled_out(rewards: tuple[Fraction, ...], discount: Fraction) -> Inline:
    later: list[Inline] = [
        [_power(Factor(Given(discount), raised=True), time), " × ", Factor(Given(reward))]
        for time, reward in enumerate(rewards[1:], 1)
    ]
    return [joined([Given(rewards[0]), *later], " + "), " = "] if later else ""


def _in_discount(coefficients: Any) -> Inline:
    return polynomial((coefficient, _power("γ", time)) for time, coefficient in enumerate(coefficients))


def break_even(subject: Plans) -> Working:
    if len(subject.rewards) < 2:
        raise ModelError("Breaking even takes two plans or more.")
    yield Equations([Equation(_return_of(plan, "γ"), [_in_discount(paid)]) for plan, paid in subject.rewards.items()])
    points: list[Number] = []
    for (first, paid), (second, other) in combinations(subject.rewards.items(), 2):
        gap = plans_of.difference(paid, other)
        roots = plans_of.break_even(paid, other) if any(gap) else []
        verdict = "break-even" if roots else "never-even" if any(gap) else "always-even"
        solutions = Listing([formula("γ = {root}", root=root) for root in roots])
        yield Paragraph(say(f"returns.{verdict}", a=Name(first), b=Name(second), equation=_equal(gap), roots=solutions))
        points += roots
    yield _best_plans(subject, sorted({0, 1, *points}))
    yield from (Item(f"γ_{count}", (), point) for count, point in enumerate(sorted(set(points)), 1))
    yield Found({"break_even": Listing(sorted(set(points))) if points else say("word.none")})


def _equal(gap: list[Fraction]) -> Inline:
    """The equation of two returns, solved for the power of the discount where there is only one."""
    terms = [(time, coefficient) for time, coefficient in enumerate(gap) if coefficient]
    if len(terms) == 2 and terms[0][0] == 0:
        return formula("{power} = {ratio}", power=_power("γ", terms[1][0]), ratio=Given(-terms[0][1] / terms[1][1]))
    return formula("{gap} = 0", gap=_in_discount(gap))


def _best_plans(subject: Plans, points: list[Number]) -> Table:
    spans: list[list[Inline]] = []
    for low, high in pairwise(points):
        best = subject.best((fraction(low) + fraction(high)) / 2)
        spans.append([spans.pop()[0] if spans and spans[-1][2] == best else low, high, best])
    rows = [[formula("{low} < γ < {high}", low=low, high=high), best] for low, high, best in spans]
    return Table([say("column.discount"), say("column.best-plan")], rows, given=0)


def bound(subject: Plans, largest_reward: Any = None) -> Working:
    paid = [abs(reward) for rewards in subject.rewards.values() for reward in rewards]
    largest = max(paid) if largest_reward is None else abs(number(largest_reward, "largest_reward"))
    if largest < max(paid):
        raise ModelError(f"largest_reward is {largest}, but a plan has a reward of size {max(paid)}.")
    yield Paragraph(say("returns.bound", largest=Given(largest)))
    rows: list[list[Inline]] = [[Given(each), plans_of.return_bound(largest, each)] for each in subject.discounts]
    yield Table([formula("γ"), formula("R_(max)/(1 - γ)")], rows)
    for each in subject.discounts:
        yield Item("bound", (_short(each),), plans_of.return_bound(largest, each))
