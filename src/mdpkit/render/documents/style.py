"""The language of a document, and how it writes numbers."""

import math
from dataclasses import dataclass
from fractions import Fraction

from mdpkit.errors import check_choice, check_count
from mdpkit.kernels.table import Number
from mdpkit.rational import fraction
from mdpkit.render.decimals import places_of, rounded
from mdpkit.words import LANGUAGES, translate

MOST_DIGITS = 30
FLOAT_DIGITS = 14  # significant figures of a computed float that can be trusted
LONGEST_FRACTION = 10**40  # a result with a larger denominator is written in decimals
LONGEST_GIVEN = 12  # decimals
SIMPLEST = 10**4  # the largest denominator of a given number that is written as a fraction by default
LARGEST_PLAIN = 10**15  # from here on a number is written with a power of ten


@dataclass(frozen=True)
class Style:
    lang: str = "en"
    digits: int = 4
    exact: bool = False

    def __post_init__(self) -> None:
        check_choice("language", self.lang, LANGUAGES)
        check_count("digits", self.digits, most=MOST_DIGITS)

    def result(self, value: Number) -> str:
        """A computed number: rounded from its exact value, or as a fraction if the style is exact."""
        if not self.exact:
            return self.decimal(value, self.digits)
        if _is_short_fraction(value):
            return str(value)
        return ("" if abs(value) == math.inf else "≈") + self.decimal(value, self.digits)

    def given(self, value: Number, least_places: int = 0) -> str:
        """A number in full, if that is short: 0.9, or 1/3. With `least_places`, zeros are added: 0.9000."""
        if abs(value) == math.inf:
            return self.result(value)
        exact = fraction(value)
        places = places_of(exact, LONGEST_GIVEN)
        if places is not None and not self.exact:
            return self.decimal(exact, max(places, least_places))
        if exact.denominator <= SIMPLEST or (self.exact and (places is not None or _is_short_fraction(value))):
            return str(exact)
        zeros = len(str(exact.denominator // abs(exact.numerator))) - 1  # leading zeros are not significant
        return ("≈" if self.exact else "") + self.decimal(exact, self.digits + zeros)

    def decimal(self, value: Number, places: int) -> str:
        if abs(value) == math.inf:
            return "∞" if value > 0 else "-∞"
        if abs(exact := fraction(value)) >= LARGEST_PLAIN:
            power = int(math.log10(abs(int(exact))))
            return f"{self.decimal(exact / 10**power, max(self.digits, 1))}e{power}"
        if isinstance(value, float):
            places = min(places, max(FLOAT_DIGITS - len(str(int(abs(exact)))), 0))
        return rounded(exact, places).replace(".", translate("documents", "format.decimal-mark", self.lang))


def _is_short_fraction(value: Number) -> bool:
    return isinstance(value, int | Fraction) and max(value.denominator, abs(math.floor(value))) < LONGEST_FRACTION
