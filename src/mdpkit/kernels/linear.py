"""A policy's linear system, and BiCGSTAB to solve it."""

from math import sqrt
from typing import Any, NamedTuple

from mdpkit.kernels.bellman import prefetch_coming
from mdpkit.kernels.hints import any_order
from mdpkit.kernels.parts import Callback, call, takes_parts
from mdpkit.kernels.primitives import onwards, unsigned, weighted_sum
from mdpkit.kernels.table import NONE, Array, Number, Table


class System(NamedTuple):
    """The matrix `diagonal - weights`, with each row's weights sorted around the diagonal."""

    starts: Array
    lows: Array  # row i has its earlier columns in starts[i]:lows[i]
    highs: Array  # and its later ones in highs[i]:starts[i + 1]; between them the weights are 0
    columns: Array
    weights: Array
    diagonal: Array


def longest_rows(first: int, last: int, table: Table, result: Array) -> None:
    for state in range(first, last):
        longest = 0
        for row in range(table.offsets[state], table.offsets[state + 1]):
            longest = max(longest, table.starts[row + 1] - table.starts[row] + 0)
        result[state] = longest


@any_order
def fill_system(
    first: int,
    last: int,
    table: Table,
    discount: Number,
    shortfall: Number,
    rows: Array,
    filled: Array,
    system: System,
) -> None:
    """Write I - discount * P for the `rows` not yet `filled`. `shortfall` is 1 - discount."""
    starts, lows, highs, columns, weights, diagonal = system
    for i in onwards(first, last):
        prefetch_coming(table, rows, filled, i, last)
        if rows[i] == filled[i]:
            continue
        low, high, row = starts[i] + 0, starts[i + 1] + 0, rows[i]
        filled[i], diagonal[i] = row, 1
        if row != NONE:
            leaving = 0  # summed rather than taken from 1, which would lose a tiny chance to leave
            for entry in range(table.starts[row], table.starts[row + 1]):
                j, weight = table.successors[entry], discount * table.probabilities[entry]
                # Written at both ends and kept at one, which spares the processor a branch that it cannot predict.
                columns[low], weights[low], columns[high - 1], weights[high - 1] = j, weight, j, weight
                low, high = low + (j < i), high - (j > i)
                leaving += weight * (j != i)
            diagonal[i] = shortfall + leaving
        for gap in range(low, high):
            columns[gap], weights[gap] = i, 0
        lows[i], highs[i] = low, high


def transpose(system: System, cursors: Array, result: System) -> None:
    """Fill all of `result` but its `starts`, of which `cursors` is a copy."""
    for i in range(len(system.diagonal)):
        result.lows[i] = cursors[i]
        for entry in range(system.starts[i], system.starts[i + 1]):
            j = system.columns[entry]
            result.columns[cursors[j]], result.weights[cursors[j]] = i, system.weights[entry]
            cursors[j] += 1
        result.highs[i] = cursors[i]


def spread_out(system: System, matrix: Array) -> None:
    for i in range(len(system.diagonal)):
        matrix[i, i] = system.diagonal[i]
        for entry in range(system.starts[i], system.starts[i + 1]):
            matrix[i, system.columns[entry]] -= system.weights[entry]


def dot(system: System, first: int, last: int, vector: Array) -> Number:
    return weighted_sum(system.weights, system.columns, first, last, vector)


@any_order
def apply(first: int, last: int, system: System, vector: Array, result: Array) -> None:
    for i in onwards(first, last):
        result[i] = system.diagonal[i] * vector[i] - dot(system, system.starts[i], system.starts[i + 1], vector)


@any_order
def solve_lower(system: System, inverses: Array, vector: Array, result: Array) -> None:
    for i in range(len(vector)):
        result[i] = inverses[i] * (vector[i] + dot(system, system.starts[i], system.lows[i], result))


@any_order
def solve_upper(system: System, inverses: Array, vector: Array, result: Array) -> None:
    for done in range(len(vector)):
        i = unsigned(len(vector) - 1 - done)
        result[i] = vector[i] + inverses[i] * dot(system, system.highs[i], system.starts[i + 1], result)


class GaussSeidel(NamedTuple):
    """(D - L)^-1 A (D - U)^-1 D: symmetric Gauss-Seidel, for the price of its two sweeps (Eisenstat's trick)."""

    system: System
    inverses: Array  # of the diagonal
    upper: Array
    lower: Array

    def multiply(self, vector: Array, result: Array) -> None:
        system, inverses, upper, lower = self
        solve_upper(system, inverses, vector, upper)
        for i in range(len(vector)):
            lower[i] = vector[i] - upper[i] + inverses[i] * dot(system, system.starts[i], system.lows[i], lower)
            result[i] = upper[i] + lower[i]

    def add_up(self, term: float) -> float:
        return term


class Factored(NamedTuple):
    """A, preconditioned from the right by factors that stand for (D - L) D^-1 (D - U)."""

    system: System
    factors: System
    inverses: Array  # of the factors' diagonal
    spare: Array

    def multiply(self, vector: Array, result: Array) -> None:
        solve_lower(self.factors, self.inverses, vector, self.spare)
        solve_upper(self.factors, self.inverses, self.spare, self.spare)
        apply(0, len(vector), self.system, self.spare, result)

    def add_up(self, term: float) -> float:
        return term


class MatrixFree(NamedTuple):
    """A matrix that Python applies, and that may be split over processes."""

    product: Callback  # replaces `vector` by its product with the matrix
    vector: Array
    all_reduce: Callback  # replaces `term` by its sum over all processes
    term: Array

    def multiply(self, vector: Array, result: Array) -> None:
        for i in range(len(vector)):
            self.vector[i] = vector[i]
        call(self.product, 0)
        for i in range(len(vector)):
            result[i] = self.vector[i]

    def add_up(self, term: float) -> float:
        self.term[0] = term
        call(self.all_reduce, 0)
        return float(self.term[0])


class Vectors(NamedTuple):
    """The state of BiCGSTAB, which lets a long solve return to Python and go on."""

    scalars: Array  # rho, alpha, omega
    solution: Array
    residual: Array
    shadow: Array
    direction: Array
    image: Array
    smoothed: Array


@any_order
def inner(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@any_order
def advance(solution: Array, residual: Array, length: float, direction: Array, image: Array) -> float:
    """Move the solution along a direction; gives the squared norm of the new residual."""
    total = 0.0
    for i in range(len(solution)):
        solution[i] += length * direction[i]
    for i in range(len(solution)):
        residual[i] -= length * image[i]
        total += residual[i] * residual[i]
    return total


@takes_parts
@any_order
def bicgstab(matrix: Any, vectors: Vectors, goal: float, iterations: int) -> tuple[float, int]:
    """Iterate until the preconditioned residual is down to `goal`. Gives its norm, or -1 at a breakdown."""
    scalars, solution, residual, shadow, direction, image, smoothed = vectors
    norm, done = 0.0, 0
    while done < iterations:
        done += 1
        rho = matrix.add_up(inner(shadow, residual))
        beta, omega = rho / scalars[0] * scalars[1] / scalars[2], scalars[2]
        for i in range(len(solution)):
            direction[i] = residual[i] + beta * (direction[i] - omega * image[i])
        matrix.multiply(direction, image)
        slope = matrix.add_up(inner(shadow, image))
        if rho == 0 or not abs(slope) > 0:
            return -1.0, done
        alpha = rho / slope
        norm = sqrt(matrix.add_up(advance(solution, residual, alpha, direction, image)))
        if norm <= goal:
            break
        matrix.multiply(residual, smoothed)
        along = matrix.add_up(inner(smoothed, residual))
        if not abs(along) > 0:
            return -1.0, done
        omega = along / matrix.add_up(inner(smoothed, smoothed))
        norm = sqrt(matrix.add_up(advance(solution, residual, omega, residual, smoothed)))
        scalars[0], scalars[1], scalars[2] = rho, alpha, omega
        if norm <= goal:
            break
    return norm, done
