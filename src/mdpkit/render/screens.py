"""A game as text: where the player stands, what can be done, and how it went."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mdpkit.learning.play.games import EnvironmentGame, Game
from mdpkit.learning.play.review import mistakes
from mdpkit.learning.worlds.conventions import ACTION_NAMES, family
from mdpkit.models.grids.cells import Cells
from mdpkit.models.grids.layout import MOVES
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.planning.results.solution import Solution
from mdpkit.render.columns import lined_up
from mdpkit.render.terminal import WALL, few, shown

VIEW = 13, 25  # rows and columns of a grid that are shown around the player
TRACK = 49  # characters
MOST_OFFERED, MOST_MISTAKES = 24, 3
PLAYER = "@"


class Screen:
    """`mdp` is the model behind the game, where that is known."""

    def __init__(self, game: Game, mdp: MDP | None, coloured: bool) -> None:
        self.game, self.mdp, self.coloured = game, mdp, coloured
        self.family = family(game.name) if isinstance(game, EnvironmentGame) else ""
        self.layout = mdp.layout if mdp else None
        self.cells = Cells(mdp) if mdp and mdp.layout else None
        self.payoff = "cost" if mdp and mdp.minimize else "reward"
        self._names: dict[Label, str] = dict(enumerate(ACTION_NAMES.get(self.family, ())))
        if self.family and self.layout:
            ways = {step: str(move) for move, step in MOVES.items()}
            self._names = {action: ways[step] for action, step in self.layout.moves.items()}

    def name(self, action: Label) -> str:
        return self._names.get(action) or shown(action)

    def numbers(self) -> dict[str, Label]:
        """The actions by their numbers, which count from 0 unless some are named by numbers."""
        actions = self.game.actions
        if any(re.fullmatch(r"[-+]?[\d.]+", self.name(action)) for action in actions):
            return {}
        return {str(number): action for number, action in enumerate(actions)}

    def offer(self) -> str:
        numbered = [f"[{number}] {self.name(action)}" for number, action in self.numbers().items()]
        names = numbered or [self.name(action) for action in self.game.actions]
        return "Actions: " + ", ".join(names if len(names) <= MOST_OFFERED else [*names[:8], "...", *names[-2:]])

    def scene(self) -> Iterator[str]:
        game, state = self.game, self.game.state
        if self.cells:
            yield from _grid(self.cells, self.cells.mdp.states.index(state))
        elif self.family == "CartPole":
            yield from _cart_pole(*state[::2].tolist())
        elif isinstance(game, EnvironmentGame) and game.env.render_mode == "ansi":
            text = str(game.env.render())
            yield (text if self.coloured else re.sub(r"\x1b\[[\d;]*m", "", text)).strip("\n")
        yield f"State: {_DESCRIPTIONS.get(self.family, _observation)(game)}"

    def last_move(self) -> str:
        game = self.game
        paid = f"{self.payoff} {numeral(game.rewards[-1])}, score {numeral(game.score)}"
        return f"Step {game.steps}: {self.name(game.moves[-1][1])}, {paid}"

    def hint(self, optimum: Solution) -> str:
        values = sorted(optimum.q(self.game.state).items(), key=lambda item: -optimum.mdp.sign * item[1])
        return "Values: " + few([f"{self.name(action)} {value:.4g}" for action, value in values], MOST_OFFERED)

    def ending(self) -> str:
        game = self.game
        how = "The episode ended" if game.ended else "The step limit was reached" if game.over else "Stopped"
        return f"{how} after {game.steps:,} step{'s' * (game.steps != 1)}."

    def review(self, optimum: Solution) -> Iterator[str]:
        """The game beside the optimum from the same start."""
        game, discount = self.game, optimum.discount
        if optimum.criterion == "average":
            what, earned = f"{self.payoff.capitalize()} per step", game.score / game.steps
        elif discount in (None, 1):
            what, earned = f"Total {self.payoff}", game.score
        else:
            what, earned = f"Discounted {self.payoff} (at {float(discount):g})", game.discounted(float(discount))
        unfinished = "" if game.ended or game.steps == optimum.horizon or optimum.criterion == "average" else " so far"
        best = optimum.value(game.moves[0][0])
        yield f"{what}: {earned:.6g}{unfinished}. The optimum from this start is {best:.6g} on average."
        if abs(best) == math.inf:
            yield "An infinite total cannot rank the moves. Give --discount, --horizon or --criterion average."
            return
        if not (found := mistakes(game, optimum)):
            yield "Every move was optimal."
            return
        loss = sum(mistake.loss for mistake in found)
        yield f"Optimal moves: {game.steps - len(found):,} of {game.steps:,}. The others lost {loss:.4g} on average:"
        for mistake in sorted(sorted(found, key=lambda mistake: -mistake.loss)[:MOST_MISTAKES]):
            better = few([self.name(action) for action in mistake.best])
            move = f"step {mistake.step}, in {shown(mistake.state)}: {self.name(mistake.action)}"
            yield f"  {move} lost {mistake.loss:.4g}; best: {better}"
        if len(found) > MOST_MISTAKES:
            yield f"  and {len(found) - MOST_MISTAKES:,} more"


def numeral(score: float) -> str:
    """Without the noise that adding decimals leaves."""
    return f"{0 + round(score, 12):.12g}"


def _grid(cells: Cells, state: int) -> list[str]:
    """The part of the grid around the player. Nothing, once the player has left it."""
    if state >= cells.count:
        return []
    layout = cells.layout
    rows, columns = (
        range(size)[max(0, min(middle - most // 2, size - most)) :][:most]
        for middle, size, most in zip(cells.centres[state, ::-1].tolist(), layout.shape, VIEW, strict=True)
    )

    def mark(row: int, column: int) -> str:
        there = layout.states[row, column]
        if there in (state, -1):
            return PLAYER if there == state else WALL
        paying = (cells.ends[there] or cells.special[there]) and not math.isnan(cells.rewards[there])
        return shown(layout.names.get((row, column), f"{cells.rewards[there]:+.3g}" if paying else "."))

    return ["  " + line for line in lined_up([[mark(r, c) for c in columns] for r in rows], [False] * len(columns), 1)]


def _cart_pole(position: float, angle: float) -> list[str]:
    """The lean is drawn larger than life: a column for each degree at the tip."""
    centre = 14 + round((np.clip(position / 2.4, -1, 1) + 1) * (TRACK - 1) / 2)
    lean = float(np.clip(math.degrees(angle), -13, 13))
    stroke = "|" if abs(lean) < 2 else "/" if lean > 0 else "\\"
    pole = [" " * (centre + round(lean * height / 4)) + stroke for height in (4, 3, 2, 1)]
    track = " " * 12 + "|" + "_" * (TRACK + 2) + "|"
    return [*pole, track[: centre - 1] + "[=]" + track[centre + 2 :]]


def _observation(game: Any) -> str:
    if isinstance(game.state, np.ndarray):
        return np.array2string(game.state, precision=3, threshold=24, suppress_small=True)
    return shown(game.state)


def _cart_pole_state(game: Any) -> str:
    position, velocity, angle, turning = game.state.tolist()
    pole = f"angle {math.degrees(angle):+.1f}°, turning {math.degrees(turning):+.0f}°/s"
    return f"position {position:+.2f}, velocity {velocity:+.2f}, {pole}"


def _taxi_state(game: Any) -> str:
    row, column, passenger, destination = game.env.unwrapped.decode(game.state)
    waiting = f"at {'RGYB'[passenger]}" if passenger < 4 else "on board"
    return f"{game.state} (taxi at row {row}, column {column}; passenger {waiting}, bound for {'RGYB'[destination]})"


_DESCRIPTIONS: dict[str, Callable[[Any], str]] = {
    "Blackjack": lambda game: "sum {}, dealer shows {}, usable aces {}".format(*game.state),
    "CartPole": _cart_pole_state,
    "MountainCar": lambda game: "position {:+.3f}, velocity {:+.4f}; the flag is at +0.5".format(*game.state),
    "Taxi": _taxi_state,
}
