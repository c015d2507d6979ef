"""A solution as a pandas frame."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mdpkit.planning.results.solution import Solution


def to_frame(solution: "Solution", q: bool = False) -> Any:
    """The columns state, value and action (and bias); or with `q`, the columns state, action, q and best."""
    try:
        pandas = import_module("pandas")
    except ImportError as error:
        raise ImportError("A frame needs pandas: pip install pandas") from error
    mdp = solution.mdp
    if q:
        states, actions = mdp.states.array()[mdp.table.owners()], mdp.action_labels.array()[mdp.action_codes()]
        return pandas.DataFrame(
            {"state": states, "action": actions, "q": solution.q_values, "best": solution.best_rows}
        )
    columns = {"state": mdp.states.array(), "value": solution.values, "action": solution.policy}
    return pandas.DataFrame(columns if solution.bias is None else columns | {"bias": solution.bias})
