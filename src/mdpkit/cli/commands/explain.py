"""`mdpkit explain`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mdpkit.cli import options
from mdpkit.cli.documents import DigitsOption, FractionsOption, LangOption, StatesOption, deliver, parse_entries
from mdpkit.cli.output import check_output
from mdpkit.cli.programs import is_program
from mdpkit.render import explanation

Words = Annotated[list[str] | None, Parameter(consume_multiple=True, json_list=False)]


def explain(
    model: options.ModelArgument,
    /,
    *,
    format: str | None = None,
    output: options.OutputOption = None,
    lang: LangOption = "en",
    digits: DigitsOption = 4,
    exact: FractionsOption = False,
    blank: bool = False,
    name_line: bool = False,
    hide_formulas: bool = False,
    working: str | None = None,
    plot: Path | None = None,
    states: StatesOption = None,
    show: Words = None,
    sweeps: str | None = None,
    in_place: bool = False,
    values: str | None = None,
    policy: str | None = None,
    rounds: int | None = None,
    tolerance: str | None = None,
    stop: str | None = None,
    episode: Words = None,
    alpha: str | None = None,
    epsilon: str | None = None,
    n: Annotated[str | None, Parameter(name="--n")] = None,
    trace_decay: str | None = None,
    planning: str | None = None,
    minimize: options.MinimizeOption = None,
    maximize: options.MaximizeOption = None,
    at_most: options.AtMostOption = None,
    at_least: options.AtLeastOption = None,
    discount: options.DiscountOption = None,
    criterion: options.CriterionOption = None,
    horizon: options.HorizonOption = None,
    settings: options.SetOption = None,
    encoding: options.EncodingOption = "utf-8",
) -> None:
    """Show the working: the answer key of an exercise, or a model solved step by step.

    Args:
        format: text, markdown, latex, html, pdf, or json for the answers as data. By default, what the suffix of
            --output says, or else text.
        blank: Give the worksheet: the same document with the answers left out.
        name_line: Begin the worksheet with a line for the student's name.
        hide_formulas: Leave the general formulas off the worksheet.
        working: How backups are written: `collected` adds up like terms, and `outcomes` has a term for each outcome.
        plot: Also draw the document's figure, as a .png, .svg or .pdf file.
        show: The topics to work instead of the file's questions: transitions, equations, value-iteration, backup,
            optimum, stopping, policy-iteration, evaluation, q-learning, sarsa, monte-carlo, td, sensitivity and more.
        sweeps: How many sweeps of value iteration to show, or which: 3,10.
        in_place: Update values in place rather than synchronously.
        values: Make one backup from these values: a=0.93,b=0.72.
        policy: Start policy iteration from this policy: V=wait,B=return, one action for all, or a spreadsheet such as
            `mdpkit solve` writes. `uniform` is evaluated instead.
        rounds: Show only so many rounds of policy iteration.
        tolerance: Count the sweeps until the stopping rule is met at this tolerance.
        stop: The stopping rule: change, error, value-bound, policy-bound, span or all.
        episode: Replay this path of states and actions: "d up b up a right M". May be repeated.
        alpha: The learning rate of a replay.
        epsilon: Give the epsilon-greedy probabilities after a replay.
        n: The steps of a replay of n-step-sarsa.
        trace_decay: The λ of a replay of sarsa-lambda.
        planning: The simulated steps after each real one, in a replay of dyna-q.
    """
    check_output(output, model, policy or model)
    numeric = {"sweeps": sweeps, "values": values}
    asked: dict[str, Any] = {name: parse_entries(text, True) for name, text in numeric.items() if text}
    asked |= {name: parse_entries(text, False) for name, text in {"policy": policy, "stop": stop}.items() if text}
    if policy and Path(policy).suffix.lower() in (".csv", ".tsv", ".xlsx"):
        from mdpkit.formats.policies import read_policy

        asked["policy"] = read_policy(policy, options.open_model(model, settings, discount, encoding), encoding)
    single = {"tolerance": tolerance, "alpha": alpha, "epsilon": epsilon}
    single |= {"n": n, "trace_decay": trace_decay, "planning": planning}
    asked |= {name: options.parse_value(text.replace(",", ".")) for name, text in single.items() if text}
    flags = {"in_place": in_place, "episodes": episode, "name_line": name_line, "working": working}
    asked |= {name: value for name, value in flags.items() if value}
    asked |= options.parse_objective(minimize, maximize) | options.parse_limits(at_most, at_least)
    if rounds is not None:
        asked["rounds"] = rounds
    if hide_formulas:
        asked["formulas"] = False
    program = options.open_model(model, settings) if is_program(model) else None
    result = explanation.explain(
        program or model,
        show and [name.strip() for names in show for name in names.split(",")],
        states=states,
        lang=lang,
        digits=digits,
        exact=exact,
        criterion=criterion,
        horizon=horizon,
        discount=options.parse_discount(discount),
        changes=None if program else options.parse_settings(settings),
        encoding=encoding,
        **asked,
    )
    if plot is not None:
        result.save_figure(plot)
    deliver(result.worksheet() if blank else result, format, output)
