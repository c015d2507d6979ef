"""`mdpkit mark`."""

import sys
from pathlib import Path

from mdpkit.cli.options import EncodingOption, OutputOption, emit, parse_value
from mdpkit.cli.output import FormatOption, chosen_format
from mdpkit.course.folder import RECORD, TABLES
from mdpkit.course.gradebook import mark_class


def mark(
    folder: Path,
    responses: Path,
    /,
    *,
    format: FormatOption = None,
    output: OutputOption = None,
    feedback: str = "html",
    decimals: int | None = None,
    carried: str = "1",
    encoding: EncodingOption = "utf-8",
) -> None:
    """Mark a class's responses, with credit for carried errors, and write each student's feedback.

    Args:
        folder: The folder that `mdpkit variants` wrote. The feedback goes into its folder feedback.
        responses: A spreadsheet with the columns variant, question, item and response.
        feedback: The format of the feedback: html, pdf, latex, markdown, text, or none.
        decimals: The fewest decimals that a student may round to. By default, as given to `mdpkit variants`.
        carried: The share of its points that a carried error earns, from 0 to 1.
    """
    format = chosen_format(format, output, responses, *(folder / name for name in (RECORD, *TABLES)))
    gradebook = mark_class(
        folder,
        responses,
        feedback=None if feedback == "none" else feedback,
        decimals=decimals,
        carried=parse_value(carried.replace(",", ".")),
        encoding=encoding,
    )
    emit(gradebook.render(format), output)
    for line in gradebook.unread():
        print(line, file=sys.stderr)
