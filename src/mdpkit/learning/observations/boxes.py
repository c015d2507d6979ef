"""Codings for observations that are real numbers: signs, bins and tiles."""

from functools import cached_property
from itertools import product
from math import isnan, prod
from typing import Any

import numpy as np

from mdpkit import engine
from mdpkit.errors import ModelError
from mdpkit.kernels.learning.features import Bins, Coder, Signs, Tiles, look_up
from mdpkit.kernels.learning.values import Linear, Values
from mdpkit.kernels.sampling import below, generator
from mdpkit.kernels.table import Array
from mdpkit.learning.memory import Memory
from mdpkit.learning.observations.codings import MOST_ROWS, Coding, Entry, Reader
from mdpkit.models.labels import Labels


class BoxCoding(Coding):
    n_cells: int

    def __init__(self, actions: Labels, n_axes: int, n_cells: int) -> None:
        super().__init__(actions)
        self.n_axes, self.n_cells = n_axes, n_cells
        if n_cells * len(actions) > MOST_ROWS:
            raise ModelError(
                f"These features need {n_cells * len(actions):.3g} values, over the limit of {MOST_ROWS:,}."
                ' Use fewer bins (1 ignores an axis), or features="tiles" with fewer `tile_axes`.'
            )

    def fits(self, space: Any) -> bool:
        shape = getattr(space, "shape", None)
        return shape is not None and prod(shape) == self.n_axes

    def room(self, coming: int) -> int:
        return self.n_cells

    def reader(self) -> Reader:
        coded = np.zeros(self.n_axes)
        numbers, shape = coded.data, coded.shape

        def read(observation: Any) -> None:
            usual = type(observation) is np.ndarray and observation.shape == shape
            coded[...] = observation if usual else self._flatten(observation)
            if isnan(sum(map(abs, numbers))):
                raise ModelError(f"The observation {observation!r} holds something that is not a number.")

        return coded, read

    def _flatten(self, observation: Any) -> Array:
        try:
            return np.asarray(observation, float).reshape(self.n_axes)
        except (TypeError, ValueError):
            raise ModelError(f"An observation must be {self.n_axes} numbers, not {observation!r}.") from None

    def look_up(self, observation: Any, memory: Memory) -> Entry:
        (coded, read), values = self.reader(), np.zeros(len(self.actions))
        read(observation)
        first = engine.run(look_up, *self.lookup_parts(memory), coded, values, work=self.tilings * self.n_axes)
        return Entry(self.actions, values, slice(first, first + len(values)))

    def lookup_parts(self, memory: Memory) -> tuple[Coder, Values]:
        return self.coder(memory), memory.q


class SignCoding(BoxCoding):
    def __init__(self, actions: Labels, n_axes: int) -> None:
        super().__init__(actions, n_axes, 2**n_axes)

    @property
    def states(self) -> Labels:
        return Labels(range(self.n_cells))

    def coder(self, memory: Memory) -> Coder:
        return Signs()


class BinCoding(BoxCoding):
    def __init__(self, actions: Labels, bins: list[int], low: list[float], high: list[float]) -> None:
        super().__init__(actions, len(bins), prod(bins))
        self.bins = bins
        axes = np.flatnonzero(np.greater(bins, 1)) if max(bins) > 1 else np.zeros(1, int)
        self.grid = Bins(*(tuple(array.tolist()) for array in _grid(axes, bins, low, high)))

    @cached_property
    def states(self) -> Labels:
        return Labels(list(product(*map(range, self.bins))))

    def coder(self, memory: Memory) -> Coder:
        return self.grid


class TileCoding(BoxCoding):
    def __init__(
        self, actions: Labels, bins: list[int], low: list[float], high: list[float], tilings: int, tile_axes: int
    ) -> None:
        groups = _axes_of_tilings([axis for axis, count in enumerate(bins) if count > 1], tile_axes, tilings)
        sizes = [prod(bins[axis] + 1 for axis in group) for group in groups]  # a shifted grid needs one more cell
        super().__init__(actions, len(bins), sum(sizes))
        self.tilings, self.first_rows = tilings, np.cumsum([0, *sizes[:-1]]) * len(actions)
        axes, lows, scales, counts = _grid(np.array(groups, int).ravel(), bins, low, high)
        # Shifts of 1, 3, 5, ... units along the axes, since equal shifts would line the tiles up on a diagonal.
        shifts = np.outer(range(tilings), 2 * np.arange(len(groups[0])) + 1).ravel() % tilings / tilings
        self.grids = axes, lows - shifts / scales, scales, counts + 1

    @property
    def states(self) -> Labels:
        raise ModelError('Tiles give no table of states. Ask for `q(observation)`, or learn with features="bins".')

    def coder(self, memory: Memory) -> Coder:
        return Tiles(*self.grids, self.first_rows, self._active(memory), len(self.actions))

    def values(self, memory: Memory) -> Values:
        return Linear(*super().values(memory)[:3], self._active(memory), self.tilings, len(self.actions))

    def lookup_parts(self, memory: Memory) -> tuple[Coder, Values]:
        active, width = np.zeros(self.tilings, int), len(self.actions)  # apart from those of an episode under way
        return Tiles(*self.grids, self.first_rows, active, width), Linear(*memory.q[:3], active, self.tilings, width)

    def _active(self, memory: Memory) -> Array:
        return memory.indices("active", (memory.longest + 1) * self.tilings)


def _grid(axes: Array, bins: list[int], low: list[float], high: list[float]) -> tuple[Array, Array, Array, Array]:
    counts, lows, highs = np.array(bins)[axes], np.array(low, float)[axes], np.array(high, float)[axes]
    if (lows >= highs).any():
        axis = axes[lows >= highs][0]
        raise ModelError(f"Axis {axis} of the observation: low must be below high, not {low[axis]} and {high[axis]}.")
    return axes, lows, counts / (highs - lows), counts


def _axes_of_tilings(axes: list[int], size: int, tilings: int) -> list[list[int]]:
    """The axes of each tiling: all of them or, where they are too many, a fixed selection that uses each as often."""
    rng, groups = generator(0, "tiles"), []
    unused: list[int] = []
    for _ in range(tilings):
        group: list[int] = []
        while len(group) < min(size, len(axes)):
            unused = unused or [axis for axis in axes if axis not in group]
            group.append(unused.pop(below(rng.data, len(unused))))  # type: ignore[arg-type]
        groups.append(sorted(group))
    return groups
