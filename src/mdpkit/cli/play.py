"""`mdpkit play`."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

from mdpkit.cli import options
from mdpkit.cli.window import Window
from mdpkit.errors import ConvergenceError, ModelError, check_count, suggestion
from mdpkit.examples.sources import kind_of
from mdpkit.learning.agent import Agent
from mdpkit.learning.games import EnvironmentGame, Game, ModelGame, stage
from mdpkit.learning.review import optimum_of
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import Criterion
from mdpkit.planning.solution import Solution
from mdpkit.render.screens import Screen, numeral

WATCHED_STEPS = 1000  # where nothing else limits an episode that plays itself
PAUSE = 0.5  # seconds between the moves of such an episode, unless the environment has a pace of its own
LONGEST_LINE = 10_000
QUIT = ("q", "quit")


def play(
    model: options.ModelArgument,
    /,
    *,
    agent: Path | None = None,
    optimal: bool = False,
    hints: bool = False,
    window: bool = False,
    seed: int | None = None,
    max_steps: int | None = None,
    discount: options.DiscountOption = None,
    criterion: options.CriterionOption = None,
    horizon: options.HorizonOption = None,
    settings: options.SetOption = None,
    encoding: options.EncodingOption = "utf-8",
) -> None:
    """Play one episode, an action a line, and see how it compares with the optimum.

    Parameters
    ----------
    agent
        Watch an agent that `mdpkit learn` saved.
    optimal
        Watch the optimal policy.
    hints
        Show the value of each action before you choose.
    window
        Play in a window, with the arrow keys or the actions' numbers. Needs `pip install "mdpkit[play]"`.
    seed
        With the same seed and the same moves, the same things happen.
    max_steps
        Stop after this many steps.
    """
    if agent and optimal:
        raise ModelError("Watch either --agent or --optimal, not both.")
    seed = None if seed is None else check_count("--seed", seed)
    limits = [
        None if limit is None else check_count(name, limit, least=1)
        for name, limit in (("--max-steps", max_steps), ("--horizon", horizon))
    ]
    with ExitStack() as stack:
        shown_in = stack.enter_context(closing(Window(model))) if window else None
        game: Game
        if kind_of(model) == "gymnasium":
            env = stack.enter_context(_environment(model, options.parse_settings(settings), window))
            game, mdp = EnvironmentGame(env, seed, *limits), _model_of(env, discount)
        else:
            env = mdp = options.open_model(model, settings, discount, encoding)
            game = ModelGame(mdp, seed, *limits)
        if mdp is None and (optimal or hints):
            raise ModelError(f"The optimum of {model} is not known, since it has no table of transitions.")
        if mdp and criterion:
            Criterion.of(mdp, criterion, horizon)  # refuses a wrong one before the game, not after it
        optimum = cache(partial(optimum_of, mdp, criterion, horizon)) if mdp else None
        player = Agent.load(agent, env) if agent else optimum() if optimum and optimal else None
        if player and game.max_steps is None:
            game.max_steps = WATCHED_STEPS
        screen = Screen(game, mdp, coloured=sys.stdout.isatty())
        with suppress(KeyboardInterrupt):
            _Match(screen, player, shown_in, optimum() if optimum and hints else None).run()
    print("", screen.ending(), *_review(screen, optimum), f"Score: {numeral(game.score)}", sep="\n")


def _environment(name: str, settings: dict[str, Any], window: bool) -> Any:
    """The environment, drawing itself in pixels for a window, or else as text if it can."""
    from mdpkit.models.gym_tables import make

    with make(name, **settings) as env:
        modes = env.metadata.get("render_modes", ())
    if window and "rgb_array" not in modes:
        raise ModelError(f"{name} cannot draw itself. Leave out --window.")
    return make(
        name, **settings | ({"render_mode": mode} if (mode := "rgb_array" if window else "ansi") in modes else {})
    )


def _model_of(env: Any, discount: str | None) -> MDP | None:
    from mdpkit.models.gym_tables import table_fault

    return None if table_fault(env) else MDP.from_gymnasium(env, options.parse_discount(discount))


def _review(screen: Screen, optimum: Callable[[], Solution] | None) -> Iterator[str]:
    game = screen.game
    if screen.family == "CartPole" and game.score == game.steps:  # as it is unless the rewards were changed
        yield f"The optimum is {game.max_steps}: the pole stays up until the step limit."
    if optimum and game.steps:
        try:
            yield from screen.review(optimum())
        except (ModelError, ConvergenceError) as error:
            yield f"The optimum is not known: {error}"


@dataclass
class _Match:
    screen: Screen
    player: Solution | Agent | None  # or else the user plays
    window: Window | None
    hints: Solution | None

    def run(self) -> None:
        game, choices = self.screen.game, self._own_moves() if self.player else self._moves_asked()
        if not self.player and sys.stdin.isatty():
            how = "Press an arrow key or an action's number in the window. Escape stops."
            typed = "Type an action's name, its first letters or its number. Enter alone repeats; q stops."
            print(how if self.window else typed, file=sys.stderr)
        self._show()
        for action in choices:
            game.play(action)
            print(f"\n{self.screen.last_move()}")
            self._show()
        if self.window and sys.stdin.isatty() and not self.window.closed:
            self._draw("over. Escape closes the window")
            while self.window.key():
                pass

    def _show(self) -> None:
        game = self.screen.game
        self._draw(f"step {game.steps}")
        print(*self.screen.scene(), sep="\n", flush=True)
        if self.hints and not game.over:
            print(self.screen.hint(stage(self.hints, game.steps)))

    def _draw(self, status: str) -> None:
        if self.window:
            self.window.show(self.screen.game, f"score {numeral(self.screen.game.score)}, {status}")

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
                print(f"{text[:40]!r} is not one action here.{advice} {self.screen.offer()}", file=sys.stderr)
            if text is None:
                return
            yield meant[0]

    def _read(self) -> str | None:
        """The next answer, or `None` if there are no more."""
        moves, typing = self.screen.game.moves, sys.stdin.isatty()
        if self.window and typing:
            return self.window.key()
        while True:
            print("> " * typing, end="", file=sys.stderr, flush=True)
            if not (line := sys.stdin.buffer.readline(LONGEST_LINE).decode("utf-8-sig", "replace")):
                return None
            if line.strip() or (typing and moves):
                return line.strip() or self.screen.name(moves[-1][1])


def _meant(text: str, screen: Screen) -> list[Label]:
    """The one action that the text names, in a list; or else none. The closer a match, the sooner it is tried."""
    names, loose = [(screen.name(action), action) for action in screen.game.actions], _loose(text)
    for matches in (
        [action for name, action in names if name == text],
        [action for name, action in names if _loose(name) == loose],
        [action for number, action in screen.numbers().items() if number == loose],
        [action for name, action in names if _loose(name).startswith(loose) and text.isalpha() and loose not in QUIT],
    ):
        if len(matches) == 1:
            return matches
    return []


def _loose(text: str) -> str:
    """Without case, spaces, brackets and quotes, and with full-width characters made plain."""
    return re.sub(r"""[\s()\[\]'"]""", "", normalize("NFKC", text).casefold())
