"""`mdpkit cartpole`."""

import json
from collections.abc import Iterator
from textwrap import fill
from typing import TYPE_CHECKING, Any, Literal

from mdpkit.cli import options
from mdpkit.cli.output import chosen_format
from mdpkit.cli.plots import FigureOption, PlotOption, check_plot, draw_plot
from mdpkit.errors import check_choice, check_count
from mdpkit.render.columns import lined_up
from mdpkit.words import LANGUAGES

if TYPE_CHECKING:
    from mdpkit.learning.cartpole_lab import Trial

AXES = ("position", "velocity", "angle", "angular velocity")
ACTIONS = ("left", "right")
WIDTH = 100


def cartpole(
    *,
    seed: int = 0,
    episodes: int = 1000,
    score_episodes: int = 100,
    format: Literal["table", "json"] | None = None,
    output: options.OutputOption = None,
    plot: PlotOption = None,
    figure: FigureOption = None,
    lang: str = "en",
) -> None:
    """Run the CartPole lab: control laws, Monte Carlo on the 16 sign states, and a learner that solves the task.

    Args:
        seed: One seed gives one result.
        episodes: The episodes of random play from which Monte Carlo estimates Q.
        score_episodes: The episodes on which each policy is scored; ten times as many for the laws that soon fall.
        format: By default tables, or JSON if --output ends in .json.
        lang: The language of errors and of the figure: en, fr, zh or ja. The tables are in English.
    """
    from mdpkit.learning.cartpole_lab import run_lab

    check_choice("language", lang, LANGUAGES)
    as_json = chosen_format(format, output) == "json"
    check_plot(plot, figure)
    counts = check_count("--episodes", episodes, least=1), check_count("--score-episodes", score_episodes, least=1)
    trials = list(run_lab(seed, *counts))
    options.emit(_json(trials, seed) if as_json else "\n\n".join(_sections(trials)) + "\n", output)
    draw_plot(trials[-1].agent, plot, figure, lang=lang)


def _json(trials: list["Trial"], seed: int) -> str:
    def record(trial: "Trial") -> dict[str, Any]:
        tables = {}
        if trial.agent and trial.agent.algorithm == "monte-carlo":
            tables = {"q": _rows(trial.agent.q_table), "visits": _rows(trial.agent.visits)}
        return {
            "name": trial.name,
            "mean_length": trial.score.lengths.mean(),
            "description": trial.description,
        } | tables

    records = ",\n".join(f"    {json.dumps(record(trial), ensure_ascii=False)}" for trial in trials if trial.name)
    return f'{{\n  "seed": {seed},\n  "policies": [\n{records}\n  ]\n}}\n'


def _rows(table: dict[Any, dict[Any, Any]]) -> list[list[Any]]:
    return [list(row.values()) for row in table.values()]


def _sections(trials: list["Trial"]) -> Iterator[str]:
    from mdpkit.learning.cartpole_lab import SOLVED
    from mdpkit.learning.settings import describe

    *laws, whole, to_go, solver = trials
    assert whole.agent and to_go.agent and solver.agent  # noqa: PT018
    yield "1. The task"
    yield from _task()
    yield "2. Fixed control laws"
    yield _scores(laws)
    yield "3. The 16 sign states"
    yield "Bit i of the state is set when observation i is 0 or more; the position is the lowest bit."
    signs = [[str(state), *("-+"[state >> bit & 1] for bit in range(len(AXES)))] for state in whole.agent.states]
    yield "\n".join(lined_up([["state", *AXES], *signs], [True] * 5))
    yield f"4. Monte Carlo on {whole.agent.episodes:,} episodes of random play"
    yield "Every visit is credited with the whole episode's reward, or with the reward to go, undiscounted."
    yield _tables(whole.agent, to_go.agent)
    yield _scores([whole, to_go])
    yield "5. A learner that solves the task"
    verdict = f"No policy on the sign states reaches the pass mark of {SOLVED}: it takes a finer grid."
    yield fill(f"{verdict} SARSA(λ) for {solver.agent.steps:,} steps, with {describe(solver.agent.settings)}.", WIDTH)
    yield _scores([solver])


def _task() -> Iterator[str]:
    from math import degrees

    from mdpkit.learning.cartpole_lab import TASK
    from mdpkit.models.builders.gym_tables import make, time_limit

    env = make(TASK)
    space, core = env.observation_space, env.unwrapped
    yield f"Observations: a Box of {space.shape[0]} real numbers."
    bounds = enumerate(zip(AXES, space.low, space.high, strict=True))
    rows = [[str(axis), name, f"{low:.3g}", f"{high:.3g}"] for axis, (name, low, high) in bounds]
    yield "\n".join(lined_up([["i", "observation", "low", "high"], *rows], [True, False, True, True]))
    yield fill(
        f"Actions: {env.action_space}; 0 pushes the cart left and 1 right. Each step pays 1. An episode ends when the"
        f" pole leans {degrees(core.theta_threshold_radians):.0f} degrees or the cart is {core.x_threshold} from the"
        f" centre, and is cut off after {time_limit(env)} steps.",
        WIDTH,
    )


def _scores(trials: list["Trial"]) -> str:
    rows = [["policy", "episodes", "mean length", "95% interval"]]
    for _, description, score, _ in trials:
        low, high = score.interval
        rows.append([description, f"{len(score.lengths):,}", f"{score.mean:.1f}", f"{low:.1f} to {high:.1f}"])
    return "\n".join(lined_up(rows, [False, True, True, True]))


def _tables(whole: Any, to_go: Any) -> str:
    visits = whole.visits
    rows = [["", "visits", "visits", *3 * ["episode"], *3 * ["to go"]]]
    rows += [["state", *ACTIONS, *2 * ["Q(left)", "Q(right)", "greedy"]]]
    for state in whole.states:
        row = [str(state), *(f"{count:,}" for count in visits[state].values())]
        for agent in whole, to_go:
            row += [f"{value:.2f}" if visits[state][action] else "-" for action, value in agent.q_table[state].items()]
            row += [ACTIONS[agent.policy[state]]]
        rows.append(row)
    return "\n".join(lined_up(rows, [True, True, True, *2 * [True, True, False]]))
