"""Models: labels outside, indices inside; checked once, then immutable."""
