"""Learning without a model."""
