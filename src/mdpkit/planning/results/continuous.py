"""Where a process in continuous time is after a while, by Jensen's uniformisation."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array, Table

MOST_DENSE = 3000  # states
MOST_WORK = 2 * 10**10  # transitions followed
MOST_TICKS = 500  # in one series: the chance of no tick at all must not underflow
NEGLIGIBLE = 1e-18


def distributions(chain: Table, start: Array, ticks: float, steps: int) -> Iterator[Array]:
    """At the start, and after each of some steps in which the clock ticks so many times on average."""
    n, lengths = chain.n_states, np.diff(chain.starts[chain.offsets])
    sources, resting = np.repeat(np.arange(n), lengths), chain.terminal
    sparse_work = steps * (ticks + 20) * (chain.size + 1000)
    if n <= MOST_DENSE and n**3 * (20 + math.log2(1 + ticks)) < 100 * sparse_work:
        tick = np.diag(resting.astype(float))
        np.add.at(tick, (sources, chain.successors), chain.probabilities)
        advance = _by_squaring(tick, ticks).__rmatmul__
    elif sparse_work <= MOST_WORK:

        def one_tick(where: Array) -> Array:
            return np.asarray(where * resting + np.bincount(chain.successors, where[sources] * chain.probabilities, n))

        def advance(where: Array) -> Array:  # type: ignore[misc]
            for _ in range(parts := math.ceil(ticks / MOST_TICKS)):
                where = _poisson_mean(one_tick, where, ticks / parts)
            return where

    else:
        raise ModelError(f"Rates this quick can be followed for so long only in models of up to {MOST_DENSE:,} states.")
    yield (where := start)
    for _ in range(steps):
        yield (where := advance(where))


def _by_squaring(tick: Array, ticks: float) -> Array:
    """The matrix of a whole step. Its cost grows only with the logarithm of the rates."""
    squarings = max(0, math.ceil(math.log2(ticks)))
    matrix = _poisson_mean(tick.__rmatmul__, np.eye(len(tick)), ticks / 2**squarings)
    for _ in range(squarings):
        matrix = matrix @ matrix
        matrix /= matrix.sum(axis=1, keepdims=True)  # or each squaring would double the rounding in the sums
    return matrix


def _poisson_mean(one_tick: Callable[[Array], Array], where: Array, mean: float) -> Array:
    """The mean result of a Poisson number of ticks."""
    count, chance = 0, math.exp(-mean)
    total = chance * where
    while count < mean or chance > NEGLIGIBLE:
        count, where = count + 1, one_tick(where)
        chance *= mean / count
        total += chance * where
    return total
