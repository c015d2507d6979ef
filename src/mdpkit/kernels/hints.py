"""Hints to the compiler. They change nothing in interpreted code."""

from collections.abc import Callable
from typing import Any, TypeVar

from mdpkit.kernels.primitives import prefetch
from mdpkit.kernels.table import Array

LEAD = 256  # entries

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def any_order(kernel: Kernel) -> Kernel:
    """Let the compiler reorder and fuse this kernel's arithmetic, which the allowance for rounding covers."""
    kernel.__dict__["fastmath"] = {"reassoc", "contract", "nsz"}
    return kernel


def read_ahead(indices: Array, numbers: Array, first: int, last: int) -> None:
    """Ask for the entries some way past these. Amid scattered reads, the hardware falls behind on a stream."""
    entry = first + LEAD
    while entry < last + LEAD:
        prefetch(indices, entry)
        prefetch(numbers, entry)
        entry += 8
