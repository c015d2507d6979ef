"""Packs the arrays that MDPtoolbox and QuantEcon use."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError, check_choice
from mdpkit.kernels.table import INDEX, Array, Table, boundaries, frozen
from mdpkit.models.builders.matrices import Stack
from mdpkit.models.builders.packing import Parts
from mdpkit.models.checks import SUM_TOLERANCE, Numbers
from mdpkit.models.labels import Label, Labels

LAYOUTS = {"ass": "P[a, s, s']", "sas": "P[s, a, s']"}


class _Pairs(NamedTuple):
    """A row for each (state, action) pair, in any order."""

    moves: Stack
    states: Array
    actions: Array
    rewards: Array | Stack  # one for each row, or for each entry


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
    given = Stack.of(P, "P"), Stack.of(R, "R")
    pairs = _listed_pairs(*given, *indices) if listed else _all_pairs(*given, layout)
    absent = _absent(pairs, missing)
    if layout is None and not listed:
        _question_layout(pairs, absent)
    states = _labels(labels[0], pairs.moves.shape[-1], "state")
    actions = _labels(labels[1], int(pairs.actions.max()) + 1 if len(pairs.actions) else 0, "action")
    rows = np.argsort(pairs.states, kind="stable")
    rows = rows[~absent[rows]] if absent.any() else rows

    starts, successors, probabilities = pairs.moves.entries(rows)
    if isinstance(pairs.rewards, Stack):
        payoffs = frozen(pairs.rewards.at(np.repeat(rows, np.diff(starts)), successors))
        rewards = np.zeros(len(rows), payoffs.dtype)
    else:
        rewards, payoffs = pairs.rewards[rows], None
    offsets = boundaries(np.bincount(pairs.states[rows], minlength=len(states)))
    table = Table.of(offsets, starts, successors, probabilities, rewards)
    return Parts(states, actions, frozen(pairs.actions[rows]), Numbers(table, payoffs))


def _absent(pairs: _Pairs, missing: float) -> Array:
    """Whether each pair is marked as missing. A mark on just the moves that it never makes leaves an action in."""
    if not isinstance(pairs.rewards, Stack):
        return np.asarray(pairs.rewards == missing)
    absent = pairs.rewards.rows_holding(missing)
    marked = np.flatnonzero(absent)
    starts, successors, probabilities = pairs.moves.entries(marked)
    possible = probabilities != 0
    rows = np.repeat(marked, np.diff(starts))[possible]
    absent[rows] = False
    absent[rows[pairs.rewards.at(rows, successors[possible]) == missing]] = True
    return absent


def _question_layout(pairs: _Pairs, absent: Array) -> None:
    """With as many actions as states, QuantEcon's array fits the default layout too, and is another model in it."""
    size = pairs.moves.shape[0]
    if not pairs.moves.is_dense or pairs.moves.shape != (size,) * 3:
        return
    cube = pairs.moves.dense()
    sums = cube.sum(axis=2)[pairs.states, pairs.actions][~absent]  # were it P[s, a, s']
    if (abs(sums - 1) > SUM_TOLERANCE).any() or (cube == cube.swapaxes(0, 1)).all():
        return
    doubt = "P has as many actions as states"
    choice = f'layout="ass" for MDPtoolbox\'s {LAYOUTS["ass"]}, or layout="sas" for QuantEcon\'s {LAYOUTS["sas"]}'
    if absent.any():
        raise ModelError(f"{doubt}, and R marks missing actions as QuantEcon does. Pass {choice}.")
    if (cube == cube[0]).all():
        raise ModelError(f"{doubt}, and in the default layout all actions would move alike. Pass {choice}.")
    warnings.warn(f"{doubt}, and is read as {LAYOUTS['ass']}. Pass {choice}.", stacklevel=4)


def _all_pairs(P: Stack, R: Stack, layout: str | None) -> _Pairs:
    check_choice("layout", chosen := layout or "ass", list(LAYOUTS))
    if len(shape := P.shape) != 3 or 0 in shape:
        advice = " With a row for each state-action pair, give s_indices and a_indices." * (len(shape) == 2)
        if len(shape) == 2 and len(R.shape) == 3:  # QuantEcon's order
            advice = " The probabilities come first, and the rewards second."
        raise ModelError(f"P must have three axes, {LAYOUTS[chosen]}, not the shape {shape}.{advice}")
    n_states, n_actions = shape[chosen.index("s")], shape[chosen.index("a")]
    if n_states != shape[2]:
        other = "sas" if chosen == "ass" else "ass"
        advice = f' For {LAYOUTS[other]}, pass layout="{other}".' * (n_actions == shape[2])
        raise ModelError(f"P has the shape {shape}, which is not {LAYOUTS[chosen]}.{advice}")
    axes = np.indices(shape[:2], INDEX).reshape(2, -1)
    states, actions = axes[chosen.index("s")], axes[chosen.index("a")]
    if R.shape == (n_states,):
        return _Pairs(P, states, actions, R.dense()[states])
    if R.shape == (n_states, n_actions):
        return _Pairs(P, states, actions, np.ravel(R.dense() if chosen == "sas" else R.dense().T))
    if R.shape != shape:
        raise ModelError(
            f"R has the shape {R.shape}. It must be {(n_states,)} for each state, {(n_states, n_actions)} for R[s, a],"
            f" or {shape} for each transition."
        )
    return _Pairs(P, states, actions, R)


def _listed_pairs(P: Stack, R: Stack, s_indices: Any, a_indices: Any) -> _Pairs:
    if len(shape := P.shape) != 2 or R.shape not in (shape[:1], shape):
        advice = " The probabilities come first, and the rewards second." * (shape == R.shape[:1])
        raise ModelError(
            f"With s_indices, P and R must have a row for each pair, not the shapes {shape} and {R.shape}.{advice}"
        )
    states, actions = np.asarray(s_indices), np.asarray(a_indices)
    for name, indices, bound in (("s_indices", states, shape[1]), ("a_indices", actions, 2**31)):
        if indices.shape != shape[:1] or indices.dtype.kind not in "iu" or ((indices < 0) | (indices >= bound)).any():
            raise ModelError(f"{name} must be {shape[0]} whole numbers, each at least 0 and below {bound}.")
    states, actions = states.astype(INDEX), actions.astype(INDEX)
    pairs = np.sort(states.astype(np.int64) << 31 | actions)
    for pair in pairs[1:][pairs[1:] == pairs[:-1]][:1].tolist():
        raise ModelError(f"State {pair >> 31}, action {pair % 2**31} is listed twice.")
    return _Pairs(P, states, actions, R if R.shape == shape else R.dense())


def _labels(given: Iterable[Label] | None, count: int, kind: str) -> Labels:
    labels = Labels.of(range(count) if given is None else given, kind)
    if len(labels) != count:
        raise ModelError(f"There are {len(labels)} {kind} labels for {count} {kind}s.")
    return labels
