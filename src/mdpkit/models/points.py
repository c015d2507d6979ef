"""Labels that are whole numbers, or tuples of them, held as one array and found many at a time."""

import math
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from mdpkit.kernels.table import Array
from mdpkit.models.labels import Labels, tupled

LARGEST = 2**53


def as_whole_points(labels: Any) -> Array | None:
    """A number for each label, or a row for each tuple. `None` unless all are whole numbers, in one shape."""
    items = labels.items if isinstance(labels, Labels) else labels
    if isinstance(items, range):
        return np.arange(items.start, items.stop, items.step)
    if not isinstance(items, np.ndarray):
        items = list(items)
        are_tuples = set(map(type, items)) == {tuple} and len(set(map(len, items))) == 1
        numbers = list(chain.from_iterable(items)) if are_tuples else items
        if not numbers or not set(map(type, numbers)) <= {int, np.int64, np.int32}:
            return None
        items = np.array(numbers).reshape((len(items), -1) if are_tuples else -1)
    if (
        items.dtype.kind not in "iuf"
        or not (abs(items) < LARGEST).all()
        or (items.dtype.kind == "f" and (items % 1).any())
    ):
        return None
    return items.astype(np.int64, copy=False)


class PointLabels(Labels):
    def __init__(self, points: Array) -> None:
        super().__init__(points)  # type: ignore[arg-type]
        self.points = points

    def find(self, label: Any) -> int | None:
        try:
            points = as_whole_points(np.array([label]))
        except ValueError:  # a tuple of uneven parts
            return None
        position = -1 if points is None else int(self.find_all(points)[0])
        return None if position < 0 else position

    def find_all(self, points: Array) -> Array:
        """The position of each point, or -1."""
        if points.shape[1:] != self.points.shape[1:]:
            return np.full(len(points), -1)
        keys, order = self._sorted
        positions = order[np.searchsorted(keys, self._keys(points)).clip(max=len(keys) - 1)]
        same = self.points[positions] == points
        return np.where(same if same.ndim == 1 else same.all(axis=1), positions, -1)

    def _keys(self, points: Array) -> Array:
        """A number for each point or, where the numbers would overflow, its bytes."""
        if points.ndim == 1:
            return points
        low, sizes = self._box
        if math.prod(sizes) < LARGEST:
            return np.asarray(np.ravel_multi_index(tuple((points - low).T), sizes, mode="clip"))
        return np.ascontiguousarray(points).view(f"V{8 * len(sizes)}").ravel()

    @cached_property
    def _box(self) -> tuple[Array, list[int]]:
        return self.points.min(axis=0), (np.ptp(self.points, axis=0) + 1).tolist()

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        order = np.argsort(keys := self._keys(self.points), kind="stable")
        return keys[order], order

    def __getitem__(self, position: Any) -> Any:
        return tupled(self.points[position].tolist())

    def __iter__(self) -> Any:
        return map(tupled, self.points.tolist())
