"""The cells of a grid, for the screens."""

from mdpkit.models.cells import Cells

__all__ = ["Cells"]
