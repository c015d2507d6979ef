"""A solution over time: where its cohort is, and how its policy changes from stage to stage."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from mdpkit.errors import ModelError
from mdpkit.kernels.table import NONE
from mdpkit.models.labels import Labels
from mdpkit.planning.results.solution import Solution
from mdpkit.render.figures.choices import palette_of
from mdpkit.render.figures.drawing.colours import series
from mdpkit.render.figures.drawing.palette import GREY, PAPER
from mdpkit.render.figures.drawing.pen import Pen

USUAL_STEPS = 50
MOST_LINES = 8
MOST_NAMED = 24  # states or stages along an axis
MOST_CELLS = 1000  # along an axis


def draw_trace(pen: Pen, solution: Solution, *, steps: int | None = None, start: Any = None, every: float = 1) -> None:
    """A line for each of the states that ever hold the most, and one for the rest together."""
    mdp, say = solution.mdp, pen.words.say
    steps = USUAL_STEPS if steps is None and solution.horizon is None else steps
    shares = solution.distribution(steps, start, every).astype(float)
    times = every * np.arange(len(shares))
    peaks = shares.max(axis=0)
    named = np.sort(np.argsort(-peaks, kind="stable")[: min(MOST_LINES, np.count_nonzero(peaks))])
    lines = [
        (shares[:, at], pen.words.label(mdp.states[at]), style)
        for at, style in zip(named.tolist(), series(len(named)), strict=True)
    ]
    if len(named) < np.count_nonzero(peaks):
        lines.append((np.delete(shares, named, axis=1).sum(axis=1), say("other"), {"color": GREY, "linewidth": 1}))
    pen.chart(say("time" if mdp.clock else "steps"), say("share-of-cohort"))
    pen.whole_ticks(pen.ax.xaxis, times)
    entries: list[tuple[Line2D, str]] = [(pen.ax.plot(times, line, **style)[0], name) for line, name, style in lines]
    pen.ax.set_ylim(bottom=0)
    pen.legend_beside(entries, say("state"))


def draw_stages(pen: Pen, solution: Solution) -> None:
    """Stages across and states up, coloured by action. States that never act are left out."""
    if not solution.horizon:
        raise ModelError("Only a solution with a horizon, or of a model by stage, has the figure 'stages'.")
    mdp, say = solution.mdp, pen.words.say
    actions, codes, _ = solution.policy_table()
    codes = codes[::-1].T
    states = np.flatnonzero((codes != NONE).any(axis=1))
    if not len(states):
        raise ModelError("Every state is terminal, so there is no policy to draw.")
    uses = np.bincount(codes[codes != NONE], minlength=len(actions))
    pen.resize(5.8, min(4.6, 1.3 + 0.3 * len(states)))
    pen.chart(say("stage"), say("state"), grid=False)
    colours = np.vstack([palette_of(pen, actions, uses, with_any=False)[0], to_rgba_array(PAPER)])
    cells = codes[states][:: 1 + len(states) // MOST_CELLS, :: 1 + solution.horizon // MOST_CELLS]
    edges = -0.5, solution.horizon - 0.5, -0.5, len(states) - 0.5
    pen.ax.imshow(
        colours[cells.clip(max=len(actions))], aspect="auto", origin="lower", extent=edges, interpolation="nearest"
    )
    if len(states) <= MOST_NAMED:
        pen.ax.hlines(np.arange(1, len(states)) - 0.5, *edges[:2], color="white", linewidth=1.5)
    _name_ticks(pen, pen.ax.yaxis, Labels([mdp.states[at] for at in states.tolist()]), MOST_NAMED // 2)
    _name_ticks(pen, pen.ax.xaxis, Labels(mdp.stages or range(solution.horizon)), MOST_NAMED // 3)


def _name_ticks(pen: Pen, axis: Any, labels: Labels, most: int) -> None:
    stride = next(
        step * 10**power for power in range(12) for step in (1, 2, 5) if len(labels) <= most * step * 10**power
    )
    pen.ticks(axis, range(0, len(labels), stride), [pen.words.label(label) for label in labels[::stride]])
