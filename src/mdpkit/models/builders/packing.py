"""Packs transitions into the arrays of a table."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import chain, count
from numbers import Real
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, Array, Table, boundaries, frozen
from mdpkit.models.checks import MAX_ENTRIES, Numbers
from mdpkit.models.labels import Label, Labels
from mdpkit.rational import fraction

COLUMNS = ("state", "action", "next_state", "probability", "reward")
MAX_MEASURES = 200
UNNAMED = "the reward {!r} names no measure, but other rewards do. Give it as {{measure: number}}."


class Parts(NamedTuple):
    """What a builder hands to `MDP`, unchecked, with rewards or costs as the user gave them.

    With named measures, each reward is a NumPy record that has a field for each of them: see `reward_array`.
    """

    states: Labels
    actions: Labels
    action_codes: Array | None  # each row's position in `actions`; None means its position in its state
    numbers: Numbers
    origin: Callable[[int, int], str] | None = None  # says where a state's action stands in a file, by their positions
    notes: tuple[str, ...] = ()
    labels: Mapping[str, Array] = {}  # named sets of states, as a boolean for each state
    slip: str = ""  # names a state that may be mistyped. The model can then be read and saved, but not solved

    def place(self, row: int) -> str:
        """Names a row in a message."""
        offsets = self.numbers.table.offsets
        state = int(np.searchsorted(offsets, row, side="right")) - 1
        code = row - int(offsets[state]) if self.action_codes is None else int(self.action_codes[row])
        origin = f"{self.origin(state, code)}: " if self.origin else ""
        return f"{origin}State {self.states[state]!r}, action {self.actions[code]!r}"


def pack_transitions(rows: Iterable[Sequence[Any]], states: Iterable[Label] = (), weight: str = "probability") -> Parts:
    """From labelled rows of (state, action, next_state, probability, reward)."""
    listed = listed_rows(rows)
    positions: dict[Label, int] = defaultdict(count().__next__)  # a new label gets the next number
    codes: dict[Label, int] = defaultdict(count().__next__)
    try:
        for state in states:
            positions[state]
        sources, actions, successors = (
            np.fromiter(map(numbering.__getitem__, map(itemgetter(column), listed)), INDEX, len(listed))
            for column, numbering in enumerate((positions, codes, positions))
        )
    except TypeError as error:
        raise ModelError(f"States and actions must be hashable, such as strings or tuples: {error}.") from None
    if any(isinstance(label, float) and label != label for label in (*positions, *codes)):
        raise ModelError("A state or an action is NaN, which is how pandas reads an empty cell, or the text NA.")

    def place(entry: int) -> str:
        return f"State {listed[entry][0]!r}, action {listed[entry][1]!r}"

    probabilities = number_array(map(itemgetter(3), listed), weight, place)
    payoffs = reward_array(list(map(itemgetter(4), listed)), place)
    labels = Labels(tuple(positions)), Labels(tuple(codes), "action")
    return pack_outcomes(*labels, sources, actions, successors, probabilities, payoffs)


def listed_rows(rows: Any, columns: Sequence[str] = COLUMNS) -> list[Sequence[Any]]:
    """The rows, each a tuple or a list of five."""
    if hasattr(rows, "itertuples"):
        raise ModelError(
            f"From a data frame, pass frame[{list(columns)}].itertuples(index=False), and minimize=True for costs."
        )
    if isinstance(rows, str) or not isinstance(rows, Iterable):
        raise ModelError(f"Expected rows of ({', '.join(columns)}), not {rows!r}. `mk.load` reads a file.")
    listed = list(rows)
    if set(map(type, listed)) <= {tuple, list} and set(map(len, listed)) <= {len(columns)}:
        return listed
    for number, row in enumerate(listed, 1):
        if isinstance(row, str | Mapping | Set) or not hasattr(row, "__len__") or len(row) != len(columns):
            raise ModelError(f"Row {number} must be ({', '.join(columns)}), not {row!r}.")
    return [row.tolist() if hasattr(row, "tolist") else tuple(row) for row in listed]


def pack_outcomes(
    states: Labels,
    action_labels: Labels,
    sources: Array,
    actions: Array,
    successors: Array,
    probabilities: Array,
    payoffs: Array,
) -> Parts:
    """From one entry for each outcome, in any order, with states and actions as positions in their labels.

    A state's actions come in the order of their first outcomes.
    """
    changes = np.ones(len(sources), bool)
    changes[1:] = (sources[1:] != sources[:-1]) | (actions[1:] != actions[:-1])
    heads = np.flatnonzero(changes)  # where each run of one pair begins
    pairs = sources[heads].astype(np.int64) * len(action_labels) + actions[heads]
    lengths = np.diff(heads, append=len(sources))
    if not (pairs[1:] > pairs[:-1]).all():
        _, firsts, pair_of_run = np.unique(pairs, return_index=True, return_inverse=True)
        order = np.lexsort((firsts, sources[heads[firsts]]))
        if not np.array_equal(firsts[order], np.arange(len(heads))):
            rows = np.repeat(np.argsort(order)[pair_of_run], lengths)
            grouped = np.argsort(rows, kind="stable")
            successors, probabilities, payoffs = successors[grouped], probabilities[grouped], payoffs[grouped]
            heads, lengths = heads[firsts[order]], np.bincount(rows)
    offsets = boundaries(np.bincount(sources[heads], minlength=len(states)))
    table = Table.of(offsets, boundaries(lengths), successors, probabilities, np.zeros(len(heads), payoffs.dtype))
    return Parts(states, action_labels, frozen(actions[heads].astype(INDEX)), Numbers(table, frozen(payoffs)))


def pack_sparse(
    transitions: Any, rewards: Any, offsets: Any, states: Iterable[Label] | None, copy: bool, block: range | None = None
) -> Parts:
    """From a matrix with a row for each (state, action) pair: of all states, or of a `block` of them."""
    matrix = checked_csr(transitions, "transitions")
    n_rows, n_states = matrix.shape if block is None else (matrix.shape[0], len(block))
    offsets = whole_numbers(offsets)
    if offsets.shape != (n_states + 1,) or offsets.dtype.kind != "i":
        count = "the matrix has columns" if block is None else "the block has states"
        raise ModelError(f"offsets must be {n_states + 1} whole numbers, one more than {count}.")
    if not _rises(offsets, n_rows):
        raise ModelError(f"offsets must rise from 0 to {n_rows}, the number of rows of the matrix.")
    rewards = row_rewards(rewards, n_rows, "Row {}".format)
    labels = Labels.of(range(n_states) if states is None else states)
    if len(labels) != n_states:
        raise ModelError(f"There are {len(labels)} state labels for the {n_states} columns of the matrix.")
    entries = slice(matrix.indptr[-1])
    probabilities = number_array(matrix.data[entries], "probability", "Entry {}".format)
    arrays = [matrix.indptr, matrix.indices[entries], probabilities, rewards]
    table = Table.of(offsets, *(array.copy() if copy else array for array in arrays))
    most_actions = int(np.diff(table.offsets).max(initial=0))
    return Parts(labels, Labels(range(most_actions), "action"), None, Numbers(table))


def checked_csr(given: Any, name: str) -> Any:
    """A matrix in CSR form whose arrays fit its shape."""
    from scipy import sparse

    try:
        if isinstance(given, np.ndarray):  # SciPy takes only some dtypes
            given = number_array(given.ravel(), "entry", "Entry {}".format).astype(float).reshape(given.shape)
        matrix = given if getattr(given, "format", "") == "csr" else sparse.csr_array(given)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{name} must be a SciPy sparse matrix: {error}.") from None
    if matrix.ndim != 2:
        raise ModelError(f"{name} must be a matrix, not an array of shape {matrix.shape}.")
    if max(matrix.nnz, *matrix.shape) > MAX_ENTRIES:
        raise ModelError(f"A model may have up to {MAX_ENTRIES:,} transitions; this one has {matrix.nnz:,}.")
    # Compiled loops trust these, and narrowing a 64-bit index must not hide one that is out of range.
    stored = min(len(matrix.indices), len(matrix.data))
    too_large = matrix.indices.itemsize > 4 and matrix.indices.view(np.uint64).max(initial=0) > MAX_ENTRIES
    if too_large or len(matrix.indptr) != matrix.shape[0] + 1 or not _rises(matrix.indptr, min(matrix.nnz, stored)):
        raise ModelError("The sparse matrix is corrupt: its indptr and indices do not fit its shape.")
    return matrix


def whole_numbers(given: Any) -> Array:
    """As a new array of native integers, if all are whole. Matlab and R hold them as floats."""
    array = np.asarray(given)
    if array.dtype.kind in "iu" or (
        array.dtype.kind == "f" and (abs(array) < np.float64(2**53)).all() and not (array % 1).any()
    ):
        return array.astype(np.int64)
    return array


def _rises(offsets: Array, total: int) -> bool:
    return bool(offsets[0] == 0 and offsets[-1] == total and (offsets[1:] >= offsets[:-1]).all())


def number_array(numbers: Any, kind: str, place: Callable[[int], str]) -> Array:
    """Numbers as an array of floats or, if floats cannot hold them, of the objects themselves."""
    if isinstance(numbers, np.ndarray) and numbers.dtype.kind in "fiub":
        # The view drops a stated byte order, such as that of a Matlab file, which kernels cannot take.
        return np.require(np.asarray(numbers), float, "A").view(float)
    if isinstance(numbers, np.ndarray) and numbers.dtype.kind == "c" and not numbers.imag.any():
        return numbers.real.astype(float)
    items = numbers if isinstance(numbers, list) else list(numbers)
    if (kinds := set(map(type, items))) <= {float, np.float64, np.float32, int, np.int64, np.int32, bool}:
        with suppress(struct.error, OverflowError):
            floats = np.frombuffer(struct.Struct(f"{len(items)}d").pack(*items))  # far quicker than `np.array`
            if int not in kinds or (abs(floats) < 2**53).all():
                return floats
    keep = False
    for position, item in enumerate(items):
        if type(item) is float or (type(item) is int and abs(item) <= 2**53):
            continue
        if not isinstance(item, Real | Decimal | np.bool_):
            raise ModelError(f"{place(position)}: the {kind} {item!r} is not a number.")
        if isinstance(item, Fraction | int) and not -(10**308) < item < 10**308:
            raise ModelError(f"{place(position)}: the {kind} is past the limit of 1e308.")
        keep = keep or isinstance(item, Fraction | Decimal | int)
    return np.array(items, object if keep else float)


def reward_array(rewards: Any, place: Callable[[int], str]) -> Array:
    """As `number_array`, but a reward may be {measure: number}. Then each is a record with a field for each measure.

    Records can be indexed, repeated and sorted as numbers can. A measure that a reward leaves out is 0.
    """
    if isinstance(rewards, np.ndarray) and rewards.dtype.names:
        return rewards
    try:
        return number_array(rewards, "reward", place)
    except ModelError:
        if not any(isinstance(reward, Mapping) for reward in rewards):
            raise
    tables = list(rewards)
    if set(map(type, tables)) != {dict}:
        tables = [_as_measures(reward, position, place) for position, reward in enumerate(tables)]
    if not (names := dict.fromkeys(chain.from_iterable(tables))):
        return np.zeros(len(tables))
    columns = {name: [table.get(name, 0) for table in tables] for name in names}
    return by_name({name: number_array(column, str(name), place) for name, column in columns.items()})


def _as_measures(reward: Any, position: int, place: Callable[[int], str]) -> Mapping[str, Any]:
    if isinstance(reward, Mapping):
        return reward
    if not isinstance(reward, Real) or reward != 0:
        raise ModelError(f"{place(position)}: {UNNAMED.format(reward)}")
    return {}


def row_rewards(rewards: Any, n_rows: int, place: Callable[[int], str]) -> Array:
    """From a reward for each row, or from {measure: a number for each row}."""
    if isinstance(rewards, Mapping):
        return by_name({name: row_rewards(column, n_rows, place) for name, column in rewards.items()})
    if np.shape(rewards) != (n_rows,):
        raise ModelError(f"rewards must have shape ({n_rows},), one for each row, not {np.shape(rewards)}.")
    return reward_array(rewards, place)


def by_name(columns: Mapping[Any, Array]) -> Array:
    """Records from a column for each measure."""
    if not 0 < len(columns) <= MAX_MEASURES:
        raise ModelError(f"A model may have from 1 to {MAX_MEASURES} measures, not {len(columns):,}.")
    seen: dict[str, str] = {}
    for name in columns:
        if not isinstance(name, str) or not name.strip():
            raise ModelError(f"A measure's name must be text, such as 'cost', not {name!r}.")
        if seen.setdefault(key := name.strip().casefold(), name) != name:
            raise ModelError(f"The measures {seen[key]!r} and {name!r} differ only in case or spaces. Use one name.")
    records = np.empty(len(next(iter(columns.values()))), [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        records[name] = column
    return records


def each_measure(function: Callable[..., Array], *rewards: Array) -> Array:
    """A function of some arrays of rewards, worked out for each measure if they have any."""
    if not (names := dict.fromkeys(name for array in rewards for name in array.dtype.names or ())):
        return function(*rewards)
    for array in rewards:
        if not array.dtype.names and array.any():
            raise ModelError(f"In one place, {UNNAMED.format(array[array != 0].item(0))}")

    def column(array: Array, name: str) -> Array:
        return array[name] if name in (array.dtype.names or ()) else np.zeros(len(array))

    return by_name({name: function(*(column(array, name) for array in rewards)) for name in names})


def joined_rewards(batches: Iterable[Array]) -> Array:
    return each_measure(lambda *columns: np.concatenate(columns), *batches)


def compact(number: Fraction) -> float | Fraction:
    """A fraction as a float, which is quicker, if exact solving would read that float as this fraction."""
    return float(number) if fraction(float(number)) == number else number


def check_number(name: str, value: Any) -> float | Fraction:
    """Refuse a parameter that is not a finite number."""
    is_number = isinstance(value, Real | Decimal) and not isinstance(value, bool)
    if not is_number or value != value or abs(value) == np.inf:
        raise ModelError(f"{name} must be a finite number, not {value!r}.")
    if not abs(value) < 1e308:
        raise ModelError(f"{name} is past the limit of 1e308.")
    return float(value) if isinstance(value, float | np.floating) else compact(fraction(value))


def check_reward(name: str, value: Any) -> Any:
    """Refuse a parameter that is not a finite number, or {measure: finite number}."""
    if isinstance(value, Mapping):
        return {measure: check_number(f"{name}.{measure}", number) for measure, number in value.items()}
    return check_number(name, value)


def check_probability(name: str, value: Any) -> Fraction:
    """Refuse a parameter that is not a probability. As a fraction, its complement is exact too."""
    if not 0 <= check_number(name, value) <= 1:
        raise ModelError(f"{name} must be a probability from 0 to 1, not {value}.")
    return fraction(value)


def check_flag(name: str, value: Any) -> bool:
    """Refuse a parameter that is not true or false, since any text would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise ModelError(f"{name} must be true or false, not {value!r}.")
    return bool(value)
