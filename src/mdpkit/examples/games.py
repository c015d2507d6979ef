"""Games of chance."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any

from mdpkit.errors import check_count
from mdpkit.kernels.table import Number
from mdpkit.models.builders.packing import check_probability, compact
from mdpkit.models.mdp import MDP

Hand = tuple[int, bool]  # the sum, and whether an ace counts as 11 in it
Row = tuple[Any, ...]

MOST_CAPITAL = 5000
CARDS = {card: Fraction(4 if card == 10 else 1, 13) for card in range(1, 11)}
ENDINGS = {1: "win", 0: "draw", -1: "loss"}


def gambler(p: Number = 0.4, goal: int = 100) -> MDP:
    """Stake on coin flips until the goal or ruin (Sutton and Barto, example 4.3)."""
    check_count("goal", goal, 2, MOST_CAPITAL)
    win, loss = compact(check_probability("p", p)), compact(1 - check_probability("p", p))
    rows = (
        (capital, stake, after, chance, float(after == goal))
        for capital in range(1, goal)
        for stake in range(1, min(capital, goal - capital) + 1)
        for after, chance in ((capital + stake, win), (capital - stake, loss))
    )
    return MDP.from_transitions(rows, 1, states=range(goal + 1), start=goal // 2).with_axes("capital")


def blackjack(natural: bool = False) -> MDP:
    """Hit or stick; a state is (sum, dealer's card, usable ace) (Sutton and Barto, example 5.1).

    With `natural`, a 21 in two cards wins at once, unless the dealer has one too.
    """
    rows = list(_deals(natural))
    for usable, total, shown in product((False, True), range(12, 22), CARDS):
        state = total, shown, usable
        for card, chance in CARDS.items():
            drawn, still_usable = _add((total, usable), card)
            rows.append(
                (state, "hit", (drawn, shown, still_usable), chance, 0)
                if drawn <= 21
                else (state, "hit", "loss", chance, -1)
            )
        for (final, _), chance in _drawn_to(17, _add((0, False), shown)).items():
            reward = 1 if final > 21 or total > final else 0 if total == final else -1
            rows.append((state, "stick", ENDINGS[reward], chance, reward))
    return MDP.from_transitions(rows, 1, start="deal").with_axes("player's sum", "dealer's card", "usable ace")


def _deals(natural: bool) -> Iterator[Row]:
    """The player draws up to 12 at least, since no card can take a lower sum past 21."""
    naturals = 2 * CARDS[1] * CARDS[10] if natural else 0
    for shown, chance in CARDS.items():
        for (total, usable), dealt in _drawn_to(12, (0, False)).items():
            dealt -= naturals if (total, usable) == (21, True) else 0
            yield "deal", "deal", (total, shown, usable), chance * dealt, 0
        matched = CARDS[11 - shown] if shown in (1, 10) else 0
        yield "deal", "deal", "win", chance * naturals * (1 - matched), 1
        yield "deal", "deal", "draw", chance * naturals * matched, 0


def _add(hand: Hand, card: int) -> Hand:
    total, usable = hand
    hard = (total - 10 if usable else total) + card  # with every ace counted as 1
    usable = (usable or card == 1) and hard + 10 <= 21
    return (hard + 10 if usable else hard), usable


@cache
def _drawn_to(least: int, hand: Hand) -> dict[Hand, Fraction]:
    """The chance of each hand after drawing until the sum is at least this."""
    if hand[0] >= least:
        return {hand: Fraction(1)}
    finals: dict[Hand, Fraction] = {}
    for card, chance in CARDS.items():
        for final, rest in _drawn_to(least, _add(hand, card)).items():
            finals[final] = finals.get(final, 0) + chance * rest
    return finals
