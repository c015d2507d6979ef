"""`mdpkit learn`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from mdpkit.cli import options
from mdpkit.cli.app import INTERRUPTED
from mdpkit.cli.environments import ResetOption, new_agent, parse_reset_options, resumed_agent
from mdpkit.cli.output import check_output, chosen_format
from mdpkit.cli.plots import FigureOption, PlotOption, check_plot, draw_plot
from mdpkit.errors import ModelError, check_count

if TYPE_CHECKING:
    from mdpkit.learning.agent import Agent

COMPILED_STEPS, STEPPED_STEPS = 1_000_000, 100_000
REPORT_SUFFIXES = (".json", ".txt")

_LEARNER = Parameter(group="Learner", show_default=False)
Text = Annotated[str | None, _LEARNER]
Whole = Annotated[int | None, _LEARNER]
Real = Annotated[float | None, _LEARNER]
Flag = Annotated[bool, _LEARNER]


def learn(
    model: options.ModelArgument,
    /,
    *,
    algorithm: str | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    discount: options.DiscountOption = None,
    settings: options.SetOption = None,
    reset: ResetOption = None,
    score_episodes: int = 100,
    format: Literal["table", "json"] | None = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    resume: Path | None = None,
    plot: PlotOption = None,
    figure: FigureOption = None,
    encoding: options.EncodingOption = "utf-8",
    alpha: Text = None,
    exploration: Text = None,
    epsilon: Text = None,
    temperature: Text = None,
    confidence: Text = None,
    behaviour: Text = None,
    initial: Real = None,
    max_steps: Whole = None,
    exploring_starts: Flag = False,
    visits: Text = None,
    credit: Text = None,
    off_policy: Flag = False,
    n: Annotated[int | None, _LEARNER, Parameter(name="--n")] = None,
    trace_decay: Real = None,
    planning: Whole = None,
    features: Text = None,
    bins: Text = None,
    low: Text = None,
    high: Text = None,
    tilings: Whole = None,
    tile_axes: Whole = None,
) -> int:
    """Learn a policy from experience alone, and score it. Ctrl-C stops early, and keeps what was learned.

    Args:
        algorithm: q-learning (the default), double-q-learning, sarsa, expected-sarsa, n-step-sarsa, sarsa-lambda,
            monte-carlo, dyna-q or prioritized-sweeping.
        steps: How long to learn. By default a million, or 100,000 on an environment that is stepped in Python.
        episodes: How long to learn, in place of --steps.
        seed: One seed gives one result. By default 0.
        score_episodes: The fresh episodes on which the greedy policy is scored.
        format: By default a table, or JSON if --output ends in .json.
        output: Save the agent in this file, such as agent.npz. A name that ends in .json or .txt gets the report.
        resume: Go on training the agent that was saved in this file, in the environment that it was saved in.
        alpha: The step size: 0.1, 0.5:0 (linear), exp:1:0.01 (exponential), or by visits, 1/n or 1/n^0.7.
        exploration: epsilon-greedy, softmax or ucb.
        epsilon: The chance of a random action: a number or a schedule, as for --alpha.
        temperature: Of softmax: a number or a schedule.
        confidence: UCB's constant: a number or a schedule.
        behaviour: uniform acts at random, in place of exploring.
        initial: The value at which Q starts.
        max_steps: Truncate an episode after this many steps.
        exploring_starts: Begin each episode with a random action and, on a table, in a random state.
        visits: Monte Carlo counts the first visit of an episode, or every one.
        credit: Monte Carlo credits the return to-go, or that of the whole episode.
        off_policy: Monte Carlo learns the greedy policy, by weighted importance sampling.
        n: The steps of n-step SARSA.
        trace_decay: The λ of SARSA(λ).
        planning: The updates from the learned model after each real step.
        features: For real-valued observations: signs, bins or tiles.
        bins: The cells along each axis: 8, or 1,1,6,12.
        low: Where the cells begin on each axis.
        high: Where they end.
        tilings: The number of shifted grids.
        tile_axes: How many axes each of them covers.
    """
    given = dict(locals())
    from mdpkit.learning.settings import CHECKS
    from mdpkit.render.training import Report

    chosen = {name: given[name] for name in ("algorithm", "seed", *CHECKS) if given.get(name) is not None}
    chosen = {name: _parsed(name, value) for name, value in chosen.items() if value is not False}
    report_file = output if output and output.suffix.lower() in REPORT_SUFFIXES else None
    as_json = chosen_format(format, report_file, model) == "json"
    _check_agent_file(None if report_file else output, model)
    check_count("--score-episodes", score_episodes, least=1)
    check_plot(plot, figure)

    if resume is None:
        agent = new_agent(model, settings or [], encoding, chosen | {"reset_options": parse_reset_options(reset)})
    elif chosen or reset:
        flag = next(iter(chosen), "reset").replace("_", "-")
        raise ModelError(f"--resume goes on with the saved settings: leave out --{flag}.")
    else:
        agent = resumed_agent(resume, model, settings or [], encoding)
    if steps is None and episodes is None:
        steps = COMPILED_STEPS if agent.compiled else STEPPED_STEPS
    interrupted = not _train(agent, steps, episodes, None if report_file else output)
    report = Report.of(agent, score_episodes, interrupted)
    options.emit(report.as_json() if as_json else report.as_text(), report_file)
    draw_plot(agent, plot, figure)
    return INTERRUPTED if interrupted else 0


def _parsed(name: str, value: Any) -> Any:
    if name == "discount":
        return options.parse_discount(value)
    if name in ("bins", "low", "high"):
        numbers = [options.parse_value(part.strip()) for part in value.strip("[]").split(",")]
        return numbers if len(numbers) > 1 else numbers[0]
    return value


def _check_agent_file(path: Path | None, model: str) -> None:
    """Refuse now what would otherwise fail, or do harm, after the training."""
    if path is None:
        return
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise ModelError(f"The agent cannot be saved as {path}: name a file in a folder that can be written.")
    check_output(path, model)
    if (suffix := path.suffix.lower()) in (".csv", ".tsv", ".xlsx", ".toml"):
        raise ModelError(f"--output saves the agent (agent.npz), or the report as .json or .txt, but not as {suffix}.")


def _train(agent: "Agent", steps: int | None, episodes: int | None, path: Path | None) -> bool:
    """Whether the training ran to its end. The agent is saved either way."""
    try:
        agent.train(steps, episodes=episodes)
        finished = True
    except KeyboardInterrupt:
        print(f"Interrupted after {agent.steps:,} steps.", file=sys.stderr)
        finished = False
    if path:
        agent.save(path)
        print(f"Saved the agent in {path}.", file=sys.stderr)
    return finished
