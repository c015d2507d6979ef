"""Small dense matrices of fractions."""

from fractions import Fraction

import numpy as np

from mdpkit.algebra.given import whole_multiples
from mdpkit.algebra.polynomials import real_roots
from mdpkit.kernels.table import Array


def any_solution(matrix: Array, right: Array) -> Array | None:
    """A solution of `matrix @ x = right`, with 0 for the unknowns that are free, or `None` if there is none."""
    rows, pivots = np.column_stack([matrix, right]), list[int]()
    for column in range(matrix.shape[1]):
        rank = len(pivots)
        if (nonzero := np.flatnonzero(rows[rank:, column])).size:
            found = rank + nonzero[0]
            pivot = rows[found] / rows[found, column]
            rows[found] = rows[rank]
            rows -= np.outer(rows[:, column], pivot)
            rows[rank] = pivot
            pivots.append(column)
    if rows[len(pivots) :, -1].any():
        return None
    solution = np.full(matrix.shape[1], Fraction(0), object)
    solution[pivots] = rows[: len(pivots), -1]
    return solution


def is_diagonal(matrix: Array) -> bool:
    return bool(np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()))


def eigenvalues(matrix: Array) -> list[Fraction | float]:
    """The distinct eigenvalues of a symmetric matrix, in increasing order: fractions where they are rational."""
    if is_diagonal(matrix):
        return sorted(set(matrix.diagonal()))
    entries, scale = whole_multiples(matrix.ravel())
    whole = np.array(entries, object).reshape(matrix.shape)
    radius = abs(whole).sum(axis=1).max()  # no eigenvalue is larger in size, by Gershgorin's theorem
    return [root / scale for root in real_roots(_characteristic(whole), -radius, radius)]


def _characteristic(matrix: Array) -> list[Fraction]:
    """The characteristic polynomial of a matrix of integers, by Faddeev and LeVerrier's recurrence."""
    identity = np.identity(len(matrix), object)
    coefficients, product = [1], 0 * identity
    for degree in range(1, len(matrix) + 1):
        product = matrix @ (product + coefficients[-1] * identity)
        coefficients.append(-product.trace() // degree)
    return [Fraction(coefficient) for coefficient in reversed(coefficients)]
