"""Numbers with a fixed count of decimals."""

from fractions import Fraction

from mdpkit.kernels.table import Number


def rounded(number: Number, places: int) -> str:
    """Rounded as at school: a half goes away from zero, and 0 has no sign."""
    whole, decimals = divmod(int(abs(Fraction(number)) * 10**places + Fraction(1, 2)), 10**places)
    sign = "-" if number < 0 and (whole or decimals) else ""
    return f"{sign}{whole}.{decimals:0{places}}" if places else f"{sign}{whole}"


def places_of(number: Fraction, most: int) -> int | None:
    """How many decimals write a number in full, if up to `most` do."""
    return next((places for places in range(most + 1) if 10**places % number.denominator == 0), None)
