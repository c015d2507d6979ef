"""The arrays that a learner keeps, by name."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mdpkit.kernels.learning.values import Values
from mdpkit.kernels.table import Array, Number


@dataclass
class Memory:
    """Hands out arrays, and lengthens them on demand. This is what kernels know as `Supplies`."""

    options: dict[str, Any]
    number_type: type = float
    n_rows: int = 0
    n_states: int = 0
    longest: int = 0
    coming: int = 0
    saved: dict[str, Array] = field(default_factory=dict)
    scratch: dict[str, Array] = field(default_factory=dict)
    bounds: dict[str, int] = field(default_factory=dict)
    q: Values = field(init=False)

    def numbers(self, name: str, length: int, fill: Number = 0, saved: bool = True) -> Array:
        return self.array(name, length, self.number_type, fill, saved)

    def indices(self, name: str, length: int, below: int | None = None) -> Array:
        if below is not None:
            self.bounds[name] = below
        return self.array(name, length, np.int64, saved=below is not None)

    def array(self, name: str, length: int, dtype: type, fill: Number = 0, saved: bool = True) -> Array:
        """An array of at least this length."""
        shelf = self.saved if saved else self.scratch
        old = shelf.get(name, np.zeros(0, dtype))
        if name not in shelf or len(old) < length:
            shelf[name] = np.zeros(max(length, 2 * len(old)), dtype)
            shelf[name][: len(old)] = old
            if fill:
                shelf[name][len(old) :] = fill
        return shelf[name]
