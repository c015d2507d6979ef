"""The language of a document, and how it writes numbers."""

import math
from dataclasses import dataclass
from fractions import Fraction

from mdpkit.errors import ModelError, check_choice, check_count
from mdpkit.kernels.table import Number
from mdpkit.rational import fraction
from mdpkit.worked.language import LANGUAGES, translate

MOST_DIGITS = 30
FLOAT_DIGITS = 14  # significant figures that a computed float can vouch for
LONGEST_FRACTION = 10**40  # a longer denominator is no use to a reader, who gets decimals
LONGEST_GIVEN = 12  # decimals
LARGEST_PLAIN = 10**15  # from here on a number is written with a power of ten


@dataclass(frozen=True)
class Style:
    lang: str = "en"
    digits: int = 4
    exact: bool = False

    def __post_init__(self) -> None:
        check_choice("language", self.lang, LANGUAGES)
        if check_count("digits", self.digits) > MOST_DIGITS:
            raise ModelError(f"digits must be at most {MOST_DIGITS}, not {self.digits}.")

    def result(self, value: Number) -> str:
        """A computed number: rounded from its exact value, or as a fraction if the style is exact."""
        if not self.exact:
            return self.decimal(value, self.digits)
        if _is_short_fraction(value):
            return str(value)
        return ("" if abs(value) == math.inf else "≈") + self.decimal(value, self.digits)

    def given(self, value: Number) -> str:
        """A number with nothing rounded off, if it can be written shortly: 0.9, or 1/3."""
        if abs(value) == math.inf:
            return self.result(value)
        exact = fraction(value)
        places = next((places for places in range(LONGEST_GIVEN + 1) if 10**places % exact.denominator == 0), None)
        if places is not None and not self.exact:
            return self.decimal(exact, places)
        return str(exact) if exact.denominator <= 10**4 or (self.exact and places is not None) else self.result(value)

    def decimal(self, value: Number, places: int) -> str:
        """Rounded as at school: a half goes away from zero."""
        if abs(value) == math.inf:
            return "∞" if value > 0 else "-∞"
        sign, size = "-" * int(value < 0), abs(fraction(value))
        if size >= LARGEST_PLAIN:
            power = int(math.log10(int(size)))
            return f"{sign}{self.decimal(size / 10**power, max(self.digits, 1))}e{power}"
        if isinstance(value, float):
            places = min(places, max(FLOAT_DIGITS - len(str(int(size))), 0))
        whole, decimals = divmod(int(size * 10**places + Fraction(1, 2)), 10**places)
        mark = translate("format.decimal-mark", self.lang)
        return sign * bool(whole or decimals) + str(whole) + (f"{mark}{decimals:0{places}}" if places else "")


def _is_short_fraction(value: Number) -> bool:
    return isinstance(value, int | Fraction) and max(value.denominator, abs(math.floor(value))) < LONGEST_FRACTION
