"""How the moves of a game compare with the optimum."""

from typing import NamedTuple

from mdpkit.learning.play.games import Game, stage
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.solve import solve


class Mistake(NamedTuple):
    """A move that was not among the best."""

    step: int  # from 1
    state: Label
    action: Label
    best: list[Label]
    loss: float  # in expectation, and discounted to the start


def optimum_of(mdp: MDP, criterion: str | None, horizon: int | None) -> Solution:
    """A model with no discount is judged by its plain score, over its time limit if it has one."""
    if mdp.discount is None and criterion in (None, "finite-horizon"):
        mdp, horizon = mdp.with_discount(1), mdp.time_limit if horizon is None else horizon
    return solve(mdp, criterion=criterion, horizon=horizon)


def mistakes(game: Game, optimum: Solution) -> list[Mistake]:
    """The moves that were not optimal. Their losses add up to the expected cost of the choices, apart from luck."""
    found, discount = [], 1 if optimum.discount is None else float(optimum.discount)
    for time, (state, action) in enumerate(game.moves):
        now = stage(optimum, time)
        if action not in (best := now.best_actions(state)):
            q = now.q(state)
            found.append(Mistake(time + 1, state, action, best, discount**time * abs(q[best[0]] - q[action])))
    return found
