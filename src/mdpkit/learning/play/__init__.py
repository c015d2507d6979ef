"""Episodes played a move at a time."""
