"""Gaussian elimination in fractions, on sparse equations."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from heapq import heapify, heappop, heappush

import numpy as np

from mdpkit import progress
from mdpkit.errors import ModelError
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import Array

MAX_WORK = 6 * 10**10  # several minutes; see `_cost`

_allowed: ContextVar[list[int] | None] = ContextVar("allowed", default=None)


@contextmanager
def allowing(work: int) -> Iterator[None]:
    """Allow all the eliminations inside the block this much work together, and then raise a TimeoutError."""
    token = _allowed.set([work])
    try:
        yield
    finally:
        _allowed.reset(token)


def eliminate(system: System, constants: Array) -> Array:
    """Solve exactly. Taking the least connected unknown first keeps the equations sparse."""
    n = len(constants)
    links = [_links(system, i) for i in range(n)]
    users: list[set[int]] = [set() for _ in range(n)]
    for i, equation in enumerate(links):
        for j in equation:
            users[j].add(i)
    diagonal, solution = [Fraction(number) for number in system.diagonal], constants.tolist()
    queue = [(len(links[i]) * len(users[i]), i) for i in range(n)]
    heapify(queue)
    order: dict[int, None] = {}
    left = _allowed.get() or [MAX_WORK]
    while queue:
        fill, i = heappop(queue)
        if i in order or fill != len(links[i]) * len(users[i]):
            continue
        order[i] = None
        for j in links[i]:
            links[i][j] /= diagonal[i]
            users[j].remove(i)
        solution[i] /= diagonal[i]
        for user in users[i]:
            weight = links[user].pop(i)
            solution[user] += weight * solution[i]
            for j, share in links[i].items():
                if j == user:
                    diagonal[j] -= weight * share
                else:
                    links[user][j] = links[user].get(j, 0) + weight * share
                    users[j].add(user)
            left[0] -= _cost(solution[user]) + sum(_cost(links[user].get(j, diagonal[j])) for j in links[i])
        for j in users[i] | links[i].keys():
            heappush(queue, (len(links[j]) * len(users[j]), j))
        left[0] -= (len(links[i]) + 1) * _cost(diagonal[i])
        _check_work(left[0], len(order), 2 * n)
    for done, i in enumerate(reversed(order), n + 1):
        solution[i] += sum(share * solution[j] for j, share in links[i].items())
        left[0] -= sum(_cost(solution[j]) for j in links[i])
        _check_work(left[0], done, 2 * n)
    return np.array(solution, object)


def _cost(number: Fraction) -> int:
    """The work of a product and a sum. Reducing a long fraction takes as long as the square of its length."""
    bits = number.denominator.bit_length()
    return 500 + bits + bits**2 // 2000


def _links(system: System, i: int) -> dict[int, Fraction]:
    links: dict[int, Fraction] = {}
    entries = slice(system.starts[i], system.starts[i + 1])
    for j, weight in zip(system.columns[entries].tolist(), system.weights[entries], strict=True):
        if weight:
            links[j] = links.get(j, 0) + weight
    return links


def _check_work(left: int, done: int, steps: int) -> None:
    progress.report(f"solving in fractions: step {done:,} of {steps:,}")
    if left < 0 and _allowed.get():
        raise TimeoutError
    if left < 0:
        raise ModelError("The fractions of this model grow too long to solve it exactly. Solve it in floats.")
