"""The method that picks its course from the model's structure and from its own progress."""

from collections.abc import Callable, Iterator
from functools import partial

from mdpkit.kernels.table import Array
from mdpkit.linalg import solver
from mdpkit.planning.auto import tuning
from mdpkit.planning.auto.by_components import by_components
from mdpkit.planning.auto.from_goal import from_goal
from mdpkit.planning.auto.newton import cheap_newton, newton, newton_in_order
from mdpkit.planning.auto.small import in_one_call
from mdpkit.planning.methods import Search
from mdpkit.planning.methods.modified_policy_iteration import while_on_pace
from mdpkit.planning.operators import Operator, Step

Stage = Callable[[Operator, Step, Search], Iterator[Step]]


def auto(operator: Operator, values: Array, search: Search, in_parts: bool = True) -> Iterator[Step]:
    """Take any head start. Then go through the stages, cheapest first: each lasts as long as it keeps its pace."""
    tiny = operator.n_states <= solver.DENSE_STATES
    if step := in_one_call(operator, values, search):
        yield step
        del search.route["small"]
    if (
        in_parts
        and not tiny
        and (settled := by_components(operator, values, search, partial(auto, in_parts=False))) is not None
    ):
        yield (step := operator.backup(settled, search.policy))
    elif not step:
        yield (step := operator.backup(values, search.policy))
    # At discount 1, a part has been set apart because sweeps were too slow for it.
    for stage in [newton] if tiny else STAGES if in_parts or operator.discount < 1 else [from_goal, newton_in_order]:
        for step in stage(operator, step, search):  # noqa: B020
            yield step
        if "newton" in search.route:  # it ends only when nothing more can be gained
            return


def _quick_sweeps(operator: Operator, step: Step, search: Search) -> Iterator[Step]:
    search.route["quick sweeps"] = "modified policy iteration, as the model mixes fast"
    yield from while_on_pace(operator, step, search, tuning.QUICK_SWEEPS, int(tuning.QUICK_SWEEPS.allowance) * 20)
    del search.route["quick sweeps"]


def _patient_sweeps(operator: Operator, step: Step, search: Search) -> Iterator[Step]:
    """Each policy is followed for about as long as a few backups take."""
    search.route["patient sweeps"] = "modified policy iteration, as sweeps converge steadily"
    backup, sweep = (max(operator.all_gather(work)) for work in (operator.work, operator.policy_operator().work))
    yield from while_on_pace(operator, step, search, tuning.PATIENT_SWEEPS, int(7 + 3.3 * backup / sweep))
    del search.route["patient sweeps"]


STAGES: tuple[Stage, ...] = (_quick_sweeps, from_goal, cheap_newton, _patient_sweeps, newton_in_order)
