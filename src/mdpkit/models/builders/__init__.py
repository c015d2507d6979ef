"""The ways to build a model's table."""
