"""The `mdpkit` command: parse, call, print."""

from collections.abc import Sequence

# Each is the function of that name in the module of that name, imported only when it is asked for.
COMMANDS = (
    "solve",
    "evaluate",
    "sensitivity",
    "explain",
    "learn",
    "play",
    "treasure",
    "cartpole",
    "workbench",
    "examples",
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit status."""
    from mdpkit.cli.app import run

    return run(COMMANDS, arguments)
