"""What a learner acts in: a model or a Gymnasium environment."""
