"""Prints a solution in the format asked for."""

import shutil
import sys
from collections.abc import Collection, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from mdpkit.cli.options import emit
from mdpkit.errors import ModelError
from mdpkit.formats.files import check_replaceable
from mdpkit.render import results

if TYPE_CHECKING:
    from mdpkit.planning.results.solution import Solution

Format = Literal["table", "json", "csv"]
FormatOption = Annotated[Format | None, Parameter(help="By default a table, or what the suffix of --output names.")]
SaveOption = Annotated[Path | None, Parameter(help="Also write the policy to a small .npz file, for `mdpkit act`.")]
DigitsOption = Annotated[int | None, Parameter(help="The decimals shown in a table.")]

WIDTH = 120  # of a table that does not go to a terminal
NOT_TEXT = (".xlsx", ".xls", ".ods", ".npz", ".mat", ".umb", ".parquet", ".pdf", ".png", ".svg", ".gif")


def chosen_format(format: Format | None, output: Path | None, *inputs: str | Path) -> Format:
    """The format to write. Refuses, before any work is done, an output that cannot be written or is an input."""
    if output is None:
        return format or "table"
    check_output(output, *inputs)
    if (suffix := output.suffix.lower()) in NOT_TEXT:
        raise ModelError(f"These results are not written as {suffix}. Choose a text file, such as .json.")
    if suffix == ".tsv" and format is None:
        raise ModelError("These results are not written as .tsv. Choose .csv, or name a --format.")
    return format or ("json" if suffix == ".json" else "csv" if suffix == ".csv" else "table")


def solution_format(format: Format | None, output: Path | None, *inputs: str | Path) -> Format | Literal["xlsx"]:
    """As `chosen_format`, for a whole solution, which may also go to a workbook."""
    if output is None or output.suffix.lower() != ".xlsx":
        return chosen_format(format, output, *inputs)
    if format is not None:
        raise ModelError(f"{output.name} names a workbook, so leave out --format {format}.")
    check_output(output, *inputs)
    return "xlsx"


def check_output(output: Path | None, *inputs: str | Path) -> None:
    """Refuse an output that cannot be written, that is one of the inputs, or that holds another model."""
    if output is None:
        return
    if output.is_dir():
        raise ModelError(f"{output} is a folder. Name a file to write.")
    if not output.parent.is_dir():
        raise ModelError(f"There is no folder {output.parent} to write {output.name} in.")
    if output.is_file() and any(Path(name).is_file() and output.samefile(name) for name in inputs):
        raise ModelError(f"The output would overwrite {output}, which is being read. Choose another name.")
    check_replaceable(output)


def check_save(save: Path | None, *inputs: str | Path) -> None:
    """Refuse, before any work is done, a policy file that could not be written."""
    if save is not None:
        from mdpkit.formats.policy_file import check_policy_name

        check_policy_name(save)
        check_output(save, *inputs)


def print_solution(
    solution: "Solution",
    format: Format | Literal["xlsx"],
    output: Path | None,
    digits: int | None = None,
    optimum: "Solution | None" = None,
) -> None:
    """A solution or, beside the optimum, an evaluated policy."""
    if format == "table":
        from mdpkit.render.terminal import as_text

        width = shutil.get_terminal_size().columns if output is None and sys.stdout.isatty() else WIDTH
        emit(as_text(solution, optimum, digits, width), output)
        return
    summary = results.summary_of(solution, optimum) if format == "json" else {}
    columns = results.columns_of(solution, optimum)
    if solution.needs_probabilities and format != "json":
        from mdpkit.planning.results.findings import with_probabilities

        print_columns(*with_probabilities(solution, columns), summary, format, output)
    else:
        print_columns(solution.mdp.states, columns, summary, format, output)


def print_columns(
    states: Collection[Any], columns: results.Columns, summary: Mapping[str, Any], format: str, output: Path | None
) -> None:
    """A record for each state, as CSV, as a workbook, or as JSON after the summary."""
    if format == "xlsx":
        assert output is not None
        results.save_workbook(output, states, columns)
    elif format == "json":
        emit(results.as_json(summary, results.json_records(states, columns)), output)
    else:
        emit(chain([results.csv_header(columns)], results.csv_records(states, columns)), output)
