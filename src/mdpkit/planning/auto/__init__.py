"""The method that picks its course from the model's structure and from its own progress."""

from collections.abc import Callable, Iterator, Sequence

from mdpkit.kernels.table import Array
from mdpkit.linalg import solver
from mdpkit.planning.auto import tuning
from mdpkit.planning.auto.by_components import by_components
from mdpkit.planning.auto.from_goal import from_goal
from mdpkit.planning.auto.newton import cheap_newton, newton, newton_in_order, round_budget
from mdpkit.planning.auto.small import in_one_call
from mdpkit.planning.methods import Search
from mdpkit.planning.methods.modified_policy_iteration import MOST_SWEEPS, while_on_pace
from mdpkit.planning.operators import Operator, Step

Stage = Callable[[Operator, Step, Search], Iterator[Step]]


def auto(operator: Operator, values: Array, search: Search) -> Iterator[Step]:
    """Take any head start that the model's size or its components allow, and go through the stages from there."""
    if step := in_one_call(operator, values, search):
        yield step
        del search.route["small"]
    if (settled := by_components(operator, values, search, _solve_part)) is not None:
        yield (step := operator.backup(settled, search.policy))
    elif not step:
        yield (step := operator.backup(values, search.policy))
    yield from _in_stages(operator, step, search, STAGES)


def _solve_part(operator: Operator, values: Array, search: Search) -> Iterator[Step]:
    """For components that Gauss-Seidel found slow. Other sweeps can do better only with a discount."""
    yield (step := in_one_call(operator, values, search) or operator.backup(values))
    yield from _in_stages(operator, step, search, STAGES if operator.discount < 1 else [from_goal, newton_in_order])


def _in_stages(operator: Operator, step: Step, search: Search, stages: Sequence[Stage]) -> Iterator[Step]:
    """The cheapest comes first. Each yields steps if it suits the model, and for as long as it keeps its pace."""
    for stage in stages if operator.n_states > solver.DENSE_STATES else [newton]:
        for step in stage(operator, step, search):  # noqa: B020
            yield step
        if "newton" in search.route:  # it ends only when nothing more can be gained
            return


def _quick_sweeps(operator: Operator, step: Step, search: Search) -> Iterator[Step]:
    search.route["quick sweeps"] = "modified policy iteration, as the model mixes fast"
    yield from while_on_pace(operator, step, search, tuning.QUICK_SWEEPS, MOST_SWEEPS)
    del search.route["quick sweeps"]


def _patient_sweeps(operator: Operator, step: Step, search: Search) -> Iterator[Step]:
    """Each policy is followed for about as long as a few backups take."""
    search.route["patient sweeps"] = "modified policy iteration, as sweeps converge steadily"
    most = int(2 / 3 * round_budget(operator) / operator.policy_operator().work)
    yield from while_on_pace(operator, step, search, tuning.PATIENT_SWEEPS, most)
    del search.route["patient sweeps"]


STAGES: tuple[Stage, ...] = (_quick_sweeps, from_goal, cheap_newton, _patient_sweeps, newton_in_order)
