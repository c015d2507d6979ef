"""`mdpkit.distributed.solve`."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from mdpkit import engine
from mdpkit.distributed.block import Block
from mdpkit.distributed.builder import Builder
from mdpkit.distributed.checkpoint import Checkpoint, Saved
from mdpkit.distributed.operator import BlockOperator
from mdpkit.distributed.solution import BlockSolution
from mdpkit.distributed.stored import Stored
from mdpkit.distributed.team import Team
from mdpkit.dynamics.grid import GridStates
from mdpkit.errors import ModelError, check_choice, check_count
from mdpkit.formats.files import FilePath, naming
from mdpkit.kernels.table import Array
from mdpkit.models.checks import check_discount
from mdpkit.models.mdp import MDP, Discount
from mdpkit.planning.criteria import DISCOUNTED, FINITE, Criterion, check_answer
from mdpkit.planning.criteria.horizon import Stages
from mdpkit.planning.driver import optimise
from mdpkit.planning.methods import Search
from mdpkit.planning.operators import Answer, Operator, Step
from mdpkit.planning.run import METHODS, Run
from mdpkit.planning.tolerance import Tolerance

SERVED = ("auto", "value-iteration", "policy-iteration", "modified-policy-iteration")


def solve(
    model: FilePath | Builder | MDP,
    comm: Any = None,
    *,
    discount: Discount = None,
    horizon: int | None = None,
    criterion: str | None = None,
    method: str = "auto",
    tolerance: float | None = None,
    checkpoint: FilePath | None = None,
    threads: int | None = None,
    max_iterations: int | None = None,
) -> BlockSolution:
    """Solve a model split over MPI ranks. Every rank makes this call, and gets the solution of its own block.

    Args:
        model: An .npz file, a `Builder`, or a model from `MDP.from_dynamics`.
        comm: An mpi4py communicator; by default `MPI.COMM_WORLD`.
        discount: Overrides the model's own.
        horizon: The number of decisions, for a finite horizon.
        criterion: `discounted` or `finite-horizon`; the others are refused.
        method: `auto`, `value-iteration`, `policy-iteration` or `modified-policy-iteration`.
        tolerance: The largest error allowed in any value, as in `mk.solve`.
        checkpoint: A folder to save to on the way, and to resume from.
        threads: For each rank. By default `NUMBA_NUM_THREADS`, or else one.
        max_iterations: Raise rather than iterate for longer.

    An error on any rank is raised on all of them.
    """
    team = Team(comm)
    with team.together(), engine.using_threads(_threads(threads)):
        in_file = partial(naming, model) if isinstance(model, str | os.PathLike) else nullcontext
        with in_file():
            source = _source(model)
        source.discount = source.discount if discount is None else check_discount(discount)
        asked = _criterion(source.discount, criterion, horizon)
        _check_method(method, asked)
        limit = None if max_iterations is None else check_count("max_iterations", max_iterations, least=1)
        run = _BlockRun(method, Tolerance.of(tolerance), limit)
        with in_file():
            block = Block.load(team, source, fingerprinted=checkpoint is not None)
        run.checkpoint = None if checkpoint is None else Checkpoint(checkpoint, block, asked)
        return _solve(block, asked, run)


def _threads(threads: int | None) -> int | None:
    """One, unless told otherwise: the other cores belong to other ranks."""
    return 1 if threads is None and "NUMBA_NUM_THREADS" not in os.environ else threads


@dataclass
class _BlockRun(Run):
    checkpoint: Checkpoint | None = None
    refining: bool = False  # then a step holds only corrections to the values

    def steps(self, operator: Operator, values: Array, search: Search) -> Iterator[tuple[Step, bool]]:
        checkpoint, self.refining = None if self.refining else self.checkpoint, True
        for step, last in super().steps(operator, values, search):
            if checkpoint:
                checkpoint.offer(Saved(step.backed_up, self.iterations))
            yield step, last


def _source(model: Any) -> Stored | Builder:
    if isinstance(model, MDP) and isinstance(model.states, GridStates):
        model = Builder.from_dynamics(model)
    if not isinstance(model, Builder | str | os.PathLike):
        advice = "mk.save it, or use mk.solve" if isinstance(model, MDP) else "wrap a function in Builder.from_..."
        raise ModelError(f"Expected the path of an .npz file or a Builder, not {type(model).__name__}: {advice}.")
    return copy(model) if isinstance(model, Builder) else Stored(model)


def _criterion(discount: Discount, name: str | None, horizon: int | None) -> Criterion:
    if discount is None and name in (None, DISCOUNTED, FINITE):
        raise ModelError("The model has no discount. Give one (discount= or --discount).")
    criterion = Criterion.at(discount, name, horizon)
    if criterion.name not in (DISCOUNTED, FINITE):
        raise ModelError(
            f"MPI does not serve the criterion {criterion.name!r}, which needs the whole graph in one place. Give a"
            " discount below 1 or a horizon, or solve without MPI."
        )
    if criterion.name == DISCOUNTED and float(criterion.discount) == 1:
        raise ModelError("The discount is too close to 1 for floats.")
    return criterion


def _check_method(method: str, criterion: Criterion) -> None:
    served = SERVED[:2] if criterion.name == FINITE else SERVED
    if method in METHODS and method not in served:
        raise ModelError(f"Over MPI, method {method!r} cannot serve this criterion. Choose from: {', '.join(served)}.")
    check_choice("method", method, served)


def _solve(block: Block, criterion: Criterion, run: _BlockRun) -> BlockSolution:
    operator = BlockOperator(replace(criterion.operator(block.mdp, exact=False), table=block.table), block.halo)
    saved = run.checkpoint.load() if run.checkpoint else None
    if saved:
        run.iterations = saved.iterations
        run.route["resumed"] = f"resumed after iteration {saved.iterations:,}"
    limit = block.source.time_limit
    if criterion.horizon is None:
        answer, later = optimise(operator, run, saved.values if saved else None), None
        if run.checkpoint:
            run.checkpoint.save(Saved(answer.values, run.iterations))
        limited = None if limit is None else _within_limit(operator, answer.policy, limit)
    else:
        answer, later, limited = _induct(operator, criterion.horizon, limit, run, saved)
    check_answer(answer, operator, run)
    run.route["mpi"] = "on 1 MPI rank" if block.team.size == 1 else f"on {block.team.size:,} MPI ranks"
    return BlockSolution(block, criterion, run, answer, later, limited)


def _within_limit(operator: BlockOperator, policy: Array, limit: int) -> Array:
    """What the policy earns from each state if the episode is cut short after this many steps."""
    values = operator.zeros()
    for _ in range(limit):
        later, values = values, operator.follow(policy, values)
        if operator.largest(values - later) == 0:
            break
    return values


def _induct(
    operator: BlockOperator, horizon: int, limit: int | None, run: _BlockRun, saved: Saved | None
) -> tuple[Answer, Array, Array | None]:
    """The answer, the values with one decision fewer, and those within a step limit that is below the horizon."""
    # A rerun must work out again the stages whose policies count: the first decision's, or all within the limit.
    counted, limited = (limit, operator.zeros()) if limit and limit < horizon else (1, None)
    if saved is None or saved.iterations > horizon - counted:
        saved = Saved(operator.zeros())
        run.route.pop("resumed", None)
    for left, stage in enumerate(Stages(operator, saved.values, horizon - saved.iterations), saved.iterations):
        bound = max(operator.all_gather(stage.bound + saved.bound * operator.discount ** (left - saved.iterations)))
        if run.checkpoint and left <= horizon - counted:
            run.checkpoint.offer(Saved(stage.values, left, bound))
        if limited is not None and left > horizon - counted:
            limited = operator.follow(stage.policy, limited)
    run.iterations = horizon
    run.route["backward induction"] = "backward induction"
    return Answer(stage.values, stage.policy, bound), stage.later, limited
