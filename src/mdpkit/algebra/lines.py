"""Quantities that are linear in one parameter."""

from typing import NamedTuple

from mdpkit.kernels.table import Number


class Line(NamedTuple):
    intercept: Number
    slope: Number

    def __call__(self, parameter: Number) -> Number:
        return self.intercept + self.slope * parameter

    def crossing(self, other: "Line") -> Number | None:
        """Where two lines meet, unless they are parallel."""
        return None if self.slope == other.slope else (other.intercept - self.intercept) / (self.slope - other.slope)
