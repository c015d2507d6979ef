"""The course of dynamic programming in one still figure: some sweeps, or each policy of policy iteration."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from mdpkit import progress
from mdpkit.algebra.given import listed
from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.table import NONE, Array
from mdpkit.models.builders.packing import check_flag
from mdpkit.planning.evaluate import evaluate
from mdpkit.planning.policies import first_best_rows, mixed
from mdpkit.planning.results.solution import Solution
from mdpkit.render.figures import scenes
from mdpkit.render.figures.choices import draw_choices
from mdpkit.render.figures.coordinates import draw_lines, draw_policy, draw_values
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.drawing.points import Coordinates, Names, Where, locate
from mdpkit.render.figures.snapshots import Snapshot, greedy_for, of_solution, on_one_scale
from mdpkit.worked.model import Model

MOST_PANELS = 24
MOST_SWEEPS = 100_000

Panel = tuple[str, Callable[[Pen, Snapshot], None], Snapshot]  # a caption, and what draws which snapshot


def draw_iterates(
    pen: Pen,
    solution: Solution,
    *,
    sweeps: Sequence[int] = (0, 1, 2, 3, 10),
    in_place: bool = False,
    coordinates: Coordinates = None,
    labels: Names = None,
    where: Where = None,
) -> None:
    """The values after some sweeps from zero and in the limit, with the actions that are greedy for them."""
    _check_criterion(solution, "iterates")
    counts = {check_count("Each of the sweeps", count) for count in listed(sweeps, "sweeps")}
    if len(counts) >= MOST_PANELS or max(counts) > MOST_SWEEPS:
        raise ModelError(f"sweeps may list up to {MOST_PANELS - 1} numbers, each at most {MOST_SWEEPS:,}.")
    shots = {
        pen.words.say("sweep", count): greedy_for(solution, values)
        for count, values in _iterates(solution, counts, check_flag("in_place", in_place)).items()
    }
    limit = of_solution(solution)
    shots[pen.words.say("limit")] = limit if solution.weights is None else replace(limit, chosen=solution.best_rows)
    shots = dict(zip(shots, on_one_scale(list(shots.values())), strict=True))

    kind, draw = scenes.default_view(solution.mdp)
    if kind == "coordinates" or coordinates or where:
        points = locate(pen.words, solution.mdp, coordinates, labels, where)
        if points.at.shape[1] == 1 and not points.listed:
            pen.resize(6.6, 4.8)
            above, below = pen.split(2, 1, height_ratios=(3, 2))
            draw_lines(above, limit, points, {caption: shot.values for caption, shot in shots.items()})
            above.ax.set_xlabel("")
            draw_choices(below, shots[pen.words.say("limit")], points)
            return
        draw = partial(draw_values, coordinates=coordinates, labels=labels, where=where)
    _draw_panels(pen, [(caption, draw, shot) for caption, shot in shots.items()])


def _iterates(solution: Solution, counts: set[int], in_place: bool) -> Mapping[int, Array]:
    """Of value iteration or, for a policy that was evaluated, of iterative policy evaluation."""
    mdp, model = solution.mdp, Model(solution.mdp, solution.criterion)
    model.exact = False  # a picture has no use for fractions
    table = mdp.table if solution.weights is None else mixed(mdp.numbers(), solution.weights.astype(float)).table
    steps = islice(model.sweeps(np.zeros(len(mdp.states)), in_place, table), max(counts) + 1)
    return {count: mdp.sign * step.values for count, step in enumerate(steps) if count in counts}


def draw_policies(
    pen: Pen, solution: Solution, *, coordinates: Coordinates = None, labels: Names = None, where: Where = None
) -> None:
    """Each policy of policy iteration. It starts from the policy that was evaluated, or else from the uniform one."""
    _check_criterion(solution, "policies")
    first = solution if solution.weights is not None else _evaluate(solution, "uniform")
    shots = [of_solution(each) for each in _policy_iteration(first)]
    kind, draw = scenes.default_view(solution.mdp)
    values: list[Panel] = []
    if kind == "coordinates" or coordinates or where:  # these figures of a policy do not show its values
        options: dict[str, Any] = {"coordinates": coordinates, "labels": labels, "where": where}
        draw = partial(draw_policy, **options)
        values = [(pen.words.say("values-of-policy", len(shots) - 1), partial(draw_values, **options), shots[-1])]
    policies = [(pen.words.say("policy", count), draw, shot) for count, shot in enumerate(on_one_scale(shots))]
    _draw_panels(pen, [*policies, *values])


def _policy_iteration(first: Solution) -> list[Solution]:
    """A state keeps its action unless another is better by more than the error bound, so this ends."""
    mdp, policies = first.mdp, [first]
    if not np.isfinite(first.values.astype(float)).all():
        raise ModelError("Policy iteration needs a first policy whose values are finite. Evaluate one that ends.")
    acting = first.rows != NONE
    while True:
        progress.report(f"policy {len(policies)}")
        last = policies[-1]
        if last.best_rows[last.row_weights > 0].all():
            return policies
        if len(policies) == MOST_PANELS - 1:
            raise ModelError(f"Policy iteration takes more than {len(policies)} policies here, too many to draw.")
        rows = last.rows[acting]
        greedy = first_best_rows(mdp.table.offsets.astype(int), mdp.sign * last.q_values.astype(float))
        actions = np.full(len(acting), None)
        actions[acting] = mdp.action_labels.array()[mdp.action_codes(np.where(last.best_rows[rows], rows, greedy))]
        policies.append(_evaluate(last, actions))


def _evaluate(like: Solution, policy: Any) -> Solution:
    return evaluate(like.mdp, policy, criterion=like.criterion)


def _check_criterion(solution: Solution, kind: str) -> None:
    scenes.check_not_logit(solution, kind)
    if solution.criterion not in ("discounted", "total"):
        raise ModelError(f"The figure {kind!r} is drawn for the discounted and total criteria.")


def _draw_panels(pen: Pen, panels: Sequence[Panel]) -> None:
    """In rows. Panels that are drawn alike are on one scale, so only the last of them in a row keeps its legend."""
    columns = min(len(panels), 2 if len(panels) == 4 else 3 if len(panels) <= 9 else 4)
    pens = pen.panels(len(panels), columns)
    for number, (panel, (caption, draw, shot)) in enumerate(zip(pens, panels, strict=True), 1):
        draw(panel, shot)
        panel.title(caption, loc="left", size="medium")
        if number % columns and number < len(panels) and panels[number][1] is draw:
            panel.remove_legends()
    width, height = 0.8 * np.max([panel.size for panel in pens], axis=0)
    pen.resize(columns * width, math.ceil(len(panels) / columns) * (height + 0.2))
