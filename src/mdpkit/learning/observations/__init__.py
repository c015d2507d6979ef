"""How observations become states and features."""
