"""Models in continuous time, given by rates and solved by uniformisation."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array, Number, Table, boundaries
from mdpkit.models.builders.packing import Parts, check_number, each_measure, listed_rows, pack_transitions
from mdpkit.models.checks import Numbers, row_sums
from mdpkit.models.labels import Label, Labels, tupled
from mdpkit.models.mdp import MDP, Discount
from mdpkit.models.recipe import Recipe
from mdpkit.models.spelling import find_slips
from mdpkit.models.state_sets import ending_in, state_set
from mdpkit.rational import fraction, fractions

SPARE = 1.05  # times the highest rate of leaving a state, so that the chance of staying is far above rounding errors


class RateMDP(MDP):
    """A model of rates, as one whose steps are the ticks of a Poisson clock that is quicker than every jump.

    What a tick pays depends on the criterion, so that values, gains and limits all come out in units of time.
    """

    def __init__(
        self, jumps: Parts, interest: Any, start: Any, minimize: Any, criterion: str | None = None, exact: bool = False
    ) -> None:
        self._jumps, self._exact = jumps._replace(origin=None), exact  # `jumps` has rates in place of probabilities
        self.interest = None if interest is None else check_number("interest", interest)
        if self.interest is not None and self.interest < 0:
            raise ModelError(f"interest must be 0 or more, not {interest}.")
        table, payoffs = _checked_rates(jumps, exact)
        sources = np.repeat(table.owners(), np.diff(table.starts))
        leaving = np.where(table.successors == sources, 0, table.probabilities)
        self._clock = _round_above(SPARE * float(row_sums(table.starts, leaving).max(initial=0)))
        self.criterion = criterion or ("discounted" if self.interest else "average")

        interest = fraction(self.interest or 0) if self.criterion == "discounted" else 0
        duration = Fraction(1) if self.criterion == "average" else 1 / (self._clock + interest)
        number = fraction if exact else float
        flows = each_measure(
            lambda paid: row_sums(table.starts, table.probabilities * paid) * number(duration), payoffs
        )
        ticks = _with_staying(table, leaving / number(self._clock)).paying(flows)
        undiscounted = 1 if self.interest == 0 or self.criterion == "total" else None
        discount = self._clock / (self._clock + interest) if interest else undiscounted
        super().__init__(jumps._replace(numbers=Numbers(ticks)), discount, start, minimize)

    @property
    def clock(self) -> Fraction:
        return self._clock

    def for_question(self, criterion: str | None, horizon: int | None, exact: bool) -> tuple[MDP, str | None, None]:
        if horizon is not None or criterion == "finite-horizon":
            raise ModelError("A model of rates has no horizon in decisions. Use interest, or the criterion 'average'.")
        if criterion == "discounted" and not self.interest:
            raise ModelError("The criterion 'discounted' needs an interest above 0 (interest= or --set interest=).")
        if criterion is None:
            criterion = "discounted" if self.interest else "total" if self.absorbing.any() else "average"
        if criterion == self.criterion and (self._exact or not exact):
            return self, criterion, None
        twin = RateMDP(self._jumps, self.interest, self.start, self.sense, criterion, exact)
        return self._described(twin._with(_recipe=self.recipe)), criterion, None

    def _described(self, twin: MDP) -> MDP:
        """A model that was built again from the jumps, with the names that this one has been given since."""
        return twin.with_axes(*self.axes).with_layout(self.layout).with_labels(**self.labels)

    def with_rewards(self, rewards: Any) -> NoReturn:
        raise ModelError("A model of rates takes its rewards from its rows and `running`. Build the model again.")

    def with_discount(self, discount: Discount) -> Self:
        if discount != self.discount:
            raise ModelError("A model of rates has an interest, not a discount. Use interest= or --set interest=.")
        return self

    def with_parameters(self, /, **changes: Any) -> MDP:
        """A new interest brings a new discount, which must not be set back to the old one."""
        if "interest" not in changes or self.recipe is None:
            return super().with_parameters(**changes)
        twin = rate_model(self._jumps, changes.pop("interest"), self.start, self.sense)
        return self._described(twin).with_parameters(**changes)

    def with_terminal(self, states: Any) -> MDP:
        jumps = ending_in(self._jumps, state_set(states, self.states, self.labels))
        return self._described(rate_model(jumps, self.interest, self.start, self.sense))

    def as_given(self) -> NoReturn:
        raise ModelError("A model of rates cannot be rebuilt as probabilities. Keep its table of rates.")


def rate_model(jumps: Parts, interest: Any, start: Any, minimize: Any) -> MDP:
    """From parts that have a rate in place of each probability, and the reward of each jump."""
    mdp = RateMDP(jumps, interest, start, minimize)
    recipe: Recipe[MDP] = Recipe(partial(RateMDP, mdp._jumps, start=start, minimize=minimize), {"interest": interest})
    # The table pays for the usual criterion, so whatever reads it directly gets the values that a solve gives.
    return mdp.with_recipe(recipe).for_question(None, None, exact=False)[0]


def from_rates(
    rows: Iterable[Sequence[Any]],
    running: Callable[[Any, Any], Any] | None,
    interest: Any,
    start: Any,
    minimize: Any,
    states: Iterable[Label],
) -> MDP:
    jumps = listed_rows(rows, ("state", "action", "next_state", "rate", "reward"))
    declared = dict.fromkeys(map(tupled, states))
    if running is not None:
        if not callable(running):
            raise ModelError(f"running must be a function of the state and the action, not {running!r}.")
        # A reward for each unit of time is the same as that reward at a jump of rate 1 that changes nothing.
        pairs = dict.fromkeys((state, action) for state, action, *_ in jumps)
        jumps += [(state, action, state, 1, running(state, action)) for state, action in pairs]
    parts = pack_transitions(jumps, declared, "rate")
    mdp = rate_model(parts, interest, start, minimize)
    if slip := next(find_slips(mdp, np.arange(len(declared))), None):
        raise ModelError(f"The {slip}. Correct it or, if it is meant, list it in `states`.")
    if running is not None and (ends := [end for end in mdp.terminal_states if end not in declared]):
        note = f"Ends, which have no rows and so no running reward: {Labels(ends).listing()}"
        return rate_model(parts._replace(notes=(note,)), interest, start, minimize)
    return mdp


def _checked_rates(jumps: Parts, exact: bool) -> tuple[Table, Array]:
    table, payoffs = jumps.numbers
    assert payoffs is not None
    rates = table.probabilities.astype(float)
    if not (valid := np.isfinite(rates) & (rates >= 0)).all():
        row = int(np.searchsorted(table.starts, valid.argmin(), side="right")) - 1
        raise ModelError(
            f"{jumps.place(row)}: a rate is {rates[valid.argmin()]:.10g}; it must be finite, and 0 or more."
        )
    if not exact:
        return table._replace(probabilities=rates), each_measure(lambda paid: paid.astype(float), payoffs)
    return table._replace(probabilities=fractions(table.probabilities)), each_measure(fractions, payoffs)


def _round_above(rate: float) -> Fraction:
    """A number of two figures, which keeps fractions short."""
    if not rate:
        return Fraction(1)
    if not rate < 1e300:
        raise ModelError("The rates are too large for floats. Choose a shorter unit of time.")
    unit = Fraction(10) ** (math.floor(math.log10(rate)) - 1)
    return math.ceil(Fraction(rate) / unit) * unit


def _with_staying(table: Table, chances: Array) -> Table:
    """With these chances, and one more entry in each row, for a tick at which nothing happens."""
    staying: Number = 1 - row_sums(table.starts, chances)
    ends = table.starts[1:].astype(np.intp)
    entries = np.insert(table.successors, ends, table.owners()), np.insert(chances, ends, staying)
    return Table.of(table.offsets, boundaries(np.diff(table.starts) + 1), *entries, table.rewards)
