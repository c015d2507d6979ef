"""Learning without a model."""

from mdpkit.learning.agent import Agent, learn
from mdpkit.learning.comparison import compare
from mdpkit.learning.prediction import predict
from mdpkit.learning.scoring import rollout

__all__ = ["Agent", "compare", "learn", "predict", "rollout"]
