"""Compiles a user's own functions, and the loops that sweep through them. Importing any module here loads Numba."""
