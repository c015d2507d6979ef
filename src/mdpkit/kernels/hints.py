"""Hints to the compiler. They change nothing in interpreted code."""

from collections.abc import Callable
from typing import Any, TypeVar

from mdpkit.kernels.table import Array

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def any_order(kernel: Kernel) -> Kernel:
    """Let the compiler reorder and fuse this kernel's arithmetic, which the allowance for rounding covers."""
    kernel.__dict__["any_order"] = True
    return kernel


def prefetch(array: Array, index: int) -> None:
    """Start loading `array[index]` into the cache."""
