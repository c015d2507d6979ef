"""Reads the objective and the limits of a question."""

from typing import Any, NamedTuple

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Number
from mdpkit.models.mdp import MDP
from mdpkit.models.measures import plain_name


class Limit(NamedTuple):
    measure: str
    amount: Number
    at_most: bool

    @property
    def sign(self) -> int:
        """Turns the limit into a floor."""
        return -1 if self.at_most else 1

    def __str__(self) -> str:
        return f"{self.measure} at {'most' if self.at_most else 'least'} {float(self.amount):.10g}"


def pose(mdp: MDP, minimize: Any, maximize: Any, at_most: Any, at_least: Any) -> tuple[MDP, tuple[Limit, ...]]:
    """The model with its objective, and the limits, from the arguments of `mk.solve`."""
    if isinstance(minimize, bool) and minimize:
        raise ModelError("minimize=True goes with reach. Name a measure, or say that rewards are costs in the builder.")
    minimize = None if minimize is False else minimize
    if minimize is not None or maximize is not None:
        mdp = mdp.with_objective(minimize, maximize)
    if at_most in (None, {}) and at_least in (None, {}):
        return mdp, ()
    mdp = mdp.named()
    limits = tuple(
        Limit(name, amount, is_upper)
        for given, is_upper in ((at_most, True), (at_least, False))
        if given not in (None, {})
        for name, amount in mdp.measures.amounts(given, "limit").items()
    )
    free = [name for name in mdp.measures if name not in [limit.measure for limit in limits]]
    if not mdp.objective and len(free) == 1 and (kind := plain_name(free[0])) in ("cost", "reward"):
        mdp = mdp.with_objective(**{"minimize" if kind == "cost" else "maximize": free[0]})
    return mdp, limits
