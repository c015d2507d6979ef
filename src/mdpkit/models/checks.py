"""Checks a model's numbers once, at construction, and mends what is only rounding."""

from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np

from mdpkit import engine
from mdpkit.errors import ModelError
from mdpkit.kernels.checks import survey_rows, weigh_rewards
from mdpkit.kernels.table import Array, Table, boundaries, frozen, spans
from mdpkit.models.labels import Labels
from mdpkit.models.sharing import Sharing, find_sharing
from mdpkit.rational import ULPS, fraction, fractions

UNIT = 2.0**-53  # the relative error of one rounding
SUM_TOLERANCE = 1e-6
SUM_ROUNDING = 1e-14  # a sum this close to 1 is left as it is; the error bound allows for it
RESIDUE = 1e-12  # a probability this little below 0 is what floats leave of 1 - p - q, and stands for 0
MOST_ROUNDED = 0.0201  # printed digits never excuse a sum that is further from 1
MAX_ENTRIES = 2**32 - 2

Place = Callable[[int], str]  # names the state and action of a row


class Numbers(NamedTuple):
    """A model's numbers, as floats or as fractions, with rewards to maximise."""

    table: Table
    payoffs: Array | None = None  # the reward of each entry, where the user gave one

    def without_zeros(self) -> "Numbers":
        """Also without residues below 0. Outcomes that cannot happen would mislead the passes over the graph."""
        offsets, starts, successors, probabilities, rewards = self.table
        kept = probabilities > 0
        if kept.all():
            return self
        table = Table.of(offsets, boundaries(kept)[starts], successors[kept], probabilities[kept], rewards)
        return Numbers(table, None if self.payoffs is None else frozen(self.payoffs[kept]))

    def rescaled(self) -> "Numbers":
        offsets, starts, successors, probabilities, rewards = self.table
        sums = np.repeat(row_sums(starts, probabilities), np.diff(starts))
        return Numbers(Table.of(offsets, starts, successors, probabilities / sums, rewards), self.payoffs)

    def expected(self) -> "Numbers":
        """With each row's reward worked out from its outcomes."""
        if self.payoffs is None:
            return self
        rewards = row_sums(self.table.starts, self.table.probabilities * self.payoffs)
        return Numbers(self.table.paying(rewards), self.payoffs)

    def negated(self) -> "Numbers":
        payoffs = None if self.payoffs is None else frozen(0 - self.payoffs)
        return Numbers(self.table.paying(0 - self.table.rewards), payoffs)

    def outcomes(self, row: int, states: Labels, sign: int) -> list[tuple[Any, Any, Any]]:
        """A row's (next_state, probability, reward), with equal outcomes added up."""
        table, payoffs = self
        grouped: dict[tuple[int, Any], Any] = {}
        for entry in range(table.starts[row], table.starts[row + 1]):
            reward = table.rewards.item(row) if payoffs is None else payoffs.item(entry)
            outcome = table.successors.item(entry), 0 + sign * reward
            grouped[outcome] = grouped.get(outcome, 0) + table.probabilities.item(entry)
        return [(states[successor], chance, reward) for (successor, reward), chance in grouped.items()]

    def converted(self, convert: Callable[[Array], Array]) -> "Numbers":
        table = Table.of(*self.table[:3], convert(self.table.probabilities), convert(self.table.rewards))
        return Numbers(table, None if self.payoffs is None else frozen(convert(self.payoffs)))

    def in_fractions(self) -> "Numbers":
        return self.converted(fractions).rescaled().expected()


class Checked(NamedTuple):
    """Valid numbers, and how far floats may stray from what they stand for."""

    numbers: Numbers
    given: Numbers | None  # the user's own, where some were fractions
    roundoff: float  # the relative error of an expectation over a row
    reward_error: float  # the absolute error of an expected reward whose outcomes cancel
    sharing: Sharing | None

    def negated(self) -> "Checked":
        return self._replace(numbers=self.numbers.negated(), given=self.given and self.given.negated())


def check_numbers(given: Numbers, place: Place, sign: int) -> Checked:
    """Validate a model's rows."""
    has_fractions = given.table.probabilities.dtype.hasobject or given.table.exact
    numbers = given.converted(lambda array: array.astype(float)) if has_fractions else given
    engine.expect(10 * numbers.table.size)  # a solve will follow, so compile now if that will need it
    sharing = find_sharing(numbers.table)
    clean, drift, width = _survey(sharing.distinct if sharing else numbers.table)
    mended = not clean or drift > SUM_ROUNDING
    if not clean or drift > SUM_TOLERANCE:
        _refuse_bad_rows(numbers.table, place)
    _refuse_bad_rewards(numbers, place, sign)
    if not clean:
        numbers, given = numbers.without_zeros(), given.without_zeros() if has_fractions else given
        drift = _survey(numbers.table)[1]
    if drift > SUM_ROUNDING:
        numbers, drift = numbers.rescaled(), width * UNIT
    # Two sums over a row; then a probability, its row's sum and the discount may each stand for a nearby fraction.
    roundoff = (2 * width + 3 * 2 * ULPS + 8) * UNIT + drift
    numbers, cancelled = _settle_rewards(numbers, given if has_fractions else numbers, roundoff)
    sharing = find_sharing(numbers.table) if sharing and mended else sharing
    return Checked(numbers, given if has_fractions else None, roundoff, 2 * roundoff * cancelled, sharing)


def with_checked_rewards(checked: Checked, rewards: Array, place: Place, sign: int) -> Checked:
    """Checked moves with other expected rewards."""
    numbers = Numbers(checked.numbers.table.paying(rewards.astype(float, copy=False)))
    _refuse_bad_rewards(numbers, place, sign)
    has_fractions = checked.given is not None or rewards.dtype.hasobject
    given = Numbers((checked.given or numbers).table.paying(rewards)) if has_fractions else None
    return checked._replace(numbers=numbers, given=given, reward_error=0.0)


def _survey(table: Table) -> tuple[bool, float, int]:
    clean, drifts, widths = zip(*engine.run_split(survey_rows, table.starts, table, work=2 * table.size), strict=True)
    return all(clean), max(drifts), max(widths)


def _refuse_bad_rows(table: Table, place: Place) -> None:
    starts, probabilities = table.starts, table.probabilities
    if (unknown := table.successors >= table.n_states).any():
        entry = unknown.argmax()
        successor = table.successors.view(np.int32)[entry]
        raise ModelError(f"{place(_row_of(entry, starts))}: there is no next state number {successor}.")
    if not (valid := probabilities >= -RESIDUE).all():
        entry = valid.argmin()
        cause = "NaN" if np.isnan(probabilities[entry]) else f"{probabilities[entry]:.10g}, which is negative"
        raise ModelError(f"{place(_row_of(entry, starts))}: a probability is {cause}.")
    if len(wrong := rows_not_summing_to_one(starts, probabilities)):
        row = wrong[0]
        chances = probabilities[starts[row] : starts[row + 1]]
        hint = _fraction_hint(chances.tolist())
        raise ModelError(f"{place(int(row))}: the probabilities sum to {chances.sum():.10g}, not 1.{hint}")


def rows_not_summing_to_one(starts: Array, probabilities: Array) -> Array:
    """The rows whose sum is further from 1 than the printed digits of their entries explain."""
    gaps = abs(row_sums(starts, probabilities) - 1)
    wrong = gaps > SUM_TOLERANCE + SUM_ROUNDING
    if len(near := np.flatnonzero(wrong & (gaps < MOST_ROUNDED))):
        allowed = _printing_error(boundaries(np.diff(starts)[near]), probabilities[spans(starts, near)])
        wrong[near] = gaps[near] > 0.999 * allowed  # an error of fully half a unit in every entry is a slip
    return np.flatnonzero(wrong)


def sums_to_one(probabilities: Collection[Any]) -> bool:
    if abs(float(sum(probabilities)) - 1) <= SUM_TOLERANCE:
        return True
    return not len(rows_not_summing_to_one(np.array([0, len(probabilities)]), np.array(list(probabilities), float)))


def _printing_error(starts: Array, probabilities: Array) -> Array:
    """For each row, half a unit in the last printed place of each entry, added up.

    Zeros at the end of a number are lost, so a row counts as printed to the length of its longest entry.
    """

    def longest(lengths: Array) -> Array:
        return np.repeat(np.maximum.reduceat(lengths, starts[:-1].astype(np.intp)), np.diff(starts))

    shown = np.where(probabilities > RESIDUE, probabilities, 1)
    zeros = np.maximum(-np.floor(np.log10(shown)) - 1, 0)  # between the point and the first digit
    digits = np.full(len(shown), 8)
    for length in range(7, 0, -1):
        scaled = shown * 10 ** (zeros + length)
        digits[abs(scaled - scaled.round()) <= 1e-7 * scaled] = length  # as loose as single precision
    decimals, figures = longest(zeros + digits), longest(digits)
    decimals = np.where(figures >= 3, np.minimum(decimals, zeros + figures), decimals)  # as "%.3g" prints
    # Short round numbers such as 0.7 and 0.25 were chosen, not rounded.
    chosen = (decimals < 3) & (abs(20 * shown - (20 * shown).round()) < 1e-5)
    return row_sums(starts, np.where(chosen, 0, 0.5 * 10.0**-decimals))


def _fraction_hint(probabilities: list[float]) -> str:
    """Spot fractions that were typed with too few digits."""
    if not 0.9 < sum(probabilities) < 1.1:
        return ""
    guesses = [(p, Fraction(p).limit_denominator(30)) for p in probabilities]
    if sum(guess for _, guess in guesses) != 1 or any(abs(p - guess) > 0.007 for p, guess in guesses):
        return ""
    changes = dict.fromkeys(f"{guess} for {p:.10g}" for p, guess in guesses if abs(p - guess) > 1e-12)
    return f" Write {' and '.join(changes)}."


def _refuse_bad_rewards(numbers: Numbers, place: Place, sign: int) -> None:
    rewards = numbers.table.rewards if numbers.payoffs is None else numbers.payoffs
    if not (finite := np.isfinite(rewards)).all():
        position = int(finite.argmin())
        row = position if numbers.payoffs is None else _row_of(position, numbers.table.starts)
        shown = "NaN" if np.isnan(rewards[position]) else sign * rewards[position]
        raise ModelError(f"{place(row)}: the {'reward' if sign > 0 else 'cost'} is {shown}; it must be finite.")


def _settle_rewards(numbers: Numbers, given: Numbers, roundoff: float) -> tuple[Numbers, float]:
    """Work out expected rewards: in fractions where they are within rounding of 0, since signs decide what is infinite.

    Also gives the largest amount that cancels in any other row.
    """
    table, payoffs = numbers
    if payoffs is None or given.payoffs is None:
        return numbers, 0.0
    rewards, doubtful = np.empty(len(table.rewards)), np.empty(len(table.rewards), bool)
    arguments = table, frozen(payoffs), 2 * roundoff, rewards, doubtful
    cancelled = max(engine.run_split(weigh_rewards, table.starts, *arguments, work=table.size))
    settled: dict[tuple[Any, ...], float] = {}
    for row in np.flatnonzero(doubtful):
        entries = slice(table.starts[row], table.starts[row + 1])
        outcomes = tuple(zip(given.table.probabilities[entries].tolist(), given.payoffs[entries].tolist(), strict=True))
        if outcomes not in settled:
            total = sum(fraction(p) * fraction(r) for p, r in outcomes)
            settled[outcomes] = float(total / sum(fraction(p) for p, _ in outcomes))
        rewards[row] = settled[outcomes]
    return Numbers(table.paying(rewards), payoffs), cancelled


def row_sums(starts: Array, entries: Array) -> Array:
    """The sum of each row's entries."""
    sums = np.zeros(len(starts) - 1, entries.dtype)
    filled = starts[1:] > starts[:-1]
    sums[filled] = np.add.reduceat(entries, starts[:-1][filled].astype(np.intp))
    return sums


def _row_of(entry: Any, starts: Array) -> int:
    return int(np.searchsorted(starts, entry, side="right")) - 1


def check_discount(discount: Any) -> float | Fraction | None:
    if discount is None:
        return None
    if isinstance(discount, bool) or not isinstance(discount, Real) or not 0 <= cast(float, discount) <= 1:
        shown = discount if isinstance(discount, Real) else repr(discount)
        raise ModelError(f"The discount must be a number from 0 to 1, not {shown}.")
    return discount if isinstance(discount, Fraction) else float(discount)


def check_start(start: Any, states: Labels) -> dict[int, Any] | None:
    """A state, {state: probability} or an array over the states, as {position: probability}."""
    if start is None:
        return None
    if isinstance(start, np.ndarray | list) and np.shape(start) == (len(states),):
        weights = dict(enumerate(np.asarray(start).tolist()))
    elif isinstance(start, Mapping):
        weights = {states.index(state): weight for state, weight in start.items()}
    else:
        return {states.index(start): 1}
    for state, weight in weights.items():
        if not isinstance(weight, Real) or not float(weight) >= -RESIDUE:
            raise ModelError(f"The start gives state {states[state]!r} the probability {weight!r}.")
    total = sum(weights.values())
    if not sums_to_one(weights.values()):
        raise ModelError(f"The start probabilities sum to {float(total):.10g}, not 1.")
    rounded = abs(total - 1) > SUM_TOLERANCE
    return {state: weight / total if rounded else weight for state, weight in weights.items() if weight > 0}
