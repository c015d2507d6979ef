"""`mdpkit.distributed.solve`."""

import os
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from mdpkit import engine
from mdpkit.distributed.block import Block
from mdpkit.distributed.builder import Builder
from mdpkit.distributed.checkpoint import Checkpoint, Saved
from mdpkit.distributed.operator import BlockOperator
from mdpkit.distributed.run import BlockRun
from mdpkit.distributed.solution import BlockSolution
from mdpkit.distributed.team import Team
from mdpkit.dynamics.grid import GridStates
from mdpkit.errors import ModelError, check_choice, check_count
from mdpkit.formats.files import FilePath, naming
from mdpkit.kernels.table import Array
from mdpkit.models.mdp import MDP, Discount
from mdpkit.planning.criteria import DISCOUNTED, FINITE, Criterion, check_answer
from mdpkit.planning.criteria.horizon import Stages
from mdpkit.planning.driver import optimise
from mdpkit.planning.operators import Answer
from mdpkit.planning.run import METHODS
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
    if threads is None and "NUMBA_NUM_THREADS" not in os.environ:
        threads = 1  # the other cores belong to other ranks
    in_file = partial(naming, model) if isinstance(model, str | os.PathLike) else nullcontext
    with team.together(), engine.using_threads(threads):
        with in_file():
            source = _builder(team, model)
        source = source if discount is None else replace(source, discount=discount)
        asked = _criterion(source.discount, criterion, horizon, method)
        limit = None if max_iterations is None else check_count("max_iterations", max_iterations, least=1)
        run = BlockRun(method, Tolerance.of(tolerance), limit)
        with in_file():
            block = Block(team, source, fingerprinted=checkpoint is not None)
        run.checkpoint = None if checkpoint is None else Checkpoint(checkpoint, block, asked)
        return _solve(block, asked, run)


def _builder(team: Team, model: Any) -> Builder:
    if isinstance(model, str | os.PathLike):
        return Builder.from_file(team, model)
    if isinstance(model, MDP) and isinstance(model.states, GridStates):
        return Builder.from_dynamics(model)
    if not isinstance(model, Builder):
        advice = "mk.save it, or use mk.solve" if isinstance(model, MDP) else "wrap a function in Builder.from_..."
        raise ModelError(f"Expected the path of an .npz file or a Builder, not {type(model).__name__}: {advice}.")
    return model


def _criterion(discount: Discount, name: str | None, horizon: int | None, method: str) -> Criterion:
    criterion = Criterion.at(discount, name, horizon)
    if criterion.name not in (DISCOUNTED, FINITE):
        raise ModelError(
            f"MPI does not serve the criterion {criterion.name!r}, which needs the whole graph in one place. Give a"
            " discount below 1 or a horizon, or solve without MPI."
        )
    if criterion.name == DISCOUNTED and float(criterion.discount) == 1:
        raise ModelError("The discount is too close to 1 for floats.")
    check_choice("method", method, tuple(METHODS))
    if method not in (served := SERVED[:2] if criterion.name == FINITE else SERVED):
        raise ModelError(f"Over MPI, method {method!r} cannot serve this criterion. Choose from: {', '.join(served)}.")
    return criterion


def _solve(block: Block, criterion: Criterion, run: BlockRun) -> BlockSolution:
    mdp, halo = block.mdp, block.halo
    operator = BlockOperator(criterion.operator(mdp, exact=False), halo)
    saved = run.checkpoint.load() if run.checkpoint else None
    if saved:
        run.iterations = saved.iterations
        run.route["resumed"] = f"resumed after iteration {saved.iterations:,}"
    if criterion.horizon is None:
        answer, later = optimise(operator, run, saved.values if saved else None), None
        if run.checkpoint:
            run.checkpoint.save(Saved(answer.values, run.iterations))
    else:
        answer, later = _induct(operator, criterion.horizon, run, saved or Saved(operator.zeros()))
    check_answer(answer, operator, run)
    run.route["mpi"] = "on 1 MPI rank" if halo.team.size == 1 else f"on {halo.team.size:,} MPI ranks"
    return BlockSolution.of(block, criterion, run, answer, later)


def _induct(operator: BlockOperator, horizon: int, run: BlockRun, saved: Saved) -> tuple[Answer, Array]:
    """The answer, and the values with one decision fewer."""
    for left, stage in enumerate(Stages(operator, saved.values, horizon - saved.iterations), saved.iterations):
        bound = max(operator.all_gather(stage.bound + saved.bound * operator.discount ** (left - saved.iterations)))
        if run.checkpoint and left < horizon:  # a rerun needs the last stage for its policy
            run.checkpoint.offer(Saved(stage.values, left, bound))
    run.iterations = horizon
    run.route["backward induction"] = "backward induction"
    return Answer(stage.values, stage.policy, bound), operator.halo.extended(stage.later)
