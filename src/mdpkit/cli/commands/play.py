"""`mdpkit play`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from mdpkit.cli import options
from mdpkit.cli.environments import ResetOption, is_environment, make_environment, parse_reset_options
from mdpkit.cli.language import in_language
from mdpkit.cli.match import Match
from mdpkit.cli.window import Window
from mdpkit.errors import ConvergenceError, ModelError, check_choice, check_count
from mdpkit.learning.agent import Agent
from mdpkit.learning.play.games import EnvironmentGame, Game, ModelGame
from mdpkit.learning.play.review import optimum_of
from mdpkit.models.mdp import MDP, Discount
from mdpkit.planning.criteria import Criterion
from mdpkit.planning.results.solution import Solution
from mdpkit.render.screens import Screen, numeral
from mdpkit.words import LANGUAGES

WATCHED_STEPS = 1000  # where nothing else limits an episode that plays itself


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
    reset: ResetOption = None,
    encoding: options.EncodingOption = "utf-8",
    lang: str = "en",
) -> None:
    """Play one episode, an action a line, and see how it compares with the optimum.

    Args:
        agent: Watch an agent that `mdpkit learn` saved.
        optimal: Watch the optimal policy.
        hints: Show the value of each action before you choose.
        window: Play in a window, with the arrow keys or the actions' numbers. Needs `pip install "mdpkit[play]"`.
        seed: With the same seed and the same moves, the same things happen.
        max_steps: Stop after this many steps.
        lang: The language of the game and of its errors: en, fr, zh or ja.
    """
    check_choice("language", lang, LANGUAGES)
    if agent and optimal:
        raise ModelError("Watch either --agent or --optimal, not both.")
    for name, count, least in (("--seed", seed, 0), ("--max-steps", max_steps, 1), ("--horizon", horizon, 1)):
        if count is not None:
            check_count(name, count, least)
    with ExitStack() as stack:
        shown_in = stack.enter_context(closing(Window(model))) if window else None
        game: Game
        if is_environment(model, settings):
            changes = options.parse_settings(settings)
            given = changes.pop("discount", None)
            env = stack.enter_context(_environment(model, changes, window))
            mdp = _model_of(env, given if discount is None else options.parse_discount(discount))
            game = EnvironmentGame(env, seed, max_steps, horizon, reset_options=parse_reset_options(reset))
        elif reset:
            raise ModelError("--reset goes with a Gymnasium environment. For a model, use --set start=STATE.")
        else:
            env = mdp = options.open_model(model, settings, discount, encoding)
            if mdp.clock:
                raise ModelError("A model of rates has no turns to play. Use `mdpkit solve` or `mdpkit trace`.")
            game = ModelGame(mdp, seed, max_steps, horizon)
        if mdp is None and (optimal or hints):
            raise ModelError(f"The optimum of {model} is not known, since it has no table of transitions.")
        if mdp and criterion:
            Criterion.of(mdp, criterion, horizon)  # refuses a wrong one before the game, not after it
        optimum = cache(partial(optimum_of, mdp, criterion, horizon)) if mdp else None
        player = Agent.load(agent, env) if agent else optimum() if optimum and optimal else None
        if player and game.max_steps is None:
            game.max_steps = WATCHED_STEPS
        screen = Screen(game, mdp, coloured=sys.stdout.isatty(), lang=lang)
        with suppress(KeyboardInterrupt):
            Match(screen, player, shown_in, optimum() if optimum and hints else None).run()
    print("", screen.ending(), *_review(screen, optimum), f"Score: {numeral(game.score)}", sep="\n")


def _environment(name: str, settings: dict[str, Any], window: bool) -> Any:
    """The environment, drawing itself in pixels for a window, or else as text if it can."""
    with make_environment(name, settings, {}) as env:
        modes = env.metadata.get("render_modes", ())
    if window and "rgb_array" not in modes:
        raise ModelError(f"{name} cannot draw itself. Leave out --window.")
    mode = "rgb_array" if window else "ansi"
    return make_environment(name, settings, {"render_mode": mode} if mode in modes else {})


def _model_of(env: Any, discount: Discount) -> MDP | None:
    from mdpkit.models.builders.gym_tables import table_fault

    return None if table_fault(env) else MDP.from_gymnasium(env, discount)


def _review(screen: Screen, optimum: Callable[[], Solution] | None) -> Iterator[str]:
    game = screen.game
    if screen.family == "CartPole" and game.score == game.steps:  # as it is unless the rewards were changed
        yield screen.say("pole-optimum", steps=game.max_steps)
    if optimum and game.steps:
        try:
            yield from screen.review(optimum())
        except (ModelError, ConvergenceError) as error:
            yield screen.say("no-optimum", cause=in_language(str(error), screen.lang))
