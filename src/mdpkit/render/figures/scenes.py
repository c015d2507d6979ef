"""The frames of animations: the sweeps of value iteration, and an episode."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from mdpkit import progress
from mdpkit.errors import ModelError, check_count
from mdpkit.learning.agent import Agent
from mdpkit.learning.play.games import EnvironmentGame, Game, ModelGame, stage
from mdpkit.models.mdp import MDP
from mdpkit.planning.logit.results import LogitSolution
from mdpkit.planning.results.solution import Solution
from mdpkit.render.figures import coordinates, diagram, grids
from mdpkit.render.figures.drawing.animation import Frame
from mdpkit.render.figures.drawing.numeric_labels import own_coordinates
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.snapshots import Snapshot, backed_up, on_one_scale, snapshot_of

SWEEP_SECONDS, STEP_SECONDS = 0.6, 0.45
EVERY_SWEEP, GROWTH = 12, 1.25  # after this many sweeps, each frame is that much further on than the one before
MOST_SWEEPS, MOST_WORK = 5000, 1e9  # by default; the work is in transitions
SETTLED = 5e-4  # of the largest value: a smaller distance from the answer cannot be seen
MODEL_STEPS, ENVIRONMENT_STEPS, MOST_STEPS = 60, 500, 2000


def default_view(mdp: MDP) -> tuple[str, Callable[..., None]]:
    """The figure that best shows values and a policy on a model."""
    if mdp.layout:
        return "grid", grids.draw_grid
    if diagram.is_sparse(mdp) and not (len(mdp.states) > 6 and own_coordinates(mdp)):
        return "diagram", diagram.draw_diagram
    return "coordinates", coordinates.draw_both


def check_not_logit(solution: Solution, kind: str) -> None:
    """Soft values hold the entropy of each choice, so ordinary backups would not lead to them."""
    if isinstance(solution, LogitSolution):
        raise ModelError(f"The figure {kind!r} does not show the soft maximum. Plot mk.evaluate(mdp, solution).")


def sweeps(pen: Pen, solution: Solution, *, sweeps: int | None = None) -> Iterator[Frame]:
    """Synchronous sweeps from zero, with the greedy actions of each; over a horizon, its stages."""
    if solution.criterion == "average":
        raise ModelError("Under the average criterion, sweeps grow without limit. Plot 'episode', or a still figure.")
    last = None if sweeps is None else check_count("sweeps", sweeps, least=1)
    shots = dict(_stages(solution, last) if solution.horizon is not None else _sweeps(solution, last))
    captions = [pen.words.say("sweep" if solution.horizon is None else "decisions-left", number) for number in shots]
    return _frames(pen, list(shots.values()), captions, SWEEP_SECONDS)


def _shown(last: int) -> set[int]:
    numbers = [0]
    while numbers[-1] < last:
        numbers.append(min(last, numbers[-1] + 1 if numbers[-1] < EVERY_SWEEP else int(GROWTH * numbers[-1])))
    return set(numbers)


def _stages(solution: Solution, last: int | None) -> Iterator[tuple[int, Snapshot]]:
    horizon = solution.horizon or 0
    return ((left, snapshot_of(solution.at(left))) for left in sorted(_shown(min(horizon, last or horizon))))


def _sweeps(solution: Solution, last: int | None) -> Iterator[tuple[int, Snapshot]]:
    check_not_logit(solution, "sweeps")
    mdp, answer = solution.mdp, snapshot_of(solution)
    finite = np.isfinite(answer.values)
    near = SETTLED * np.abs(answer.values[finite]).max(initial=0) + solution.error_bound
    limit = last or int(np.clip(MOST_WORK // mdp.table.size, 1, MOST_SWEEPS if finite.all() else 40))
    shown, values = _shown(limit), np.zeros(len(mdp.states))
    yield 0, replace(answer, values=values, chosen=np.zeros_like(answer.chosen), span=(0, 0))
    for number in range(1, limit + 1):
        progress.report(f"sweep {number:,}")
        shot = backed_up(solution, values, solution.weights)
        values = shot.values
        settled = last is None and finite.all() and np.abs(values - answer.values).max() <= near
        if settled or number in shown:
            yield number, replace(shot, q=answer.q)  # no frame shows its Q, and keeping each would fill the memory
        if settled:
            return


def episode(
    pen: Pen, player: Solution | Agent, *, seed: int | None = 0, start: Any = None, max_steps: int | None = None
) -> Iterator[Frame]:
    """One episode, on the figure of the player's values. Without a model, the environment renders the frames."""
    if max_steps is not None:
        check_count("max_steps", max_steps, 1, MOST_STEPS)
    mdp = player.mdp if isinstance(player, Solution) else player.model
    if isinstance(player, Agent) and (mdp is None or (player.recipe and not mdp.layout and find_spec("pygame"))):
        if start is not None:
            raise ModelError("An environment picks its own start. Try another seed.")
        yield from _rendered(pen, player, seed, max_steps or ENVIRONMENT_STEPS)
    elif mdp is not None:
        mdp = mdp if start is None else mdp.with_parameters(start=start)
        horizon = player.horizon if isinstance(player, Solution) else None
        yield from _on_model(pen, player, ModelGame(mdp, seed, max_steps or MODEL_STEPS, horizon))


def _on_model(pen: Pen, player: Solution | Agent, game: ModelGame) -> Iterator[Frame]:
    captions = [_caption(pen, game)]
    while not game.over:
        game.play(game.choice_of(player))
        captions.append(_caption(pen, game))
    if isinstance(player, Solution) and player.horizon is not None:
        shots = [snapshot_of(stage(player, steps)) for steps in range(len(captions))]
    else:
        shots = [snapshot_of(player)] * len(captions)
    shots = [replace(shot, visited=game.visited[: steps + 1]) for steps, shot in enumerate(shots)]
    return _frames(pen, shots, captions, STEP_SECONDS)


def _frames(pen: Pen, shots: list[Snapshot], captions: list[str], seconds: float) -> Iterator[Frame]:
    draw = default_view(shots[0].mdp)[1]
    for shot, caption in zip(on_one_scale(shots), captions, strict=True):
        draw(pen.cleared(), shot)
        yield Frame(caption, seconds)


def _rendered(pen: Pen, agent: Agent, seed: int | None, max_steps: int) -> Iterator[Frame]:
    from mdpkit.learning.worlds.environments import remake

    if not agent.recipe:
        raise ModelError("Only an agent that learned on a model or on a Gymnasium id can be animated.")
    if not find_spec("pygame"):
        raise ModelError(f'An animation of {agent.name} needs pygame, which draws it: pip install "mdpkit[play]".')
    with remake(agent.recipe, render_mode="rgb_array") as env:
        game, rate = EnvironmentGame(env, seed, max_steps), env.metadata.get("render_fps", 25)
        every = max(1, round(rate / 12))
        while True:
            if game.over or game.steps % every == 0:
                yield Frame(_caption(pen, game), every / rate, env.render())
            if game.over:
                return
            game.play(game.choice_of(agent))


def _caption(pen: Pen, game: Game) -> str:
    return pen.words.say("progress", game.steps, pen.words.number(game.score))
