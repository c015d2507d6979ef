"""Packs and unpacks the arrays that MDPtoolbox and QuantEcon use."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError, check_choice
from mdpkit.kernels.table import INDEX, Array, Table, boundaries, frozen
from mdpkit.models.builders.matrices import Stack, listed_parts
from mdpkit.models.builders.packing import Parts, by_name, whole_numbers
from mdpkit.models.checks import MOST_ROUNDED, RESIDUE, Numbers, row_sums
from mdpkit.models.labels import Label, Labels
from mdpkit.models.state_sets import state_set

LAYOUTS = {"ass": "P[a, s, s']", "sas": "P[s, a, s']", "ssa": "P[s, s', a]"}
MOST_DENSE = 2**28  # numbers that `to_arrays` writes out in full: 2 GiB


class _OwnCube(np.ndarray[Any, Any]):
    """A cube from `to_arrays`, whose layout is known. Views and copies of it do not inherit `layout`."""

    layout: str | None = None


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
    terminal: Any,
    missing: float,
) -> Parts:
    """`missing` is the reward that marks an action which a state does not have. In measures, either infinity does."""
    named = isinstance(R, Mapping)
    given = dict(R) if named else {"": R}
    if not given:
        raise ModelError("R names no measure. Give it as {measure: array}.")
    moves = Stack.of(P, "P")
    stacks = {name: Stack.of(each, f"R[{name!r}]" if named else "R") for name, each in given.items()}
    listed = any(given is not None for given in indices)
    layout = layout or (P.layout if isinstance(P, _OwnCube) else None)
    paying = {
        name: _listed_pairs(moves, paid, *indices) if listed else _all_pairs(moves, paid, layout or "ass")
        for name, paid in stacks.items()
    }
    pairs = next(iter(paying.values()))
    states = _labels(labels[0], pairs.moves.shape[-1], "state")
    actions = _labels(labels[1], int(pairs.actions.max()) + 1 if len(pairs.actions) else 0, "action")
    ends = state_set(() if terminal is None else terminal, states, {})
    absent = pairs.moves.empty_rows() | ends[pairs.states]
    for name, paid in stacks.items():
        if layout is None and not listed:
            _refuse_ambiguous_cube(moves, paid, ends, missing)
            _refuse_ambiguous_list(P, given[name], pairs.moves.shape, paid)
        if not listed and np.prod(paid.shape) == len(states):
            _refuse_lost_reward(paid.dense().ravel(), ends, states)
        for mark in (missing, -missing) if named else (missing,):
            absent |= _marked(paying[name], mark)
    rows = np.argsort(pairs.states, kind="stable")
    rows = rows[~absent[rows]] if absent.any() else rows
    counts = np.bincount(pairs.states[rows], minlength=len(states))
    _refuse_free_exits(np.flatnonzero((counts == 0) & ~ends), states)

    starts, successors, probabilities = pairs.moves.entries(rows)
    if moves.precision > RESIDUE:
        probabilities = _without_rounding(starts, probabilities, moves.precision)
    by_outcome = any(isinstance(each.rewards, Stack) for each in paying.values())
    payers = np.repeat(rows, np.diff(starts)) if by_outcome else rows
    columns = {
        name: each.rewards.at(payers, successors) if isinstance(each.rewards, Stack) else each.rewards[payers]
        for name, each in paying.items()
    }
    amounts = frozen(by_name(columns) if named else columns[""])
    rewards, payoffs = (np.zeros(len(rows), amounts.dtype), amounts) if by_outcome else (amounts, None)
    table = Table.of(boundaries(counts), starts, successors, probabilities, rewards)
    return Parts(states, actions, frozen(pairs.actions[rows]), Numbers(table, payoffs))


def _refuse_free_exits(stuck: Array, states: Labels) -> None:
    if len(stuck):
        which = f"State {states.listing(stuck)} has" if len(stuck) == 1 else f"States {states.listing(stuck)} have"
        raise ModelError(
            f"{which} no feasible action. For an end, which is worth 0, pass terminal=[{states.listing(stuck)}]."
            " Otherwise give the state an action, or remove it and the actions that lead to it."
        )


def _refuse_lost_reward(rewards: Array, ends: Array, states: Labels) -> None:
    """Some books pay an end's own reward on arrival. Here it would never be paid."""
    own = ends & np.isfinite(rewards.astype(float)) & (rewards != 0) & ~np.isin(rewards, rewards[~ends])
    if own.any():
        state = int(own.argmax())
        raise ModelError(
            f"State {states[state]!r} is terminal, so its R of {rewards[state]} would never be paid. Set it to 0, and"
            " pay it on the transitions into that state, with R in the shape of P."
        )


def _without_rounding(starts: Array, probabilities: Array, precision: float) -> Array:
    """Mend the sums and the residues that a short type of float leaves."""
    probabilities = np.where((probabilities < 0) & (probabilities > -2 * precision), 0, probabilities)
    sums = row_sums(starts, probabilities)
    return np.asarray(probabilities / np.repeat(np.where(abs(sums - 1) <= 4 * precision, sums, 1), np.diff(starts)))


def _marked(pairs: _Pairs, missing: float) -> Array:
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


def _refuse_ambiguous_cube(P: Stack, R: Stack, ends: Array, missing: float) -> None:
    """With as many actions as states, an array fits every layout, and may be another model in each."""
    if not P.is_dense or len(set(P.shape)) > 1:
        return

    def reading(layout: str) -> tuple[int, list[Array]]:
        """How many rows are no distribution, and the numbers in the order of states and then actions."""
        pairs = _all_pairs(P, R, layout)
        order = np.argsort(pairs.states, kind="stable")
        order = order[~(_marked(pairs, missing) | ends[pairs.states])[order]]
        moves = pairs.moves.blocks[0][order].astype(float)
        paid = pairs.rewards.dense().reshape(-1, len(ends)) if isinstance(pairs.rewards, Stack) else pairs.rewards
        fits = abs(moves.sum(axis=1) - 1) < MOST_ROUNDED
        return int((~fits).sum()), [moves, paid[order].astype(float)]

    faults, numbers = reading("ass")
    for layout in ("sas", "ssa"):
        other_faults, others = reading(layout)
        same = all(np.array_equal(one, other, equal_nan=True) for one, other in zip(numbers, others, strict=True))
        if other_faults <= faults and not same:
            raise ModelError(
                "P has as many actions as states, so its shape does not show the order of its axes. Pass"
                f' layout="ass" for {LAYOUTS["ass"]} (pymdptoolbox), layout="sas" for {LAYOUTS["sas"]} (QuantEcon),'
                f' or layout="ssa" for {LAYOUTS["ssa"]} (R and Matlab).'
            )


def _refuse_ambiguous_list(P: Any, R: Any, shape: tuple[int, ...], paid: Stack) -> None:
    """Beside a list of matrices by action, a square list of rewards may well go by action too."""
    rows = listed_parts(R)
    if not rows or paid.shape != shape[:2] or shape[0] != shape[1]:
        return
    holds_arrays = any(hasattr(part, "shape") for part in (*rows, *(listed_parts(P) or ())))
    rewards = paid.dense().astype(float)
    if holds_arrays and not np.array_equal(rewards, rewards.T, equal_nan=True):
        raise ModelError(
            "R is a square list, which may go by state or by action. If it has a row for each state, as R[s, a], pass"
            ' layout="ass". If it has one for each action, pass np.transpose(R) instead of R.'
        )


def _all_pairs(P: Stack, R: Stack, layout: str) -> _Pairs:
    check_choice("layout", layout, list(LAYOUTS))
    if len(shape := P.shape) != 3 or 0 in shape:
        advice = ""
        if len(shape) == 2 and len(R.shape) == 3:  # QuantEcon's order
            advice = " The probabilities come first, and the rewards second."
        elif len(shape) == 2:
            advice = " With a row for each state-action pair, give s_indices and a_indices."
        raise ModelError(f"P must have three axes, {LAYOUTS[layout]}, not the shape {shape}.{advice}")
    if layout == "ssa" and not P.is_dense:  # a cell array of sparse matrices still has one for each action
        layout = "ass"
    fitting = [name for name in LAYOUTS if shape[name.index("s")] == shape[name.rindex("s")]]
    if layout not in fitting:
        advice = "".join(f' For {LAYOUTS[name]}, pass layout="{name}".' for name in fitting)
        raise ModelError(f"P has the shape {shape}, which is not {LAYOUTS[layout]}.{advice}")
    n_states, n_actions = shape[layout.index("s")], shape[layout.index("a")]
    if layout == "ssa":
        P, R = P.last_axis_first(), R.last_axis_first() if R.shape == shape else R
    first, second = np.indices(P.shape[:2], INDEX).reshape(2, -1)
    states, actions = (first, second) if layout == "sas" else (second, first)
    if R.shape == (n_states, n_actions):
        return _Pairs(P, states, actions, R.dense()[states, actions])
    if R.shape in ((n_states,), (n_states, 1), (1, n_states)):
        return _Pairs(P, states, actions, R.dense().ravel()[states])
    if R.shape != P.shape:
        advice = " If it has a row for each action, pass np.transpose(R)." if R.shape == (n_actions, n_states) else ""
        raise ModelError(
            f"R has the shape {R.shape}. It must be {(n_states,)} for each state, {(n_states, n_actions)} for R[s, a],"
            f" or {shape} for each transition.{advice}"
        )
    return _Pairs(P, states, actions, R)


def _listed_pairs(P: Stack, R: Stack, s_indices: Any, a_indices: Any) -> _Pairs:
    if len(shape := P.shape) != 2 or R.shape not in (shape[:1], shape):
        advice = " The probabilities come first, and the rewards second." if shape == R.shape[:1] else ""
        raise ModelError(
            f"With s_indices, P and R must have a row for each pair, not the shapes {shape} and {R.shape}.{advice}"
        )
    states, actions = whole_numbers(s_indices), whole_numbers(a_indices)
    for name, indices, bound in (("s_indices", states, shape[1]), ("a_indices", actions, 2**31)):
        if indices.shape != shape[:1] or indices.dtype.kind not in "iu" or ((indices < 0) | (indices >= bound)).any():
            raise ModelError(f"{name} must be {shape[0]} whole numbers, each at least 0 and below {bound}.")
    states, actions = states.astype(INDEX), actions.astype(INDEX)
    pairs = np.sort(states.astype(np.int64) << 31 | actions)
    if len(repeated := pairs[1:][pairs[1:] == pairs[:-1]]):
        pair = int(repeated[0])
        raise ModelError(f"State {pair >> 31}, action {pair % 2**31} is listed twice.")
    return _Pairs(P, states, actions, R if R.shape == shape else R.dense())


def unpack_arrays(table: Table, codes: Array, n_actions: int, sign: int, sparse: bool) -> tuple[Any, Array]:
    """`P[a, s, s']` and `R[s, a]`. Every row of `P` is a distribution, as other libraries demand."""
    n_states, n_actions, owners = table.n_states, max(n_actions, 1), table.owners()
    if not sparse and n_actions * n_states**2 > MOST_DENSE:
        raise ModelError(f"A dense P would have more than {MOST_DENSE:,} numbers. Use to_arrays(sparse=True).")
    R = np.full((n_states, n_actions), -np.inf)
    R[owners, codes] = table.rewards
    staying = np.flatnonzero(np.isinf(R).T)
    R[table.terminal] = 0
    rows = np.concatenate([np.repeat(codes.astype(int) * n_states + owners, np.diff(table.starts)), staying])
    columns = np.concatenate([table.successors, staying % n_states])
    chances = np.concatenate([table.probabilities, np.ones(len(staying))])
    if sparse:
        from scipy.sparse import csr_array

        stacked = csr_array((chances, (rows, columns)), (n_actions * n_states, n_states))
        return [stacked[first : first + n_states] for first in range(0, stacked.shape[0], n_states)], 0 + sign * R
    P = np.bincount(rows * n_states + columns, chances, n_actions * n_states**2).reshape(n_actions, n_states, n_states)
    if n_actions != n_states:
        return P, 0 + sign * R
    cube = P.view(_OwnCube)
    cube.layout = "ass"
    return cube, 0 + sign * R


def _labels(given: Iterable[Label] | None, count: int, kind: str) -> Labels:
    labels = Labels.of(range(count) if given is None else given, kind)
    if len(labels) != count:
        raise ModelError(f"There are {len(labels)} {kind} labels for {count} {kind}s.")
    return labels
