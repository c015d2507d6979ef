"""A solution, and what follows from its policy."""
