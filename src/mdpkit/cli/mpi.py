"""`mdpkit solve --mpi`."""

import os
import sys
from pathlib import Path
from typing import Any

from mdpkit import distributed
from mdpkit.cli.options import emit, print_notes
from mdpkit.cli.output import WIDTH, Format, solution_format
from mdpkit.cli.programs import is_program, run_program
from mdpkit.distributed import report
from mdpkit.distributed.team import Team
from mdpkit.errors import ModelError


def leave_printing_to_rank_zero() -> None:
    if Team().rank:
        sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115 (for the life of the process)


def solve_over_ranks(
    model: str, changes: dict[str, Any], format: Format | None, output: Path | None, digits: int | None, **options: Any
) -> None:
    team = Team()
    with team.together():
        if not is_program(model) and (fixed := [name for name in changes if name != "discount"]):
            raise ModelError(f"With --mpi only the discount can be set, not {fixed[0]!r}.")
        chosen = solution_format(format, output, model)
        if is_program(model):
            solution = distributed.solve(run_program(model, changes), **options)
        else:
            solution = distributed.solve(model, **changes, **options)
        if chosen not in ("table", "json"):
            print_notes(solution.mdp)
        if output is not None and chosen == "xlsx":
            report.write_records(solution, chosen, output)
        else:
            text = report.as_text(solution, digits, WIDTH) if chosen == "table" else report.records(solution, chosen)
            emit(text, None if team.rank else output)
