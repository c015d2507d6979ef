"""A policy's linear system, and BiCGSTAB to solve it."""

from math import sqrt
from typing import Any, NamedTuple

from mdpkit.kernels.hints import any_order
from mdpkit.kernels.parts import takes_parts
from mdpkit.kernels.table import NONE, Array, Number, Table


class System(NamedTuple):
    """The matrix `diagonal - weights`, with each row's weights sorted around the diagonal."""

    starts: Array
    lows: Array  # row i has its earlier columns in starts[i]:lows[i]
    highs: Array  # and its later ones in highs[i]:starts[i + 1]; between them the weights are 0
    columns: Array
    weights: Array
    diagonal: Array


def fill_system(
    first: int, last: int, table: Table, discount: Number, leak: Number, rows: Array, rank: Array, system: System
) -> None:
    """I - discount * P for the given rows, with states renumbered by `rank`; `leak` is 1 - discount."""
    starts, lows, highs, columns, weights, diagonal = system
    for i in range(first, last):
        low, high, row = starts[i] + 0, starts[i + 1] + 0, rows[i]
        diagonal[i] = 1
        if row != NONE:
            leaving = 0  # summed rather than taken from 1, which would lose a tiny chance to leave
            for entry in range(table.starts[row], table.starts[row + 1]):
                j, weight = rank[table.successors[entry]], discount * table.probabilities[entry]
                if j < i:
                    columns[low], weights[low] = j, weight
                    low += 1
                elif j > i:
                    high -= 1
                    columns[high], weights[high] = j, weight
                leaving += weight if j != i else 0
            diagonal[i] = leak + leaving
        for gap in range(low, high):
            columns[gap], weights[gap] = i, 0
        lows[i], highs[i] = low, high


@any_order
def dot(system: System, first: int, last: int, vector: Array) -> float:
    total = 0.0
    for entry in range(first, last):
        total += system.weights[entry] * vector[system.columns[entry]]
    return total


@any_order
def factorise(system: System, relaxation: float, inverses: Array, onward: Array) -> None:
    """Invert the pivots D of the modified diagonal ILU, (D - L) D^-1 (D - U), which nearly keeps the row sums."""
    for i in range(len(inverses)):
        inverses[i] = 1 / (system.diagonal[i] - relaxation * dot(system, system.starts[i], system.lows[i], onward))
        later = 0.0
        for entry in range(system.highs[i], system.starts[i + 1]):
            later += system.weights[entry]
        onward[i] = later * inverses[i]


@any_order
def solve_lower(system: System, inverses: Array, vector: Array, result: Array) -> None:
    for i in range(len(vector)):
        result[i] = inverses[i] * (vector[i] + dot(system, system.starts[i], system.lows[i], result))


@any_order
def solve_upper(system: System, inverses: Array, vector: Array, result: Array) -> None:
    for i in range(len(vector) - 1, -1, -1):
        result[i] = vector[i] + inverses[i] * dot(system, system.highs[i], system.starts[i + 1], result)


@any_order
def multiply(system: System, inverses: Array, vector: Array, upper: Array, lower: Array, result: Array) -> None:
    """Apply (D - L)^-1 A (D - U)^-1 D by Eisenstat's trick, for the price of the two triangular solves."""
    solve_upper(system, inverses, vector, upper)
    for i in range(len(vector)):
        own = vector[i] + (system.diagonal[i] * inverses[i] - 2) * upper[i]
        lower[i] = own + inverses[i] * dot(system, system.starts[i], system.lows[i], lower)
        result[i] = upper[i] + lower[i]


class Alone(NamedTuple):
    """The peers of a process that holds the whole system: none. Compare `kernels.blocks.Peers`."""

    def pooled_sum(self, term: float) -> float:
        return term

    def couple(self, system: System, inverses: Array, upper: Array, lower: Array, result: Array) -> None:
        """Add to a product the part that comes from the unknowns of others."""


class Vectors(NamedTuple):
    """The state of BiCGSTAB, which lets a long solve return to Python and go on."""

    scalars: Array  # rho, alpha, omega
    solution: Array
    residual: Array
    shadow: Array
    direction: Array
    image: Array
    smoothed: Array
    upper: Array
    lower: Array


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
def bicgstab(
    system: System, inverses: Array, vectors: Vectors, peers: Any, goal: float, iterations: int
) -> tuple[float, int]:
    """Iterate until the preconditioned residual is down to `goal`; gives its norm, or -1 at a breakdown."""
    scalars, solution, residual, shadow, direction, image, smoothed, upper, lower = vectors
    norm, done = 0.0, 0
    while done < iterations:
        done += 1
        rho = peers.pooled_sum(inner(shadow, residual))
        beta, omega = rho / scalars[0] * scalars[1] / scalars[2], scalars[2]
        for i in range(len(solution)):
            direction[i] = residual[i] + beta * (direction[i] - omega * image[i])
        multiply(system, inverses, direction, upper, lower, image)
        peers.couple(system, inverses, upper, lower, image)
        slope = peers.pooled_sum(inner(shadow, image))
        if rho == 0 or not abs(slope) > 0:
            return -1.0, done
        alpha = rho / slope
        norm = sqrt(peers.pooled_sum(advance(solution, residual, alpha, direction, image)))
        if norm <= goal:
            break
        multiply(system, inverses, residual, upper, lower, smoothed)
        peers.couple(system, inverses, upper, lower, smoothed)
        along = peers.pooled_sum(inner(smoothed, residual))
        if not abs(along) > 0:
            return -1.0, done
        omega = along / peers.pooled_sum(inner(smoothed, smoothed))
        norm = sqrt(peers.pooled_sum(advance(solution, residual, omega, residual, smoothed)))
        scalars[0], scalars[1], scalars[2] = rho, alpha, omega
        if norm <= goal:
            break
    return norm, done
