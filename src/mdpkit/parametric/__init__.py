"""Sensitivity: the values of a reward, or of the discount, at which the optimal policy changes."""

from mdpkit.parametric.analysis import sensitivity
from mdpkit.parametric.result import Sensitivity

__all__ = ["Sensitivity", "sensitivity"]
