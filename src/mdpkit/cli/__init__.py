"""The `mdpkit` command: parse, call, print."""

import atexit
import gc
import sys
from collections.abc import Sequence

# Each is the function of that name in the module of that name in `commands`, imported only when it is asked for.
COMMANDS = (
    "solve",
    "evaluate",
    "estimate",
    "act",
    "trace",
    "frontier",
    "sensitivity",
    "explain",
    "variants",
    "mark",
    "learn",
    "play",
    "treasure",
    "cartpole",
    "workbench",
    "publish",
    "examples",
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit status."""
    if arguments is None and "workbench" not in sys.argv[1:2]:
        _collect_seldom()
    from mdpkit.cli.app import run

    return run(COMMANDS, arguments)


def _collect_seldom() -> None:
    """In a short process of our own, searching the libraries' objects for garbage would take a third of the time."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # or Python searches them several times more as it exits
