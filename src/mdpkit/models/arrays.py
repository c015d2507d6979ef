"""Packs the arrays that MDPtoolbox and QuantEcon use."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError, check_choice
from mdpkit.kernels.table import INDEX, Array, Table, boundaries, frozen
from mdpkit.models.checks import Numbers
from mdpkit.models.labels import Label, Labels
from mdpkit.models.packing import Parts, checked_csr, number_array

LAYOUTS = {"ass": "P[a, s, s']", "sas": "P[s, a, s']"}


class _Pairs(NamedTuple):
    """A matrix, dense or sparse, with a row for each (state, action) pair, in any order."""

    matrix: Any
    states: Array
    actions: Array
    rewards: Any  # one for each row, or a matrix with one for each entry


def pack_arrays(
    P: Any,
    R: Any,
    layout: str | None,
    indices: tuple[Any, Any],
    labels: tuple[Iterable[Label] | None, Iterable[Label] | None],
    missing: float,
) -> Parts:
    """`missing` is the reward that marks an action which a state does not have."""
    listed = any(given is not None for given in indices)
    pairs = _listed_pairs(P, R, *indices) if listed else _all_pairs(P, R, layout)
    states = _labels(labels[0], pairs.matrix.shape[1], "state")
    actions = _labels(labels[1], int(pairs.actions.max(initial=-1)) + 1, "action")
    absent = pairs.rewards == missing
    absent = absent if absent.ndim == 1 else np.ravel(absent.sum(axis=1)) > 0
    rows = np.argsort(pairs.states, kind="stable")
    rows = rows[~absent[rows]]

    counts, successors, probabilities = _entries(pairs.matrix, rows)
    if pairs.rewards.ndim == 1:
        rewards, payoffs = pairs.rewards[rows], None
    else:
        payoffs = frozen(np.ravel(pairs.rewards[np.repeat(rows, counts), successors]))
        rewards = np.zeros(len(rows), payoffs.dtype)
    offsets = boundaries(np.bincount(pairs.states[rows], minlength=len(states)))
    table = Table.of(offsets, boundaries(counts), successors, probabilities, rewards)
    return Parts(states, actions, frozen(pairs.actions[rows].astype(INDEX)), Numbers(table, payoffs))


def _all_pairs(P: Any, R: Any, layout: str | None) -> _Pairs:
    check_choice("layout", chosen := layout or "ass", list(LAYOUTS))
    matrix, shape = _stacked(P, "P")
    if len(shape) != 3 or 0 in shape:
        advice = " With a row for each state-action pair, give s_indices and a_indices." * (len(shape) == 2)
        if len(shape) == 2 and isinstance(R, np.ndarray) and R.ndim == 3:  # QuantEcon's order
            advice = " The probabilities come first, and the rewards second."
        raise ModelError(f"P must have three axes, {LAYOUTS[chosen]}, not the shape {shape}.{advice}")
    n_states, n_actions = shape[chosen.index("s")], shape[chosen.index("a")]
    if n_states != shape[2]:
        other = "sas" if chosen == "ass" else "ass"
        advice = f' For {LAYOUTS[other]}, pass layout="{other}".' * (n_actions == shape[2])
        raise ModelError(f"P has the shape {shape}, which is not {LAYOUTS[chosen]}.{advice}")
    if layout is None and isinstance(P, np.ndarray) and P.shape == (n_states,) * 3 and (P.swapaxes(0, 1) != P).any():
        warnings.warn(
            f"P has as many actions as states, and is read as {LAYOUTS['ass']}, as MDPtoolbox has it. Pass"
            f' layout="ass" to confirm that, or layout="sas" for QuantEcon\'s {LAYOUTS["sas"]}.',
            stacklevel=4,
        )
    axes = np.indices(shape[:2]).reshape(2, -1)
    states, actions = axes[chosen.index("s")], axes[chosen.index("a")]
    rewards, given = _stacked(R, "R")
    if given == (n_states,):
        rewards = rewards[states]
    elif given == (n_states, n_actions):
        rewards = np.ravel(rewards[states, actions])
    elif given != shape:
        raise ModelError(
            f"R has the shape {given}. It must be {(n_states,)} for each state, {(n_states, n_actions)} for R[s, a],"
            f" or {shape} for each transition."
        )
    return _Pairs(matrix, states, actions, rewards)


def _listed_pairs(P: Any, R: Any, s_indices: Any, a_indices: Any) -> _Pairs:
    (matrix, shape), (rewards, given) = _stacked(P, "P"), _stacked(R, "R")
    if len(shape) != 2 or given not in (shape[:1], shape):
        raise ModelError(f"With s_indices, P and R must have a row for each pair, not the shapes {shape} and {given}.")
    states, actions = np.asarray(s_indices), np.asarray(a_indices)
    for name, indices, bound in (("s_indices", states, shape[1]), ("a_indices", actions, 2**31)):
        if indices.shape != shape[:1] or indices.dtype.kind not in "iu" or ((indices < 0) | (indices >= bound)).any():
            raise ModelError(f"{name} must be {shape[0]} whole numbers, each at least 0 and below {bound}.")
    states, actions = states.astype(np.int64), actions.astype(np.int64)
    pairs = np.sort(states << 31 | actions)
    for pair in pairs[1:][pairs[1:] == pairs[:-1]][:1].tolist():
        raise ModelError(f"State {pair >> 31}, action {pair % 2**31} is listed twice.")
    return _Pairs(matrix, states, actions, rewards)


def _stacked(given: Any, name: str) -> tuple[Any, tuple[int, ...]]:
    """An array with its first two axes made one if it has three, and the shape that it had."""
    if hasattr(given, "tocsr"):
        return _sparse(given), given.shape
    nested = isinstance(given, list | tuple) or (
        isinstance(given, np.ndarray) and given.dtype.hasobject and given.ndim == 1
    )
    if nested and any(hasattr(part, "tocsr") for part in given):
        from scipy import sparse

        matrices = [_sparse(part) for part in given]
        if len(shapes := {matrix.shape for matrix in matrices}) > 1:
            raise ModelError(f"The matrices of {name} differ in shape: {', '.join(map(str, shapes))}.")
        return sparse.vstack(matrices, format="csr"), (len(matrices), *shapes.pop())
    if any(map(np.ma.is_masked, given if nested else [given])):
        raise ModelError(f"{name} has masked entries. Mark a missing action with a reward of -inf, or a cost of inf.")
    try:
        array = np.asarray(list(given) if nested else given)
    except ValueError:
        raise ModelError(f"{name} is ragged: its rows differ in length.") from None

    def place(position: int) -> str:
        return f"{name}{[int(index) for index in np.unravel_index(position, array.shape)]}"

    numbers = number_array(array.ravel(), "entry", place)
    return numbers.reshape(
        (array.shape[0] * array.shape[1], array.shape[2]) if array.ndim == 3 else array.shape
    ), array.shape


def _sparse(given: Any) -> Any:
    from scipy import sparse

    matrix = sparse.csr_array(checked_csr(given))
    if (
        matrix.dtype.kind not in "fiub"
        or not 0 <= matrix.indices.min(initial=0) <= matrix.indices.max(initial=0) < matrix.shape[1]
    ):
        raise ModelError("A sparse matrix must hold real numbers, in columns that it has.")
    return matrix.astype(float, copy=False)


def _entries(matrix: Any, rows: Array) -> tuple[Array, Array, Array]:
    """How many entries each of the rows has, and their columns and values."""
    chosen = matrix[rows]
    if not isinstance(chosen, np.ndarray):
        return np.diff(chosen.indptr), chosen.indices, chosen.data
    stored = chosen != 0
    columns = np.broadcast_to(np.arange(chosen.shape[1], dtype=INDEX), chosen.shape)
    return np.count_nonzero(stored, axis=1), columns[stored], chosen[stored]


def _labels(given: Iterable[Label] | None, count: int, kind: str) -> Labels:
    labels = Labels.of(range(count) if given is None else given, kind)
    if len(labels) != count:
        raise ModelError(f"There are {len(labels)} {kind} labels for {count} {kind}s.")
    return labels
