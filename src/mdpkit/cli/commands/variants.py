"""`mdpkit variants`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mdpkit.cli.documents import DigitsOption, FractionsOption, LangOption
from mdpkit.cli.options import EncodingOption, SetOption, emit, parse_settings
from mdpkit.cli.overwriting import is_forced
from mdpkit.course.assignment import Assignment
from mdpkit.course.folder import TABLES, write_class
from mdpkit.course.marking import DECIMALS
from mdpkit.course.rosters import read_roster
from mdpkit.errors import ModelError


def variants(
    exercise: str,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    count: int | None = None,
    roster: Path | None = None,
    seed: int | None = None,
    format: str = "html",
    export: Annotated[list[str] | None, Parameter(consume_multiple=True, json_list=False)] = None,
    lang: LangOption = "en",
    digits: DigitsOption = 4,
    exact: FractionsOption = False,
    decimals: int = DECIMALS,
    settings: SetOption = None,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Make a different worksheet and key for each student.

    Args:
        exercise: An exercise file with a table [vary], or a built-in exercise.
        output: The folder to write.
        count: How many numbered variants to make.
        roster: A spreadsheet of students, with a column for an id, a name or an email address, and perhaps a language.
        seed: The same seed gives the same variants. By default that of the folder's variants, or else 0.
        format: Of the sheets: html, pdf, latex, markdown or text.
        export: Also write a quiz: moodle, qti (for Canvas) or both.
        decimals: The fewest decimals that a student may round an answer to.
        encoding: The encoding of the roster.
    """
    if (count is None) == (roster is None):
        raise ModelError("Give either --count or --roster.")
    if output.exists() and not output.is_dir():
        raise ModelError(f"{output} is a file, and --output must name a folder.")
    if roster is not None and roster.resolve() in [(output / name).resolve() for name in TABLES]:
        raise ModelError(f"The output would overwrite {roster}, which is being read. Choose another folder.")
    assignment = Assignment.open(exercise, parse_settings(settings), lang=lang, digits=digits, exact=exact)
    students = read_roster(roster, encoding) if roster is not None else count or 0
    exports = [name.strip().lower() for names in export or () for name in names.split(",")]
    made = write_class(
        assignment, students, output, seed=seed, format=format, exports=exports, decimals=decimals, force=is_forced()
    )
    emit(f"Wrote {len(made):,} of the {assignment.space.size:,} possible variants to {output}.\n")
    if made[0].by_hand:
        emit(f"These questions are left for you to mark by hand: {', '.join(made[0].by_hand)}.\n")
