"""Exact algebra on small things: numbers that a user typed, lines, matrices and polynomials."""
