"""Which rewards a parameter moves, and by how much."""

from collections.abc import Mapping
from fractions import Fraction
from numbers import Real

import numpy as np

from mdpkit.errors import ModelError, suggestion
from mdpkit.kernels.table import Array, Number
from mdpkit.models.checks import row_sums
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.parametric.result import Parameter
from mdpkit.rational import fraction, signed

STEP_REWARD = "step_reward"
# The relative changes at which a parameter must act in proportion.
PROBES = Fraction(1), Fraction(-7, 3), Fraction(13, 11)


def matching_outcomes(mdp: MDP, where: Mapping[str, Label]) -> tuple[dict[str, Label], Array]:
    """The labels, and whether each outcome has this state, action or next state; with none given, if it goes on."""
    table = mdp.table
    lengths = np.diff(table.starts)
    labels = {key: (mdp.action_labels if key == "action" else mdp.states).typed(label) for key, label in where.items()}
    chosen = np.ones(len(table.successors), bool) if where else ~table.terminal[table.successors]
    if "state" in labels:
        chosen &= np.repeat(table.owners() == mdp.states.index(labels["state"]), lengths)
    if "action" in labels:
        chosen &= np.repeat(mdp.action_codes() == mdp.action_labels.index(labels["action"]), lengths)
    if "next_state" in labels:
        chosen &= table.successors == mdp.states.index(labels["next_state"])
    if not chosen.any():
        wanted = " and ".join(f"{key.replace('_', ' ')} {label!r}" for key, label in labels.items())
        raise ModelError(f"No transition has {wanted or 'a next state that is not terminal'}.")
    return labels, chosen


def of_outcomes(mdp: MDP, where: Mapping[str, Label], exact: bool) -> tuple[Parameter, Array]:
    """The reward of the matching outcomes."""
    (table, payoffs), (labels, chosen) = mdp.numbers(exact), matching_outcomes(mdp, where)
    paid = (np.repeat(table.rewards, np.diff(table.starts)) if payoffs is None else payoffs)[chosen]
    same = (paid == paid[0]).all()
    parameter = Parameter("reward" if same else "added", labels, signed(mdp.sign, paid.item(0)) if same else 0)
    return parameter, mdp.sign * row_sums(table.starts, table.probabilities * chosen)


def of_name(mdp: MDP, name: str, exact: bool) -> tuple[Parameter, Array | None]:
    """A parameter of the model, and each reward's slope: `None` unless it moves only rewards, and in proportion.

    Building the model again at other values shows what it moves.
    """
    known = _numeric(mdp.parameters)
    if name not in known and name == STEP_REWARD:
        return of_outcomes(mdp, {}, exact)
    if name not in known:
        choices = list(dict.fromkeys(["discount", STEP_REWARD, *known]))
        advice = f" For that action's reward or cost, use --action {name}." if name in mdp.action_labels else ""
        raise ModelError(
            f"Unknown parameter {name!r}.{advice or suggestion(name, choices)} Choose from: {', '.join(choices)}."
        )
    current = fraction(known[name])
    parameter = Parameter("named", {"name": name}, current if exact else float(current))
    probed = (_slopes(mdp, name, current, change * (current or 1), exact) for change in PROBES)
    if (slopes := next(probed)) is None:
        return parameter, None
    slack = 0 if exact else 1e-9 * abs(slopes).max(initial=0)
    is_linear = all(other is not None and abs(other - slopes).max(initial=0) <= slack for other in probed)
    return parameter, slopes if is_linear else None


def _numeric(parameters: Mapping[str, object], prefix: str = "") -> dict[str, Number]:
    found: dict[str, Number] = {}
    for name, value in parameters.items():
        if isinstance(value, Mapping):
            found |= _numeric(value, f"{prefix}{name}.")
        elif isinstance(value, Real) and not isinstance(value, bool):
            found[f"{prefix}{name}"] = value
    return found


def _slopes(mdp: MDP, name: str, current: Fraction, change: Fraction, exact: bool) -> Array | None:
    """How fast each row's reward moves with the parameter."""
    table, moved = mdp.numbers(exact).table, current + change
    try:
        other = mdp.with_parameters(**{name: moved if exact else float(moved)}).numbers(exact).table
    except (ValueError, TypeError, ArithmeticError):  # a user's function need not take values so far away
        return None
    if not all(map(np.array_equal, table[:4], other[:4])):
        return None
    return np.asarray((other.rewards - table.rewards) / (change if exact else float(change)))
