"""Choices that need no states: one decision under uncertainty, and plans whose rewards are known."""

from mdpkit.decisions.decision import Decision
from mdpkit.decisions.returns import break_even, discounted_return, return_bound

__all__ = ["Decision", "break_even", "discounted_return", "return_bound"]
