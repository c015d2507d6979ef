"""Gradient descent: exactly on quadratics and least squares, and on any function with its gradient."""

from mdpkit.descent.gradient_descent import Descent, gradient_descent
from mdpkit.descent.objectives import Function, LeastSquares, Quadratic

__all__ = ["Descent", "Function", "LeastSquares", "Quadratic", "gradient_descent"]
