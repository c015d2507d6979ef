"""Turns one full backup into a guarantee, whatever produced the values."""

SAFETY = 1 + 1e-9  # covers the rounding of a bound's own formula
