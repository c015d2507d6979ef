"""Progress: a solver's bound against its iterations, and a learner's returns against its experience."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter, FuncFormatter

from mdpkit.errors import ConvergenceError, ModelError, check_choice
from mdpkit.kernels.table import Array
from mdpkit.learning.agent import Agent
from mdpkit.learning.comparison import Comparison
from mdpkit.planning.results.simulation import Z_95
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.solve import solve
from mdpkit.render.figures.drawing.colours import series
from mdpkit.render.figures.drawing.palette import INK
from mdpkit.render.figures.drawing.pen import Pen

MOST_DOTTED = 40
MOST_POINTS, LEAST_POOLED = 50, 10  # on a learning curve, and episodes in each
MOST_SOLVED = 2_000_000  # transitions of a model that is solved just to mark its optimum


def draw_convergence(pen: Pen, solutions: Any) -> None:
    """The guaranteed bound after each iteration at which one was worked out."""
    pen.chart(pen.words.say("iteration"), pen.words.say("bound"))
    pen.whole_ticks(pen.ax.xaxis)
    named, entries = _named(solutions, lambda solution: solution.method), []
    for (name, solution), style in zip(named, series(len(named)), strict=True):
        points = np.array([point for point in solution.history if point[1] > 0], float)
        if not len(points):
            raise ModelError(f"The solve recorded no error bound on its way ({solution.note}).")
        (line,) = pen.ax.plot(*points.T, marker="o" if len(points) <= MOST_DOTTED else "", markersize=4, **style)
        entries.append((line, pen.words.label(name)))
    pen.logarithmic()
    pen.legend(entries)


def draw_learning(pen: Pen, agents: Any, *, clock: str = "steps") -> None:
    """The mean return of each run of episodes, with a 95% interval for it."""
    check_choice("clock", clock, ("steps", "episodes"))
    named = _named(agents, lambda agent: agent.algorithm)
    entries = _bands(pen, [(name, *_pooled(agent, clock)) for name, agent in named], clock)
    pen.label(pen.ax.yaxis, pen.words.say("mean-return" if named[0][1].run.sign > 0 else "mean-cost"))
    if (optimum := _optimum([agent for _, agent in named])) is not None:
        line = pen.ax.axhline(optimum, color=INK, linestyle=":", linewidth=1.2)
        entries.append((line, f"{pen.words.say('optimum')} {pen.words.number(optimum)}"))
    _legend(pen, entries)


def draw_comparison(pen: Pen, comparison: Comparison) -> None:
    """The interquartile mean over the seeds, with its 95% bootstrap interval."""
    curves = [(name, comparison.marks, *result.curve) for name, result in comparison.items()]
    entries = _bands(pen, curves, comparison.clock)
    pen.label(pen.ax.yaxis, pen.words.say("iqm-return", len(comparison.seeds)))
    _legend(pen, entries)


def _named(things: Any, name_of: Callable[[Any], str]) -> list[tuple[Any, Any]]:
    if isinstance(things, Mapping):
        return list(things.items())
    return [(name_of(thing), thing) for thing in ([things] if isinstance(things, Solution | Agent) else things)]


def _pooled(agent: Agent, clock: str) -> tuple[Array, Array, Array, Array]:
    """Where each run of episodes is centred, its mean return, and the ends of the interval."""
    curve = agent.curve
    if not (count := len(curve.returns)):
        raise ModelError("The agent has finished no episode, so it has no learning curve. Train it for longer.")
    times = getattr(curve, clock)
    if count < 5 * LEAST_POOLED:  # too few to pool
        return times, curve.returns, curve.returns, curve.returns
    firsts = [0]
    for edge in np.searchsorted(times, np.linspace(0, times[-1], MOST_POINTS + 1)[1:-1], side="right").tolist():
        if firsts[-1] + LEAST_POOLED <= edge <= count - LEAST_POOLED:
            firsts.append(edge)
    pools = np.split(curve.returns, firsts[1:])
    means = np.array([pool.mean() for pool in pools])
    radii = Z_95 * np.array([pool.std(ddof=1) / len(pool) ** 0.5 for pool in pools])
    return np.array([pool.mean() for pool in np.split(times, firsts[1:])]), means, means - radii, means + radii


def _bands(pen: Pen, curves: Sequence[tuple[Any, ...]], clock: str) -> list[tuple[Any, str]]:
    pen.chart(pen.words.say(clock), "")
    pen.whole_ticks(pen.ax.xaxis)
    short, entries = EngFormatter(sep=""), []
    pen.ax.xaxis.set_major_formatter(FuncFormatter(lambda count, _: pen.words.localised(short(count))))
    for (name, times, means, lows, highs), style in zip(curves, series(len(curves)), strict=True):
        pen.ax.fill_between(times, lows, highs, color=style["color"], alpha=0.2, linewidth=0)
        (line,) = pen.ax.plot(times, means, marker="o" if len(times) <= 12 else "", markersize=4, **style)
        entries.append((line, pen.words.label(name)))
    pen.ax.set_xlim(left=0)
    return entries


def _legend(pen: Pen, entries: list[tuple[Any, str]]) -> None:
    if len(entries) <= 4:
        pen.legend(entries)
    else:
        pen.resize(7.2, 3.8)
        pen.legend_beside(entries)


def _optimum(agents: Sequence[Agent]) -> float | None:
    """The best expected return, if the curves hold returns of that sort: discounted, and from the model's start."""
    models = [agent.model for agent in agents if not agent.recipe and not agent.settings.get("exploring_starts")]
    if len(models) < len(agents) or (first := models[0]) is None or first.table.size > MOST_SOLVED:
        return None
    if all(
        mdp and mdp.table is first.table and (mdp.discount, mdp.start) == (first.discount, first.start)
        for mdp in models
    ):
        with suppress(ModelError, ConvergenceError):
            return value if np.isfinite(value := float(solve(first).start_value)) else None
    return None
