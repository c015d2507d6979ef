"""The options of the commands that write documents."""

import re
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mdpkit.cli.options import emit, parse_value
from mdpkit.errors import ModelError
from mdpkit.render.explanation import Explanation
from mdpkit.worked.model import COMMA

LangOption = Annotated[str, Parameter(help="en, fr, zh or ja.")]
DigitsOption = Annotated[int, Parameter(help="The decimals of each result.")]
FractionsOption = Annotated[bool, Parameter(help="Show fractions.")]
StatesOption = Annotated[
    list[str] | None,
    Parameter(consume_multiple=True, json_list=False, help="The states to show, such as a b or 0,0 2,1."),
]


def deliver(explanation: Explanation, format: str | None, output: Path | None) -> None:
    """Send a document to `--output`, whose suffix can give the format, or else to standard output."""
    if output is not None:
        explanation.save(output, format or (None if output.suffix else "text"))
    elif format == "pdf":
        raise ModelError("A PDF needs a file: add --output FILE.pdf.")
    else:
        emit(explanation.render(format or "text"))


def parse_entries(text: str, numeric: bool) -> Any:
    """`a=1,b=2` as a table, `1,2` as a list, and one item as itself. Between semicolons, a comma is a decimal mark."""

    def read(item: str) -> Any:
        return parse_value(item.strip().replace(",", ".")) if numeric else item.strip()

    text = text.rstrip(",; ")
    if re.match(r"\s*[{\[]", text):
        return parse_value(text)
    between = ";" if ";" in text or text.count("=") == 1 else ","
    if "=" not in text:
        items = [read(item) for item in (text.split(";") if between == ";" else COMMA.split(text))]
        return items if len(items) > 1 else items[0]
    # A value ends at the first separator, so that a cell may be typed without its brackets: 0,0=up,0,1=left.
    entry = rf"([^=]+)=([^={between}]+)(?:{between}|$)"
    if not re.fullmatch(rf"(?>{entry})+", text):
        raise ModelError(f"Expected STATE=VALUE,STATE=VALUE,... or, with decimal commas, a=0,5;b=1 and not {text!r}.")
    return {state.strip(): read(value) for state, value in re.findall(entry, text)}
