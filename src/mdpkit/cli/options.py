"""The arguments that commands share, and the model that they name."""

import sys
from ast import literal_eval
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mdpkit.cli.programs import is_program, run_program
from mdpkit.errors import ModelError
from mdpkit.examples.sources import find_model
from mdpkit.formats.documents import parse_toml
from mdpkit.formats.files import write_text
from mdpkit.formats.numerals import parse_number
from mdpkit.models.mdp import MDP, Discount
from mdpkit.render.terminal import shown

STANDARD_OUTPUT = "standard output"

ModelArgument = Annotated[
    str,
    Parameter(
        help="A file (.toml, .csv, .tsv, .xlsx, .parquet, .npz, .mat, .umb, .prism, .jani), a built-in example, a"
        " Gymnasium id, or a .py file, which is run as a program."
    ),
]
SetOption = Annotated[
    list[str] | None,
    Parameter(name="--set", json_list=False, help="NAME=VALUE changes a parameter of the model. May be repeated."),
]
DiscountOption = Annotated[str | None, Parameter(help="From 0 to 1, such as 0.9 or 9/10. Overrides the model's own.")]
EncodingOption = Annotated[str, Parameter(help="The encoding of a text file.")]
CriterionOption = Annotated[
    str | None, Parameter(help="discounted, total or average. By default discounted below discount 1, and total at 1.")
]
HorizonOption = Annotated[int | None, Parameter(help="Stop after this many decisions.")]
ReachOption = Annotated[
    list[str] | None,
    Parameter(json_list=False, help="Find the chance of reaching this state or label. May be repeated."),
]
AvoidOption = Annotated[
    list[str] | None,
    Parameter(json_list=False, help="With --reach, a state or label that must not come first. May be repeated."),
]
WorstOption = Annotated[bool, Parameter(help="With --reach, find the least chance instead of the greatest.")]
MinimizeOption = Annotated[
    list[str] | None, Parameter(json_list=False, help="A measure to minimize, or NAME=WEIGHT. Several add up.")
]
MaximizeOption = Annotated[
    list[str] | None,
    Parameter(json_list=False, help="A measure to maximize, or NAME=WEIGHT. Any to minimize are taken off."),
]
AtMostOption = Annotated[
    list[str] | None,
    Parameter(json_list=False, help="NAME=LIMIT on a measure's total from the start. May be repeated."),
]
AtLeastOption = Annotated[list[str] | None, Parameter(json_list=False, help="The same, from below.")]
MethodOption = Annotated[
    str,
    Parameter(
        help="auto, value-iteration, gauss-seidel, policy-iteration, modified-policy-iteration or linear-programming."
    ),
]
ToleranceOption = Annotated[float | None, Parameter(help="The largest error allowed in any value.")]
ExactOption = Annotated[bool, Parameter(help="Work in exact fractions.")]
ThreadsOption = Annotated[int | None, Parameter(help="The number of threads. By default, one for each core.")]
OutputOption = Annotated[Path | None, Parameter(alias="-o", help="Write to this file instead of standard output.")]


def open_model(
    model: str,
    settings: Sequence[str] | None = None,
    discount: str | None = None,
    encoding: str = "utf-8",
    quiet: bool = False,
) -> MDP:
    """The model that MODEL, `--set`, `--discount` and `--encoding` describe.

    Its notes, such as the columns that were not used, go to standard error. Be `quiet` if the result will hold them.
    """
    changes = parse_changes(settings, discount)
    mdp = run_program(model, changes) if is_program(model) else find_model(model, changes, encoding)
    if not quiet:
        print_notes(mdp)
    return mdp


def print_notes(mdp: MDP) -> None:
    sys.stderr.writelines(f"{shown(note)}\n" for note in mdp.notes)


def parse_reach(mdp: MDP, reach: Sequence[str] | None, avoid: Sequence[str] | None, worst: bool) -> dict[str, Any]:
    """What `--reach`, `--avoid` and `--worst` ask, as arguments of `solve`."""
    if not reach:
        if avoid or worst:
            raise ModelError(f"{'--avoid' if avoid else '--worst'} needs --reach.")
        return {}
    return {"reach": typed_set(reach, mdp), "avoid": typed_set(avoid or (), mdp), "minimize": worst}


def parse_objective(minimize: Sequence[str] | None, maximize: Sequence[str] | None) -> dict[str, Any]:
    """What `--minimize` and `--maximize` ask, as arguments of `solve`."""
    costs, rewards = _amounts("--minimize", minimize, "1"), _amounts("--maximize", maximize, "1")
    if costs.keys() & rewards.keys():
        raise ModelError("A measure cannot be both minimized and maximized.")
    if rewards:
        return {"maximize": rewards | {name: -weight for name, weight in costs.items()}}
    return {"minimize": costs} if costs else {}


def parse_limits(at_most: Sequence[str] | None, at_least: Sequence[str] | None) -> dict[str, Any]:
    """What `--at-most` and `--at-least` ask, as arguments of `solve`."""
    limits = {"at_most": _amounts("--at-most", at_most, ""), "at_least": _amounts("--at-least", at_least, "")}
    return {name: amounts for name, amounts in limits.items() if amounts}


def _amounts(flag: str, texts: Sequence[str] | None, default: str) -> dict[str, Any]:
    amounts: dict[str, Any] = {}
    for text in texts or ():
        name, amount = text.rsplit("=", 1) if "=" in text else (text, default)
        if (name := name.strip()) in amounts:
            raise ModelError(f"{flag} names {name!r} twice.")
        try:
            amounts[name] = parse_number(amount.strip())
        except ModelError:
            raise ModelError(f"{flag} takes NAME=NUMBER, such as risk=0.02 or risk=2%, not {text!r}.") from None
    return amounts


def typed_set(texts: Sequence[str], mdp: MDP) -> list[Any]:
    """States and labels. Each text is one of them or, failing that, several with commas between."""
    members: list[Any] = []
    for text in texts:
        try:
            members.append(text if text in mdp.labels else mdp.states.typed(text))
        except ModelError:
            several = "," in text and "(" not in text and not isinstance(mdp.states[0], tuple)
            members += typed_set([part.strip() for part in text.split(",")], mdp) if several else [text]
    return members


def parse_changes(settings: Sequence[str] | None, discount: str | None) -> dict[str, Any]:
    """What `--set` and `--discount` change in a model."""
    return parse_settings(settings) | ({} if discount is None else {"discount": parse_discount(discount)})


def parse_settings(settings: Sequence[str] | None) -> dict[str, Any]:
    """Each NAME=VALUE of `--set`."""
    parameters: dict[str, Any] = {}
    for setting in settings or ():
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not (name and equals):
            raise ModelError(f"--set takes NAME=VALUE, not {setting!r}.")
        if name == "discount":
            parameters[name] = parse_discount(value)
        elif name.startswith("columns."):
            parameters[name] = value
        else:
            parameters[name] = value if name in ("start", "sheet") and not value.startswith("{") else parse_value(value)
    return parameters


def parse_value(text: str) -> Any:
    """A setting: a number, true, false, none, a TOML or Python list or table, or else the text itself."""
    words = {"true": True, "false": False, "none": None}
    if text.lower() in words:
        return words[text.lower()]
    for parse in (int, parse_number, lambda text: parse_toml(f"value = {text}")["value"], literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            continue
    return text


def parse_discount(text: str | None) -> Discount:
    """The value of `--discount`."""
    try:
        return None if text is None else parse_number(text.replace(",", "."))
    except ModelError:
        raise ModelError(f"--discount must be a number from 0 to 1, not {text!r}.") from None


def emit(text: str | Iterable[str], output: Path | None = None) -> None:
    """Send a result, whole or in pieces, to `--output` or else to standard output."""
    pieces = [text] if isinstance(text, str) else text
    if output is not None:
        write_text(output, pieces)
        return
    with writing_to_standard_output():
        for piece in pieces:
            sys.stdout.write(piece)


@contextmanager
def writing_to_standard_output() -> Iterator[None]:
    """Name standard output in the error of a write that fails."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or STANDARD_OUTPUT
        raise
