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

MAX_WORK = 3 * 10**10  # bits of the numbers handled: several minutes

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
        for j in users[i] | links[i].keys():
            heappush(queue, (len(links[j]) * len(users[j]), j))
        left[0] -= (fill + 1) * (500 + diagonal[i].denominator.bit_length() + solution[i].denominator.bit_length())
        _check_work(left[0], len(order), n)
    for i in reversed(order):
        solution[i] += sum(share * solution[j] for j, share in links[i].items())
    return np.array(solution, object)


def _links(system: System, i: int) -> dict[int, Fraction]:
    links: dict[int, Fraction] = {}
    entries = slice(system.starts[i], system.starts[i + 1])
    for j, weight in zip(system.columns[entries].tolist(), system.weights[entries], strict=True):
        if weight:
            links[j] = links.get(j, 0) + weight
    return links


def _check_work(left: int, done: int, n: int) -> None:
    progress.report(f"solving in fractions: {done:,} of {n:,} unknowns")
    if left < 0 and _allowed.get():
        raise TimeoutError
    if left < 0:
        raise ModelError("The fractions of this model grow too long to solve it exactly. Solve it in floats.")
