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
from mdpkit.words import translate

VIEW = 13, 25  # rows and columns of a grid that are shown around the player
TRACK = 49  # characters
MOST_OFFERED, MOST_MISTAKES = 24, 3
PLAYER = "@"


class Screen:
    """`mdp` is the model behind the game, where that is known."""

    def __init__(self, game: Game, mdp: MDP | None, coloured: bool, lang: str = "en") -> None:
        self.game, self.mdp, self.coloured, self.lang = game, mdp, coloured, lang
        self.family = family(game.name) if isinstance(game, EnvironmentGame) else ""
        self.layout = mdp.layout if mdp else None
        self.cells = Cells(mdp) if mdp and mdp.layout else None
        self.payoff = "cost" if mdp and mdp.minimize else "reward"
        self._names: dict[Label, str] = dict(enumerate(ACTION_NAMES.get(self.family, ())))
        if self.family and self.layout:
            ways = {step: str(move) for move, step in MOVES.items()}
            self._names = {action: ways[step] for action, step in self.layout.moves.items()}

    def say(self, key: str, **fields: object) -> str:
        return translate("commands", f"play.{key}", self.lang).format(**fields)

    def name(self, action: Label) -> str:
        """The four directions are translated on a grid and in Gymnasium's games. A user's own names stay."""
        name = self.english_name(action)
        is_direction = (self.layout or self.family) and name in ("up", "down", "left", "right")
        return translate("treasure", name, self.lang) if is_direction else name

    def english_name(self, action: Label) -> str:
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
        listed = names if len(names) <= MOST_OFFERED else [*names[:8], "...", *names[-2:]]
        return self.say("actions", actions=", ".join(listed))

    def scene(self) -> Iterator[str]:
        game, state = self.game, self.game.state
        if self.cells:
            yield from _grid(self.cells, self.cells.mdp.states.index(state))
        elif self.family == "CartPole":
            yield from _cart_pole(*state[::2].tolist())
        elif isinstance(game, EnvironmentGame) and game.env.render_mode == "ansi":
            text = str(game.env.render())
            yield (text if self.coloured else re.sub(r"\x1b\[[\d;]*m", "", text)).strip("\n")
        yield self.say("state", state=self._state())

    def _state(self) -> str:
        if self.family in _FIELDS:
            return self.say(f"state.{self.family}", **_FIELDS[self.family](self.game, self.say))
        return _observation(self.game)

    def last_move(self) -> str:
        game = self.game
        action, amount, score = self.name(game.moves[-1][1]), numeral(game.rewards[-1]), numeral(game.score)
        return self.say(f"step.{self.payoff}", step=game.steps, action=action, amount=amount, score=score)

    def hint(self, optimum: Solution) -> str:
        values = sorted(optimum.q(self.game.state).items(), key=lambda item: -optimum.mdp.sign * item[1])
        return self.say(
            "values", values=few([f"{self.name(each)} {value:.4g}" for each, value in values], MOST_OFFERED)
        )

    def ending(self) -> str:
        game = self.game
        how = "ended" if game.ended else "limit" if game.over else "stopped"
        return self.say(how, steps=self.say("one-step" if game.steps == 1 else "steps", count=f"{game.steps:,}"))

    def review(self, optimum: Solution) -> Iterator[str]:
        """The game beside the optimum from the same start."""
        game, discount = self.game, optimum.discount
        if optimum.criterion == "average":
            what, earned = self.say(f"average.{self.payoff}"), game.score / game.steps
        elif discount in (None, 1):
            what, earned = self.say(f"total.{self.payoff}"), game.score
        else:
            what = self.say(f"discounted.{self.payoff}", discount=f"{float(discount):g}")
            earned = game.discounted(float(discount))
        finished = game.ended or game.steps == optimum.horizon or optimum.criterion == "average"
        best = optimum.value(game.moves[0][0])
        yield self.say("earned" if finished else "earned-so-far", what=what, earned=f"{earned:.6g}", best=f"{best:.6g}")
        if abs(best) == math.inf:
            yield self.say("infinite")
            return
        if not (found := mistakes(game, optimum)):
            yield self.say("all-optimal")
            return
        loss = sum(mistake.loss for mistake in found)
        yield self.say("some-optimal", good=f"{game.steps - len(found):,}", steps=f"{game.steps:,}", loss=f"{loss:.4g}")
        for mistake in sorted(sorted(found, key=lambda mistake: -mistake.loss)[:MOST_MISTAKES]):
            better = few([self.name(action) for action in mistake.best])
            move = {"step": mistake.step, "state": shown(mistake.state), "action": self.name(mistake.action)}
            yield "  " + self.say("mistake", **move, loss=f"{mistake.loss:.4g}", best=better)
        if len(found) > MOST_MISTAKES:
            yield "  " + self.say("more", count=f"{len(found) - MOST_MISTAKES:,}")


def numeral(score: float) -> str:
    """Without the noise that adding decimals leaves."""
    return f"{round(score, 12):z.12g}"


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


def _cart_pole_fields(game: Any, say: Callable[..., str]) -> dict[str, Any]:
    position, velocity, angle, turning = game.state.tolist()
    return {"position": position, "velocity": velocity, "angle": math.degrees(angle), "turning": math.degrees(turning)}


def _taxi_fields(game: Any, say: Callable[..., str]) -> dict[str, Any]:
    row, column, passenger, destination = game.env.unwrapped.decode(game.state)
    waiting = say("passenger-at", stand="RGYB"[passenger]) if passenger < 4 else say("passenger-on-board")
    return {"state": game.state, "row": row, "column": column, "passenger": waiting, "goal": "RGYB"[destination]}


# What fills in the description of a state, in the games that have one.
_FIELDS: dict[str, Callable[[Any, Callable[..., str]], dict[str, Any]]] = {
    "Blackjack": lambda game, say: dict(zip(("sum", "dealer", "aces"), game.state, strict=True)),
    "CartPole": _cart_pole_fields,
    "MountainCar": lambda game, say: dict(zip(("position", "velocity"), game.state, strict=True)),
    "Taxi": _taxi_fields,
}
