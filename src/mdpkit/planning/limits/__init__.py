"""Limits on measures, and the trade-off between two of them."""
