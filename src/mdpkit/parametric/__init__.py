"""Sensitivity: the values of a reward, a probability or another parameter at which the optimal policy changes."""

from mdpkit.parametric.analysis import sensitivity
from mdpkit.parametric.result import Sensitivity

__all__ = ["Sensitivity", "sensitivity"]
