"""Kernels that are put together from parts: named tuples with methods, and calls back into Python."""

from collections.abc import Callable

from mdpkit.kernels.hints import Kernel


def takes_parts(kernel: Kernel) -> Kernel:
    """Let this kernel call methods of the named tuples that it is given, once it is compiled too."""
    kernel.__dict__["takes_parts"] = True
    return kernel


class Callback:
    """A Python function of one whole number. It gives its results in arrays, and may raise."""

    def __init__(self, function: Callable[[int], None]) -> None:
        self.function = function


def call(callback: Callback, number: int) -> None:
    callback.function(number)
