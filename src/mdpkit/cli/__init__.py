"""The `mdpkit` command: parse, call, print."""

import atexit
import gc
import sys
from collections.abc import Sequence

# The commands by job, as `--help` lists them. Each is the function of that name in the module of that name in
# `commands`, imported only when it is asked for.
GROUPS = {
    "Solve a model": ("solve", "evaluate", "sensitivity", "frontier", "examples"),
    "Work with records and saved policies": ("estimate", "act", "trace"),
    "Teach a class": ("explain", "variants", "mark"),
    "Play and learn": ("play", "learn", "treasure", "cartpole"),
    "Use the browser": ("workbench", "publish"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit status."""
    if arguments is None and "workbench" not in sys.argv[1:2]:
        _collect_seldom()
    from mdpkit.cli.app import run

    return run(GROUPS, arguments)


def _collect_seldom() -> None:
    """In a short process of our own, searching the libraries' objects for garbage would take a third of the time."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # or Python searches them several times more as it exits
