"""Work on many machines: one model split over MPI ranks, or many models on an executor."""

from mdpkit.distributed.builder import Builder
from mdpkit.distributed.solution import BlockSolution
from mdpkit.distributed.solver import solve

__all__ = ["BlockSolution", "Builder", "solve"]
