"""A user's dense or sparse arrays as the rows of one matrix, with few copies."""

from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array, boundaries, spans
from mdpkit.models.builders.packing import checked_csr, number_array

BLOCK = 2**18  # cells of a dense matrix that are copied at a time


class Stack(NamedTuple):
    """An array with its first two axes made one, if it has three. It is one dense block, or any number in CSR form."""

    blocks: list[Any]  # the user's own storage, where that fits: never written to, nor sorted
    shape: tuple[int, ...]  # as it was given
    precision: float = 0.0  # the relative rounding of the type that it was given in

    @classmethod
    def of(cls, given: Any, name: str) -> "Stack":
        """From an array, nested lists, a sparse array or a list of sparse matrices."""
        if hasattr(given, "tocsr") and given.ndim == 1:
            given = given.toarray()
        if hasattr(given, "tocsr"):
            return cls([_sparse(given if given.ndim == 2 else given.reshape(-1, given.shape[-1]), name)], given.shape)
        parts = listed_parts(given)
        if parts and any(hasattr(part, "tocsr") for part in parts):
            matrices = [_sparse(part, name) for part in parts]
            if len(shapes := {matrix.shape for matrix in matrices}) > 1:
                raise ModelError(f"The matrices of {name} differ in shape: {', '.join(map(str, shapes))}.")
            return cls(matrices, (len(matrices), *shapes.pop()))
        if any(map(np.ma.is_masked, parts or [given])):
            raise ModelError(
                f"{name} has masked entries. Mark a missing action with a reward of -inf, or a cost of inf."
            )
        kind = getattr(parts[0] if parts else given, "dtype", None)
        precision = float(np.finfo(kind).eps) if isinstance(kind, np.dtype) and kind.kind == "f" else 0.0
        return cls._of_dense(_dense(parts or given, name), precision)

    @classmethod
    def _of_dense(cls, array: Array, precision: float) -> "Stack":
        shape = array.shape
        return cls([array.reshape(shape[0] * shape[1], shape[2]) if array.ndim == 3 else array], shape, precision)

    def last_axis_first(self) -> "Stack":
        return self._of_dense(np.moveaxis(self.dense(), 2, 0), self.precision)

    def empty_rows(self) -> Array:
        """Whether each row holds nothing but 0 and NaN."""
        if self.is_dense:
            block = self.blocks[0]
            return np.asarray(~((block != 0) & (block == block)).any(axis=1))
        found = (boundaries((block.data != 0) & ~np.isnan(block.data))[block.indptr] for block in self.blocks)
        return np.concatenate([np.diff(counts) == 0 for counts in found])

    @property
    def is_dense(self) -> bool:
        return isinstance(self.blocks[0], np.ndarray)

    def dense(self) -> Array:
        """The numbers in the shape that they were given in."""
        array = self.blocks[0] if self.is_dense else np.concatenate([block.toarray() for block in self.blocks])
        return np.reshape(array, self.shape)

    def at(self, rows: Array, columns: Array) -> Array:
        """The number in each of those cells."""
        if self.is_dense:
            return np.asarray(self.blocks[0][rows, columns])
        from scipy import sparse

        return np.ravel(sparse.vstack(self.blocks, format="csr")[rows, columns]) if len(rows) else np.zeros(0)

    def rows_holding(self, number: float) -> Array:
        """Whether each row holds a number, which is not 0."""
        if self.is_dense:
            return np.asarray((self.blocks[0] == number).any(axis=1))
        found = (boundaries(block.data == number)[block.indptr] for block in self.blocks)
        return np.concatenate([np.diff(counts) > 0 for counts in found])

    def entries(self, rows: Array) -> tuple[Array, Array, Array]:
        """Where each of those distinct rows begins, and the columns and numbers of their entries."""
        if self.is_dense:
            return _gathered(self.blocks[0], rows)
        if len(self.blocks) > 1:
            return _scattered(self.blocks, rows)
        chosen = self.blocks[0][rows]
        return chosen.indptr, chosen.indices, chosen.data


def listed_parts(given: Any) -> list[Any] | None:
    """The items of a list, or of an array of arrays such as a cell array of Matlab."""
    if isinstance(given, np.ndarray) and given.dtype.hasobject and given.size:
        is_cell_array = given.size == max(given.shape, default=0) and np.ndim(given.flat[0]) > 0
        return list(given.flat) if is_cell_array else None
    return list(given) if isinstance(given, list | tuple) else None


def _gathered(matrix: Array, rows: Array) -> tuple[Array, Array, Array]:
    """A few rows at a time, since a dense matrix may be far larger than its entries."""
    stored = matrix != 0
    starts = boundaries(np.count_nonzero(stored, axis=1)[rows])
    columns, numbers = np.empty(starts[-1], INDEX), np.empty(starts[-1], matrix.dtype)
    width = matrix.shape[1]
    for first in range(0, len(rows), step := BLOCK // (width + 1) + 1):
        chosen = rows[first : first + step]
        entries, mask = slice(starts[first], starts[first + len(chosen)]), stored[chosen]
        columns[entries] = np.broadcast_to(np.arange(width, dtype=INDEX), mask.shape)[mask]
        numbers[entries] = matrix[chosen][mask]
    return starts, columns, numbers


def _scattered(matrices: list[Any], rows: Array) -> tuple[Array, Array, Array]:
    """Each matrix's entries go straight to their places: stacking the matrices first would double the memory."""
    counts = np.concatenate([np.diff(matrix.indptr).astype(INDEX) for matrix in matrices])
    starts, places = boundaries(counts[rows]), np.full(len(counts), NONE, INDEX)
    places[rows] = np.arange(len(rows), dtype=INDEX)
    columns, numbers = np.empty(starts[-1], INDEX), np.empty(starts[-1])
    for matrix, own in zip(matrices, np.split(places, len(matrices)), strict=True):
        kept = own != NONE
        chosen, targets = matrix if kept.all() else matrix[kept], spans(starts, own[kept])
        columns[targets], numbers[targets] = chosen.indices, chosen.data
    return starts, columns, numbers


def _dense(given: Any, name: str) -> Array:
    try:
        array = np.asarray(given)
    except ValueError:
        raise ModelError(f"{name} is ragged: its rows differ in length.") from None
    if array.dtype.hasobject and not array.ndim:
        raise ModelError(f"{name} must be an array or a list of matrices, not {type(given).__name__}.")

    def place(position: int) -> str:
        return f"{name}{[int(index) for index in np.unravel_index(position, array.shape)]}"

    return number_array(array.ravel(), "entry", place).reshape(array.shape)


def _sparse(given: Any, name: str) -> Any:
    from scipy import sparse

    matrix = checked_csr(given, name)
    columns = matrix.indices
    if matrix.dtype.kind not in "fiub" or not 0 <= columns.min(initial=0) <= columns.max(initial=0) < matrix.shape[1]:
        raise ModelError(f"A sparse matrix of {name} must hold real numbers, in columns that it has.")
    numbers = number_array(matrix.data, "entry", "Entry {}".format)
    return sparse.csr_array((numbers, columns, matrix.indptr), matrix.shape)
