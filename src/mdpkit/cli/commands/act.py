"""`mdpkit act`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mdpkit.cli import options
from mdpkit.cli.output import check_output
from mdpkit.errors import ModelError
from mdpkit.formats import pop_columns
from mdpkit.formats.policies import read_states
from mdpkit.formats.policy_file import Policy, load_policy
from mdpkit.formats.spreadsheets.cells import csv_table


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
    """Look up states in a saved policy, and list their actions as CSV, beside the table's other columns."""
    if table and state:
        raise ModelError("Give a table of states or --state, not both.")
    check_output(output, policy, table or policy)
    loaded, changes = load_policy(policy), options.parse_settings(settings)
    loaded, columns = loaded if left is None else loaded.at(left), pop_columns(changes)
    if changes:
        raise ModelError(f"Only columns can be set here, not {next(iter(changes))}.")
    states, others = read_states(table, loaded, columns, encoding) if table else (state or list(loaded.states), {})
    if loaded.chooses_at_random:
        rows, choices = _with_probabilities(loaded, states)
        others, states = {name: column[rows] for name, column in others.items()}, [states[row] for row in rows]
    else:
        choices = {"action": ["" if action is None else action for action in loaded.actions(states)]}
    options.emit(csv_table([*others, "state", *choices], [*others.values(), states, *choices.values()]), output)


def _with_probabilities(policy: Policy, states: Sequence[Any]) -> tuple[list[int], dict[str, list[Any]]]:
    """A row for each action that may be taken: the position of its state among `states`, and its own cells."""
    chances: dict[Any, Any] = {state: policy.probabilities(state) or {"": 1.0} for state in set(states)}
    rows = [row for row, state in enumerate(states) for _ in chances[state]]
    actions = [action for state in states for action in chances[state]]
    return rows, {"action": actions, "probability": [chance for state in states for chance in chances[state].values()]}
