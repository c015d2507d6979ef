"""Progress: a solver's bound against its iterations, and a learner's returns against its experience."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter, FuncFormatter

from mdpkit.errors import ConvergenceError, ModelError, check_choice
from mdpkit.kernels.table import Array
from mdpkit.learning.agent import Agent
from mdpkit.learning.comparison import Comparison
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.planning.results.simulation import Z_95
from mdpkit.planning.solve import solve
from mdpkit.render.figures.drawing.colours import series
from mdpkit.render.figures.drawing.numeric_labels import as_points
from mdpkit.render.figures.drawing.palette import INK
from mdpkit.render.figures.drawing.pen import Pen

MOST_DOTTED = 40
MOST_POINTS = 50  # on the learning curve of one run
LEAST_WINDOW = 10  # episodes that one such point is the mean of
MOST_SOLVED = 2_000_000  # transitions of a model that is solved just to mark its optimum

Measure = Callable[[Agent], Array]  # a number for each episode
YLim = tuple[float, float] | None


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


def draw_learning(
    pen: Pen,
    agents: Any,
    *,
    clock: str | None = None,
    measure: str = "return",
    action: Label = None,
    ylim: YLim = None,
) -> None:
    """A measure of the episodes, with a 95% interval: its mean over a group of runs, or over windows of one run.

    With an `action`, the measure is the share of the episodes that began with it.
    """
    named = groups(agents)
    clock = clock or ("episodes" if any(len(runs) > 1 for _, runs in named) else "steps")
    check_choice("clock", clock, ("steps", "episodes"))
    check_choice("measure", measure, list(MEASURES))
    if action is not None and measure != "return":
        raise ModelError("Give either measure or action: with an action, the curve is the share that began with it.")
    of_episodes = MEASURES[measure] if action is None else partial(_began_with, action)
    entries = draw_bands(pen, [(name, *_curve(runs, clock, of_episodes)) for name, runs in named], clock)
    everyone, words = [agent for _, runs in named for agent in runs], pen.words
    if action is not None:
        label = words.say("began-with", words.label(action))
    elif measure != "return":
        label = words.say(f"measure-{measure}")
    else:
        label = words.say("mean-return" if everyone[0].run.sign > 0 else "mean-cost")
        if (optimum := _optimum(everyone)) is not None:
            line = pen.ax.axhline(optimum, color=INK, linestyle=":", linewidth=1.2)
            entries.append((line, f"{words.say('optimum')} {words.number(optimum)}"))
    if action is not None or measure == "optimal-action":
        pen.ax.set_ylim(0, 100)
    finish(pen, label, entries, ylim)


def draw_comparison(pen: Pen, comparison: Comparison, *, ylim: YLim = None) -> None:
    """The interquartile mean over the seeds, with its 95% bootstrap interval."""
    curves = [(name, comparison.marks, *result.curve) for name, result in comparison.items()]
    entries = draw_bands(pen, curves, comparison.clock)
    finish(pen, pen.words.say("iqm-return", len(comparison.seeds)), entries, ylim)


def _named(things: Any, name_of: Callable[[Any], str]) -> list[tuple[Any, Any]]:
    if isinstance(things, Mapping):
        return list(things.items())
    return [(name_of(thing), thing) for thing in (things if isinstance(things, Sequence) else [things])]


def groups(runs: Any) -> list[tuple[Any, Sequence[Any]]]:
    """The name and the runs of each curve, from one run, a list of them, or {name: a run or a list of runs}."""
    named = _named(runs, lambda run: run.algorithm)
    return [(name, group if isinstance(group, Sequence) else [group]) for name, group in named]


def _first_rows(agent: Agent) -> tuple[MDP, Array]:
    """The agent's model, and the row of it that each episode took first."""
    if (mdp := agent.model) is None or not agent.run.coding.of_model:
        raise ModelError("A curve of first actions needs an agent that learned on the states of a known model.")
    if ((rows := agent.run.history.first_rows()) < 0).any():
        raise ModelError("Some episodes have no known first action: they began at an end, or before a save.")
    return mdp, rows


def _began_with(action: Label, agent: Agent) -> Array:
    mdp, rows = _first_rows(agent)
    return np.asarray(100.0 * (mdp.action_codes(rows) == mdp.action_labels.index(action)))


def _began_optimally(agent: Agent) -> Array:
    mdp, rows = _first_rows(agent)
    return np.asarray(100.0 * solve(mdp).best_rows[rows])


MEASURES: dict[str, Measure] = {
    "return": lambda agent: agent.curve.returns,
    "length": lambda agent: agent.curve.lengths,
    "optimal-action": _began_optimally,
}


def _curve(runs: Sequence[Agent], clock: str, measure: Measure) -> tuple[Array, ...]:
    """The times, the means and the ends of their intervals. A group's curve ends where its shortest run does."""
    times = [getattr(agent.curve, clock) for agent in runs]
    if not (count := min(map(len, times))):
        raise ModelError("The agent has finished no episode, so it has no learning curve. Train it for longer.")
    if len(runs) == 1:
        return _in_windows(times[0], measure(runs[0]))
    if len({agent.curve.episodes_each for agent in runs}) > 1:
        raise ModelError("These runs differ too much in length to be averaged. Train each for as many episodes.")
    samples = np.array([measure(agent)[:count] for agent in runs])
    return np.mean([each[:count] for each in times], axis=0), *mean_of_runs(samples)


def mean_of_runs(samples: Array) -> tuple[Array, Array, Array]:
    """The mean along the first axis, and the ends of its 95% interval by the normal approximation."""
    mean = samples.mean(axis=0)
    radius = Z_95 * samples.std(axis=0, ddof=1) / len(samples) ** 0.5 if len(samples) > 1 else 0
    return mean, mean - radius, mean + radius


def _in_windows(times: Array, samples: Array) -> tuple[Array, ...]:
    """For each window of episodes: its centre, its mean, and the ends of the interval."""
    if (count := len(samples)) < 5 * LEAST_WINDOW:  # too few to average
        return times, samples, samples, samples
    firsts = [0]
    for edge in np.searchsorted(times, np.linspace(0, times[-1], MOST_POINTS + 1)[1:-1], side="right").tolist():
        if firsts[-1] + LEAST_WINDOW <= edge <= count - LEAST_WINDOW:
            firsts.append(edge)
    centres = np.array([window.mean() for window in np.split(times, firsts[1:])])
    return centres, *np.transpose([mean_of_runs(window) for window in np.split(samples, firsts[1:])])


def draw_bands(pen: Pen, curves: Sequence[tuple[Any, ...]], clock: str) -> list[tuple[Any, str]]:
    """Draw each (name, times, means, lows, highs), and give the entries for a legend."""
    pen.chart(pen.words.say(clock), "")
    pen.whole_ticks(pen.ax.xaxis)
    short, entries = EngFormatter(sep=""), []
    pen.ax.xaxis.set_major_formatter(FuncFormatter(lambda count, _: pen.words.localised(short(count))))
    for (name, times, means, lows, highs), style in zip(curves, series(len(curves)), strict=True):
        pen.ax.fill_between(times, lows, highs, color=style["color"], alpha=0.2, linewidth=0)
        if len(times) > 2 * MOST_POINTS:  # dashes cannot be seen on a noisy line
            style |= {"linestyle": "-", "linewidth": 0.9}
        (line,) = pen.ax.plot(times, means, marker="o" if len(times) <= 12 else "", markersize=4, **style)
        entries.append((line, pen.words.label(name)))
    pen.ax.set_xlim(left=0)
    return entries


def finish(pen: Pen, label: str, entries: list[tuple[Any, str]], ylim: YLim) -> None:
    """Give a chart of curves its vertical axis and its legend."""
    pen.label(pen.ax.yaxis, label)
    if ylim is not None:
        if (ends := as_points([ylim], 2)) is None or ends.size != 2 or ends[0, 0] >= ends[0, 1]:
            raise ModelError(f"ylim must be (lowest, highest), such as (-100, 0), not {ylim!r}.")
        pen.ax.set_ylim(*ends[0])
    if len(entries) <= 4:
        pen.legend(entries)
    else:
        pen.resize(7.2, 3.8)
        pen.legend_beside(entries)


def _optimum(agents: Sequence[Agent]) -> float | None:
    """The best expected return, if the curves can be compared with it: discounted, and from the model's start."""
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
