"""The turns of `mdpkit play`: show the game, get a move, and make it."""

import re
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from unicodedata import normalize

from mdpkit.cli.language import in_language
from mdpkit.cli.window import Window
from mdpkit.errors import suggestion
from mdpkit.learning.agent import Agent
from mdpkit.learning.play.games import EnvironmentGame, stage
from mdpkit.models.labels import Label
from mdpkit.planning.results.solution import Solution
from mdpkit.render.screens import Screen, numeral

PAUSE = 0.5  # seconds between the moves of a game that plays itself, unless the environment has its own pace
LONGEST_LINE = 10_000
QUIT = ("q", "quit")


@dataclass
class Match:
    screen: Screen
    player: Solution | Agent | None  # or else the user plays
    window: Window | None
    hints: Solution | None

    def run(self) -> None:
        game, choices = self.screen.game, self._own_moves() if self.player else self._moves_asked()
        if not self.player and _typing():
            print(self.screen.say("how-in-window" if self.window else "how-to-type"), file=sys.stderr)
        self._show()
        for action in choices:
            game.play(action)
            print(f"\n{self.screen.last_move()}")
            self._show()
        if self.window and _typing() and not self.window.closed:
            self._draw(self.screen.say("window-over"))
            while self.window.key():
                pass

    def _show(self) -> None:
        game = self.screen.game
        self._draw(self.screen.say("window-step", step=game.steps))
        print(*self.screen.scene(), sep="\n", flush=True)
        if self.hints and not game.over:
            print(self.screen.hint(stage(self.hints, game.steps)))

    def _draw(self, status: str) -> None:
        if self.window:
            game = self.screen.game
            self.window.show(game, self.screen.say("window-title", score=numeral(game.score), status=status))

    def _playing(self) -> bool:
        return not (self.screen.game.over or (self.window and self.window.closed))

    def _own_moves(self) -> Iterator[Label]:
        game = self.screen.game
        rate = game.env.metadata.get("render_fps") if isinstance(game, EnvironmentGame) else None
        while self.player and self._playing():
            if self.window or sys.stdout.isatty():
                time.sleep(1 / rate if rate else PAUSE)
            yield game.choice_of(self.player)

    def _moves_asked(self) -> Iterator[Label]:
        game, layout = self.screen.game, self.screen.layout
        while self._playing():
            if layout and len(game.actions) == 1 and game.actions[0] not in layout.moves:
                yield game.actions[0]  # the exit from an end cell is no choice
                continue
            print(self.screen.offer(), flush=True)
            while (text := self._read()) is not None and not (meant := _meant(text, self.screen)):
                if text.casefold() in QUIT:
                    return
                advice = suggestion(text, map(self.screen.name, game.actions))
                refusal = self.screen.say("no-such-action", text=repr(text[:40]))
                refusal = f"{refusal} {in_language(advice.strip(), self.screen.lang)}".strip()
                print(refusal, self.screen.offer(), file=sys.stderr)
            if text is None:
                return
            yield meant[0]

    def _read(self) -> str | None:
        """The next answer, or `None` if there are no more."""
        moves, typing = self.screen.game.moves, _typing()
        if self.window and typing:
            return self.window.key()
        while True:
            if typing:
                print("> ", end="", file=sys.stderr, flush=True)
            if not (line := _read_line()):
                return None
            if line.strip() or (typing and moves):
                return line.strip() or self.screen.name(moves[-1][1])


def _meant(text: str, screen: Screen) -> list[Label]:
    """The one action that the text names, in a list; or else none. The closer a match, the sooner it is tried."""
    actions, loose = screen.game.actions, _loose(text)
    names = [(screen.name(action), action) for action in actions]
    for matches in (
        [action for name, action in names if name == text],
        [action for name, action in names if _loose(name) == loose],
        [action for number, action in screen.numbers().items() if number == loose],
        [action for name, action in names if _loose(name).startswith(loose) and text.isalpha() and loose not in QUIT],
        [action for action in actions if screen.english_name(action) == loose],
    ):
        if len(matches) == 1:
            return matches
    return []


def _loose(text: str) -> str:
    """Without case, spaces, brackets and quotes, and with full-width characters made plain."""
    return re.sub(r"""[\s()\[\]'"]""", "", normalize("NFKC", text).casefold())


def _typing() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _read_line() -> str:
    return sys.stdin.buffer.readline(LONGEST_LINE).decode("utf-8-sig", "replace") if sys.stdin else ""
