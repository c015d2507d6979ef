"""`mk.sweep`: solve or learn at each point of a grid of parameters."""

import inspect
import math
import os
import pickle
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Executor, Future
from itertools import islice, product
from typing import Any

import numpy as np

from mdpkit import engine
from mdpkit.distributed.tidy import ERROR, Row, TidyTable
from mdpkit.engine.dispatch import WORTH_COMPILING, compiled_if_worthwhile
from mdpkit.engine.jobs import portable, run_jobs
from mdpkit.errors import ModelError, check_count
from mdpkit.examples.sources import find_model, kind_of
from mdpkit.kernels.bellman import backup
from mdpkit.learning.worlds.copies import parcel
from mdpkit.models.mdp import MDP
from mdpkit.planning.solve import check_model, solve

MAX_POINTS = 10**6
SCORE_EPISODES = 100


def sweep(
    model: Any,
    grid: Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]] | None = None,
    *,
    seeds: int | Iterable[int] | None = None,
    measure: Callable[[Any], Any] | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> TidyTable:
    """Solve at each point of a grid or, if an `algorithm` is named, learn. Gives a table with a row for each.

    Args:
        model: An MDP, an environment, a file, an example's name, a Gymnasium id, or a function that makes the model.
        grid: {name: values} for all combinations, or a list of {name: value}. A name is a parameter of the model or
            the function, or else an argument of `mk.solve` or `mk.learn`.
        seeds: A number of seeds, or a list. They go to the learner, and to a function that takes a `seed`.
        measure: Takes a point's solution or agent, and gives further columns as {name: value}.
        executor: Any `concurrent.futures.Executor`, or a Dask client. By default, a thread for each core.
        options: Names with one value for all points.

    A point that fails has its message in the column "error". If all fail, the first one's error is raised.
    """
    points = _points({} if grid is None else grid, seeds, options)
    model = _opened(model, learning=any("algorithm" in options | point for point in points))
    # A model is immutable and may be large, so our own threads share it. Anything else is copied for each point.
    shared, copied = (model, None) if isinstance(model, MDP) and executor is None else (None, model)
    common = parcel((copied, options, measure))
    calls = [(shared, common, parcel(point)) for point in points]
    outcomes = list(map(_outcome, run_jobs(_run_point, calls, executor, "Sweeping", keep_going=True)))
    failures = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    if len(failures) == len(points):
        raise failures[0]
    if failures:
        first = _message(failures[0])
        warnings.warn(f"{len(failures):,} of {len(points):,} points failed. The first: {first}", stacklevel=2)
    rows = ({ERROR: _message(outcome)} if isinstance(outcome, BaseException) else outcome for outcome in outcomes)
    return TidyTable([point | row | point for point, row in zip(points, rows, strict=True)])


def _points(grid: Any, seeds: Any, options: Row) -> list[Row]:
    if isinstance(grid, Mapping):
        axes = [[{name: value} for value in _values(name, values)] for name, values in grid.items()]
    else:
        axes = [list(grid) if isinstance(grid, Iterable) else [grid]]
        if not axes[0] or not all(isinstance(point, Mapping) for point in axes[0]):
            raise ModelError("The grid must be {name: values}, or a list of {name: value}.")
    if seeds is not None:
        listed = seeds if isinstance(seeds, Iterable) else range(check_count("seeds", seeds, least=1))
        axes.append([{"seed": check_count("A seed", seed)} for seed in _values("seeds", listed)])
    if (size := math.prod(map(len, axes))) > MAX_POINTS:
        raise ModelError(f"A sweep may have up to {MAX_POINTS:,} points; this one has {size:,}.")
    names = [*options, ERROR, *(name for axis in axes for name in {name for part in axis for name in part})]
    for name in names:
        if not isinstance(name, str) or names.count(name) > 1:
            raise ModelError(f"The name {name!r} must be text, given once, and not {ERROR!r}.")
    return [{name: value for part in parts for name, value in part.items()} for parts in product(*axes)]


def _values(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise ModelError(f"The grid must give {name!r} a list of values, not {values!r}. Pass a fixed one by keyword.")
    listed = [value.item() if isinstance(value, np.generic) else value for value in islice(values, MAX_POINTS + 1)]
    if not listed:
        raise ModelError(f"There are no values for {name!r}.")
    return listed


def _opened(model: Any, learning: bool) -> Any:
    """A file is read here, once: the workers may not see it."""
    if not isinstance(model, str | os.PathLike):
        return model
    name = os.fspath(model)
    return name if learning and kind_of(name) == "gymnasium" else find_model(name, {})


def _outcome(future: Future[Row]) -> Row | BaseException:
    if future.cancelled():
        return ModelError("The executor cancelled this point.")
    return future.exception() or future.result()


def _message(error: BaseException) -> str:
    return str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"


def _run_point(shared: MDP | None, common: bytes, point: bytes) -> Row:
    copied, options, measure = pickle.loads(common)
    model, settings = shared or copied, options | pickle.loads(point)
    # Interpreted sums round differently, and which kind runs must not hang on what this worker did before.
    compiled_if_worthwhile(backup, (), WORTH_COMPILING)
    try:
        with engine.using_threads(1):  # the other cores belong to other points
            result, row = (_learned if "algorithm" in settings else _solved)(model, settings)
            return row | _columns(measure(result) if measure else {})
    except Exception as error:
        raise portable(error) from error  # one that cannot be unpickled would break a whole pool of processes


def _columns(measured: Any) -> Row:
    columns = dict(measured) if isinstance(measured, Mapping) else {"measure": measured}
    if ERROR in columns:
        raise ModelError(f"The column {ERROR!r} is for failures. Give the measure another name.")
    return columns


def _solved(model: Any, settings: Row) -> tuple[Any, Row]:
    if "seed" in settings and "seed" not in _own_names(model):
        raise ModelError("Solving takes no seed. Name an `algorithm` to learn, or give a function that takes `seed`.")
    mdp, arguments = _built(model, settings, inspect.signature(solve).parameters)
    check_model(mdp)
    solution = solve(mdp, **arguments)
    return solution, {name: getattr(solution, name) for name in ("start_value", "error_bound", "iterations")}


def _learned(model: Any, settings: Row) -> tuple[Any, Row]:
    from mdpkit.learning.agent import learn
    from mdpkit.learning.settings import option_names

    env, arguments = _built(model, settings, {"compiled", *inspect.signature(learn).parameters, *option_names()})
    agent = learn(env, **arguments | {"seed": settings.get("seed", 0)})
    row = {"score": agent.score(SCORE_EPISODES).mean}
    if assessment := agent.assess():
        row |= {"start_value": assessment.value, "optimum": assessment.optimum}
    return agent, row


def _built(model: Any, settings: Row, known: Collection[str]) -> tuple[Any, Row]:
    """The point's model, and the settings left for a solver or learner that takes the `known` names."""
    own = _own_names(model)
    arguments = {name: value for name, value in settings.items() if name in known and name not in own}
    changes = {name: value for name, value in settings.items() if name not in arguments}
    if isinstance(model, str) and changes:
        from mdpkit.models.builders.gym_tables import make

        return make(model, **changes), arguments
    if callable(model):
        later: Row = {name: changes.pop(name) for name in ("discount", "start") if name in changes and name not in own}
        model, changes = model(**changes), later
    if changes and not isinstance(model, MDP):
        raise ModelError(f"{next(iter(changes))!r} cannot be set in an environment. Pass a function that takes it.")
    return model.with_parameters(**changes) if changes else model, arguments


def _own_names(model: Any) -> Collection[str]:
    if isinstance(model, MDP):
        return model.parameters
    return inspect.signature(model).parameters if callable(model) else ()
