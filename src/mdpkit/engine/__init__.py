"""Runs kernels: interpreted or compiled, on one thread or many."""

from mdpkit.engine.dispatch import run
from mdpkit.engine.threads import run_split, thread_count, using_threads

__all__ = ["run", "run_split", "thread_count", "using_threads"]
