"""`mdpkit sensitivity`."""

import json
import math
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mdpkit import parametric
from mdpkit.cli import options
from mdpkit.cli.documents import DigitsOption, LangOption, StatesOption, deliver
from mdpkit.cli.output import check_output
from mdpkit.errors import check_choice
from mdpkit.kernels.table import Number
from mdpkit.render import figures
from mdpkit.render.explanation import FORMATS, explain


def sensitivity(
    model: options.ModelArgument,
    /,
    *,
    parameter: str | None = None,
    action: str | None = None,
    state: str | None = None,
    next_state: str | None = None,
    between: Annotated[tuple[str, str] | None, Parameter(allow_leading_hyphen=True)] = None,
    most: int = 20,
    criterion: options.CriterionOption = None,
    discount: options.DiscountOption = None,
    exact: bool = False,
    format: str | None = None,
    output: options.OutputOption = None,
    plot: Path | None = None,
    lang: LangOption = "en",
    digits: DigitsOption = 4,
    states: StatesOption = None,
    settings: options.SetOption = None,
    encoding: options.EncodingOption = "utf-8",
) -> None:
    """Find the values of a reward, a probability or another parameter at which the optimal policy changes.

    Args:
        parameter: What to vary: discount, step_reward, or any parameter of the model. By default a grid's step reward,
            or else the discount. `probability` is that of the transition which --state, --action and --next-state pick.
        action: Vary the reward or cost of this action.
        state: Vary the reward or cost in this state; with --action, of that one pair.
        next_state: Vary the reward or cost of entering this state; with --state and --action, of that one transition.
        between: The low and the high end of the range to search.
        most: How many thresholds to find on each side of the current value.
        exact: Show fractions, and work in them however large the model.
        plot: Also draw the best actions over the range, as a .png, .svg or .pdf file.
        format: text, json, markdown, latex, html or pdf. By default, what the suffix of --output says, or else text.
    """
    format = format or ("json" if output and output.suffix.lower() == ".json" else None)
    check_choice("format", format or "text", [*FORMATS, "pdf", "json"])
    check_output(output, model)
    if plot is not None:
        figures.check_file(plot)
    result = parametric.sensitivity(
        options.open_model(model, settings, discount, encoding),
        parameter,
        state=state,
        action=action,
        next_state=next_state,
        between=between and [float(end) if end.lstrip("+-") == "inf" else options.parse_value(end) for end in between],
        criterion=criterion,
        exact=exact or None,
        most=most,
    )
    if plot is not None:
        figures.plot(result, file=plot, lang=lang)
    if format == "json":
        options.emit(json.dumps(_as_json(result, exact), ensure_ascii=False, default=str) + "\n", output)
    else:
        deliver(explain(result, states=states, lang=lang, digits=digits, exact=exact), format, output)


def _as_json(result: parametric.Sensitivity, exact: bool) -> dict[str, Any]:
    def number(value: Number) -> float | str:
        return str(value) if abs(value) == math.inf or (exact and isinstance(value, Fraction)) else float(value)

    def policy(interval: Any) -> list[dict[str, Any]]:
        return [{"state": state, "action": action} for state, action in result.policy_on(interval).items()]

    kind, where, current = result.parameter
    return {
        "criterion": result.criterion,
        "parameter": {"kind": kind, **where, "current": None if current is None else number(current)},
        "precision": result.precision,
        "spacing": result.spacing,
        "complete": result.complete,
        "thresholds": [number(threshold) for threshold in result.thresholds],
        "intervals": [
            {"low": number(each.low), "high": number(each.high), "policy": policy(each)} for each in result.intervals
        ],
    }
