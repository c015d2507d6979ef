"""Runs kernels: interpreted or compiled, on one thread or many."""

from mdpkit.engine.dispatch import expect, run, small_job
from mdpkit.engine.threads import interruptibly, run_rounds, run_split, thread_count, using_threads

__all__ = ["expect", "interruptibly", "run", "run_rounds", "run_split", "small_job", "thread_count", "using_threads"]
