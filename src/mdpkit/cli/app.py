"""Runs one command, and turns whatever stops it into a message and an exit status."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from io import TextIOWrapper

from cyclopts import App, CycloptsError, Group, Parameter

from mdpkit.cli.language import error_line, language_of
from mdpkit.cli.options import STANDARD_OUTPUT, writing_to_standard_output
from mdpkit.cli.overwriting import guarding_models
from mdpkit.cli.status import status_line
from mdpkit.errors import ConvergenceError, ModelError, check_choice

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def run(groups: Mapping[str, Sequence[str]], arguments: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and give its exit status."""
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    force = "--force" in tokens  # every command takes it
    tokens = [token for token in tokens if token != "--force"]
    commands = {name: title for title, names in groups.items() for name in names}
    fail = partial(_fail, language_of(tokens))
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        if "--mpi" in tokens:  # before parsing, which may print an error or the help
            import_module("mdpkit.cli.mpi").leave_printing_to_rank_zero()
        with status_line(), guarding_models(force):
            status = _app(commands, tokens)(tokens)
        with writing_to_standard_output():
            sys.stdout.flush()
    except CycloptsError as error:
        return fail(f"{error} See `mdpkit {tokens[0] + ' ' if tokens[0] in commands else ''}--help`.", MISUSED)
    except (ModelError, ConvergenceError) as error:
        return fail(str(error))
    except BrokenPipeError:
        _drop_output()
        return PIPE_CLOSED
    except OSError as error:
        if error.filename == STANDARD_OUTPUT:
            _drop_output()
        return fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except OverflowError:  # an exact value may be too large for the float that shows it
        return fail("A number is too large to show in decimals. `--format csv` or `json` prints exact values whole.")
    except MemoryError as error:
        return fail(f"There is not enough memory for this job. {error}".strip())
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
    return status if isinstance(status, int) else 0


def _app(commands: Mapping[str, str], tokens: list[str]) -> App:
    """`commands` has the title of each command's group."""
    app = App(
        name="mdpkit",
        help="Model, solve, learn and explain Markov decision processes.",
        help_epilogue="No command replaces a model or an exercise file, unless you add `--force`.",
        version=_version,
        default_parameter=Parameter(negative=()),
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    names = list(commands)
    if tokens and not tokens[0].startswith("-"):
        check_choice("command", tokens[0], names)
        names = tokens[:1]
    groups = {title: Group.create_ordered(title) for title in (*commands.values(), "Options")}
    app["--help"].group = app["--version"].group = groups["Options"]
    for position, name in enumerate(names):
        command = getattr(import_module(f"mdpkit.cli.commands.{name}"), name)
        app.command(command, group=groups[commands[name]], sort_key=position)
    return app


def _drop_output() -> None:
    """Python flushes standard output once more as it exits, which would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _version() -> str:
    from importlib.metadata import version

    return version("mdpkit")


def _fail(lang: str, message: str, status: int = FAILED) -> int:
    print(error_line(message, lang), file=sys.stderr)
    return status
