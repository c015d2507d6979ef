"""The arrays that a learner keeps, by name."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mdpkit.kernels.learning.values import Values
from mdpkit.kernels.table import Array


@dataclass
class Memory:
    """Hands out arrays, and lengthens them on demand. It is the `Allocator` of the learning rules."""

    options: dict[str, Any]
    number_type: type = float
    initial: float = 0  # of each weight
    n_rows: int = 0
    n_states: int = 0
    longest: int = 0
    coming: int = 0
    saved: dict[str, Array] = field(default_factory=dict)
    scratch: dict[str, Array] = field(default_factory=dict)
    bounds: dict[str, int] = field(default_factory=dict)  # of the saved arrays that hold positions
    lengths: dict[str, int] = field(default_factory=dict)  # as last asked for
    q: Values = field(init=False)

    def values(self, name: str) -> Values:
        return self.q._replace(weights=self.weights(name))

    def weights(self, name: str) -> Array:
        return self._array(self.saved, name, self.n_rows, self.number_type, self.initial)

    def numbers(self, name: str, length: int, saved: bool = True) -> Array:
        return self._array(self.saved if saved else self.scratch, name, length, self.number_type)

    def indices(self, name: str, length: int, below: int | None = None) -> Array:
        if below is not None:
            self.bounds[name] = below
        return self._array(self.scratch if below is None else self.saved, name, length, np.int64)

    def flags(self, name: str, length: int) -> Array:
        return self._array(self.saved, name, length, np.bool_)

    def _array(self, arrays: dict[str, Array], name: str, length: int, dtype: type, fill: float = 0) -> Array:
        """The first items of a stored array, which doubles whenever it is too short."""
        old = arrays.get(name, ())
        if name not in arrays or len(old) < length:
            size = max(length, 2 * len(old))
            new: Array = np.full(size, fill, dtype) if fill else np.zeros(size, dtype)
            new[: len(old)] = old
            arrays[name] = new
        self.lengths[name] = length
        return arrays[name][:length]
