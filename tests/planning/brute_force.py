"""Optima found by trying every deterministic policy in fractions, with no code of the solver's."""

from fractions import Fraction
from itertools import product
from math import inf

from hypothesis import strategies as st

SWINGS = object()  # the total of a policy that has none


@st.composite
def small_models(draw, rewards=(0, 0, 0, 1, -1, -1, 2, -3, Fraction(1, 10))):
    """{state: [[(next_state, probability, reward), ...] for each action]}, rich in ties, loops and dead ends."""
    n = draw(st.integers(1, 5))

    def action():
        outcomes = draw(
            st.lists(st.tuples(st.integers(0, n - 1), st.sampled_from([1, 1, 2, 7])), min_size=1, max_size=3)
        )
        total, common = sum(weight for _, weight in outcomes), draw(st.booleans())
        paid = [draw(st.sampled_from(rewards)) for _ in outcomes]
        return [(t, Fraction(w, total), paid[0 if common else k]) for k, (t, w) in enumerate(outcomes)]

    return {state: [action() for _ in range(draw(st.sampled_from([0, 1, 2, 2, 3])))] for state in range(n)}


def rows_of(model, kind=Fraction):
    return [(s, a, t, kind(p), kind(r)) for s in model for a, action in enumerate(model[s]) for t, p, r in action]


def policies(model):
    return product(*(range(len(model[state])) or [None] for state in model))


def chain(model, policy):
    """P and r, with terminal states absorbing."""
    n = len(model)
    moves, rewards = [[Fraction(0)] * n for _ in range(n)], [Fraction(0)] * n
    for s, a in enumerate(policy):
        for t, p, r in [(s, 1, 0)] if a is None else model[s][a]:
            moves[s][t] += p
            rewards[s] += p * r
    return moves, rewards


def solve_linear(matrix, constants):
    """Gauss-Jordan; free unknowns are 0."""
    rows, pivots = [[*row, constant] for row, constant in zip(matrix, constants, strict=True)], {}
    for column in range(len(matrix[0])):
        top = next((i for i, row in enumerate(rows) if i not in pivots.values() and row[column]), None)
        if top is not None:
            pivots[column], rows[top] = top, [x / rows[top][column] for x in rows[top]]
            for i, row in enumerate(rows):
                if i != top and row[column]:
                    rows[i] = [x - row[column] * y for x, y in zip(row, rows[top], strict=True)]
    return [rows[pivots[column]][-1] if column in pivots else Fraction(0) for column in range(len(matrix[0]))]


def discounted(model, policy, discount):
    moves, rewards = chain(model, policy)
    return solve_linear([[(s == t) - discount * p for t, p in enumerate(moves[s])] for s in model], rewards)


def gain_and_bias(model, policy):
    """From (I - P) g = 0, g + (I - P) h = r and h + (I - P) w = 0."""
    moves, rewards = chain(model, policy)
    n, zero = len(model), [Fraction(0)] * len(model)
    unit = [[Fraction(s == t) for t in model] for s in model]
    less = [[unit[s][t] - moves[s][t] for t in model] for s in model]
    matrix = [less[s] + zero + zero for s in model]
    matrix += [unit[s] + less[s] + zero for s in model] + [zero + unit[s] + less[s] for s in model]
    solution = solve_linear(matrix, zero + rewards + zero)
    return solution[:n], solution[n : 2 * n]


def total(model, policy):
    moves, rewards = chain(model, policy)
    reach = {s: {s} | {t for t in model if moves[s][t]} for s in model}
    for _ in model:
        reach = {s: set().union(*(reach[t] for t in reach[s])) for s in model}
    recurrent = {s for s in model if all(s in reach[t] for t in reach[s])}
    gain, bias = gain_and_bias(model, policy)

    def value(state):
        ends = reach[state] & recurrent
        signs = {inf if gain[t] > 0 else -inf for t in ends if gain[t]}
        if len(signs) == 1:
            return signs.pop()
        return SWINGS if signs or any(rewards[t] for t in ends) else bias[state]

    return [value(state) for state in model]


def best(earnings):
    """State by state, over the policies that have a value there."""
    return [max((v for v in column if v is not SWINGS), default=-inf) for column in zip(*earnings, strict=True)]


def finite_horizon(model, discount, horizon):
    values = [Fraction(0)] * len(model)
    for _ in range(horizon):
        backups = [[sum(p * (r + discount * values[t]) for t, p, r in action) for action in model[s]] for s in model]
        values = [max(q, default=Fraction(0)) for q in backups]
    return values
