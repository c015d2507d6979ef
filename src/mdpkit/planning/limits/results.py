"""The best policy within some limits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from mdpkit.kernels.table import Number
from mdpkit.planning.limits.posing import Limit
from mdpkit.planning.results.solution import Solution


@dataclass(frozen=True, repr=False, eq=False)
class LimitedSolution(Solution):
    """The best policy within some limits, from the model's start. `values` are what it earns from each state.

    No policy within the limits is better from the start by more than `error_bound`.
    """

    limits: tuple[Limit, ...] = ()
    shadow_prices: Mapping[str, Number] = field(default_factory=dict)  # the objective's change for each unit of limit
    find_deterministic: Callable[[], Solution] | None = None

    @cached_property
    def deterministic(self) -> Solution | None:
        """The best policy found that meets the limits and does not randomise, if any. A better one may exist."""
        return self.find_deterministic() if self.find_deterministic else None

    @property
    def asked(self) -> dict[str, dict[str, Number]]:
        """The limits, as `mk.solve` takes them."""
        asked: dict[str, dict[str, Number]] = {}
        for limit in self.limits:
            asked.setdefault("at_most" if limit.at_most else "at_least", {})[limit.measure] = limit.amount
        return asked

    @property
    def chooses_at_random(self) -> bool:
        return True
