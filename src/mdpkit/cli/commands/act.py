"""`mdpkit act`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter

from mdpkit.cli import options
from mdpkit.cli.output import check_output
from mdpkit.errors import ModelError
from mdpkit.formats import pop_columns
from mdpkit.formats.policies import read_states
from mdpkit.formats.policy_file import load_policy
from mdpkit.render import results


def act(
    policy: Annotated[Path, Parameter(help="A file that `--save` wrote.")],
    table: Annotated[Path | None, Parameter(help="A table with a column state, or one for each axis.")] = None,
    /,
    *,
    state: Annotated[list[str] | None, Parameter(json_list=False, help="One state. May be repeated.")] = None,
    left: Annotated[int | None, Parameter(help="With a horizon, the decisions left. By default, all.")] = None,
    settings: Annotated[
        list[str] | None, Parameter(name="--set", json_list=False, help="columns.state=HEADING")
    ] = None,
    output: options.OutputOption = None,
    encoding: options.EncodingOption = "utf-8",
) -> None:
    """Look up states in a saved policy, and list their actions as CSV."""
    if table and state:
        raise ModelError("Give a table of states or --state, not both.")
    check_output(output, policy, table or policy)
    loaded, changes = load_policy(policy), options.parse_settings(settings)
    loaded, columns = loaded if left is None else loaded.at(left), pop_columns(changes)
    if changes:
        raise ModelError(f"Only columns can be set here, not {next(iter(changes))}.")
    states = read_states(table, loaded, columns, encoding) if table else state or list(loaded.states)
    actions = {"action": np.fromiter(loaded.actions(states), object)}
    options.emit(chain([results.csv_header(actions)], results.csv_records(states, actions)), output)
