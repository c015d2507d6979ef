"""The learning rules on given episodes, in fractions, for worked solutions."""

from mdpkit.learning.replay.tabular import Update, epsilon_greedy, replay

__all__ = ["Update", "epsilon_greedy", "replay"]
