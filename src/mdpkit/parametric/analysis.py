"""`mk.sensitivity`: searches both ways from the parameter's current value."""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from mdpkit import progress
from mdpkit.algebra.given import listed, number
from mdpkit.algebra.lines import Line
from mdpkit.errors import ConvergenceError, ModelError, check_choice, check_count
from mdpkit.kernels.table import Number
from mdpkit.models.effort import is_quick_in_fractions
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.models.recipe import Recipe
from mdpkit.parametric import directions, discounts, rewards, sampling
from mdpkit.parametric.result import Interval, Parameter, Sensitivity, alike
from mdpkit.planning.criteria import Criterion
from mdpkit.planning.solve import solve
from mdpkit.rational import fraction

EXACT_MICROSECONDS = 80_000  # for one solve, of which there are many: a slower model is worked in floats by default
HIGHEST_DISCOUNT = 0.9999
SAMPLED_REACH = 4  # times the largest reward: how far each way an endless range is sampled
_COMMON = "discount", "start"  # every model has these, so they are not among a recipe's own parameters


def sensitivity(
    mdp: MDP | Callable[..., MDP],
    parameter: str | None = None,
    *,
    state: Label = None,
    action: Label = None,
    next_state: Label = None,
    between: Any = None,
    criterion: str | None = None,
    exact: bool | None = None,
    most: int = 20,
) -> Sensitivity:
    """The values of a parameter at which the optimal policy changes, and the policy between them.

    Parameters
    ----------
    mdp
        A model, or a function that builds one. The function's arguments are then the parameters.
    parameter
        "discount", "step_reward", or one of `mdp.parameters`, such as "terminal.M" or "success". By default, a grid's
        step reward, or else the discount. "probability" is that of the transition which the next three pick.
    state, action, next_state
        Vary instead the reward or cost of the transitions that match all of these. Where those differ from one another,
        the parameter is an amount added to each.
    between
        (low, high). By default all numbers for a reward, 0 to 0.9999 for the discount, and 0 to 1 for a probability.
    exact
        Whether a reward's thresholds are found in fractions. By default they are, where that is quick.
    most
        How many thresholds to find on each side of the current value.
    """
    if callable(mdp):
        mdp, parameter = _built(mdp, parameter, between)
    if not isinstance(mdp, MDP):
        raise ModelError(f"Sensitivity needs an MDP, such as mk.load(path) gives, not {type(mdp).__name__}.")
    mdp.check_objective()
    mdp.check_stationary()
    picks = {"state": state, "action": action, "next_state": next_state}
    where, most = {key: label for key, label in picks.items() if label is not None}, check_count("most", most, 1)
    if criterion is not None:
        check_choice("criterion", criterion, ("discounted", "total", "average"))
    if not isinstance(parameter, str | None):
        raise ModelError(f"The parameter must be a name, such as 'step_reward', not {parameter!r}.")
    if mdp.clock:  # its table is that of a clock's ticks, whose numbers mean nothing to the user
        if where or parameter not in mdp.parameters:
            raise ModelError(
                "In a model of rates, vary 'interest', or an argument of a function that builds the model."
            )
        rates, varying = mdp, str(parameter)
        varied = directions.of_name(mdp, varying, False)[0]
        return _by_sampling(mdp, varied, lambda x: rates.with_parameters(**{varying: x}), between, criterion, most)
    if parameter == "probability" and (where or parameter not in mdp.parameters):
        return _by_sampling(mdp, *sampling.of_probability(mdp, where), between, criterion, most)
    if where and parameter is not None:
        raise ModelError("Vary a parameter, or the reward of a state, action or next state, but not both.")
    if not where and parameter is None:
        parameter = directions.STEP_REWARD if directions.STEP_REWARD in mdp.parameters else "discount"
    if parameter == "discount":
        if criterion in ("total", "average"):
            actions = mdp.action_labels.listing(range(len(mdp.action_labels)))
            raise ModelError(f"The {criterion} criterion has no discount to vary. Pick an --action from {actions}.")
        return _over_discount(mdp, between, most)
    exact = is_quick_in_fractions(mdp, EXACT_MICROSECONDS) if exact is None else exact
    varied, slopes = (
        directions.of_outcomes(mdp, where, exact) if parameter is None else directions.of_name(mdp, parameter, exact)
    )
    if slopes is None:
        model, name = mdp, str(parameter)
        return _by_sampling(mdp, varied, lambda value: model.with_parameters(**{name: value}), between, criterion, most)
    span = _range(between, -math.inf, math.inf)
    try:
        return _over_reward(mdp, varied, slopes, span, criterion, most)
    except ConvergenceError:
        return _over_reward_by_sampling(mdp, varied, slopes.astype(float), span, criterion, most)


def _built(build: Callable[..., MDP], parameter: str | None, between: Any) -> tuple[MDP, str | None]:
    """A function's model at its defaults. The parameter needs none: it is then set to the middle of its range."""
    defaults = {name: each.default for name, each in inspect.signature(build).parameters.items()}
    missing = [name for name, value in defaults.items() if value is inspect.Parameter.empty]
    if parameter is None and len(missing or defaults) == 1:
        (parameter,) = missing or defaults
    if missing and (missing != [parameter] or between is None):
        raise ModelError(f"Give the function's {missing[0]!r} a default, or name it as the parameter with `between`.")
    defaults |= {name: float(sum(_range(between, 0, 0))) / 2 for name in missing}
    if not isinstance(mdp := build(**defaults), MDP):
        raise ModelError(f"The function must return an MDP, not {type(mdp).__name__}.")
    own = {name: value for name, value in defaults.items() if name not in _COMMON}
    return mdp.with_recipe(Recipe(build, own)), parameter


def _by_sampling(
    mdp: MDP, varied: Parameter, build: sampling.Build, between: Any, criterion: str | None, most: int
) -> Sensitivity:
    name, current = varied.where.get("name", varied.kind), float(varied.current)
    low, high = map(float, _range(between, 0, 1))
    if (between is None and not 0 <= current <= 1) or high - low == math.inf:
        raise ModelError(f"Say over what finite range to vary {name!r}, with between=(low, high) or --between.")
    whole = current.is_integer() and not any(_builds(build, current + step) for step in (-0.5, 0.5))
    low, high = (math.ceil(low), math.floor(high)) if whole else (low, high)
    if low >= high:
        raise ModelError(f"{name!r} takes whole numbers, so its range must hold two of them.")
    sampler = sampling.Sampler(build, mdp, criterion, (low, high), whole, strict=between is not None)
    origin = min(max(current, low), high)
    intervals, complete = _both_ways(sampler.walk(origin, low), sampler.walk(origin, high), most)
    asked = Criterion.of(mdp, criterion, None)
    return Sensitivity(mdp, asked.name, varied._replace(current=current), intervals, False, complete, sampler.spacing)


def _builds(build: sampling.Build, value: float) -> bool:
    try:
        build(value)
    except (ModelError, TypeError):
        return False
    return True


def _range(between: Any, lowest: Number, highest: Number) -> tuple[Number, Number]:
    if between is None:
        return lowest, highest
    ends = [
        end if end in (-math.inf, math.inf) else number(end, "Each end of between")
        for end in listed(between, "between")
    ]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ModelError(f"between must be a low end and then a high end, not {between!r}.")
    return ends[0], ends[1]


def _over_reward(
    mdp: MDP, varied: Parameter, slopes: Any, span: tuple[Number, Number], criterion: str | None, most: int
) -> Sensitivity:
    exact, asked = slopes.dtype.hasobject, Criterion.of(mdp, criterion, None)
    kind, problem = fraction if exact else float, asked.operator(mdp, exact)
    low, high = (end if abs(end) == math.inf else kind(end) for end in span)
    origin = kind(min(max(varied.current, low), high))
    problem = problem.paying(problem.table.rewards + (origin - varied.current) * slopes)
    # The walk improves its first policy, and a discounted one is a cheap guess. A total may prove undefined here.
    first = solve(mdp.with_discount(0.99)) if asked.name == "average" else solve(mdp, criterion=criterion)
    down, up = (
        rewards.Walk(problem, way * slopes, first.rows, asked.name, mdp.start_weights(exact)) for way in (-1, 1)
    )
    intervals, complete = _both_ways(_placed(down, origin, low, mdp.sign), _placed(up, origin, high, mdp.sign), most)
    return Sensitivity(mdp, asked.name, varied, intervals, exact, complete)


def _over_reward_by_sampling(
    mdp: MDP, varied: Parameter, slopes: Any, span: tuple[Number, Number], criterion: str | None, most: int
) -> Sensitivity:
    """The walk evaluates policies that may be too slow for floats. A solve can avoid those, and proves its bound."""
    rewards, current = mdp.table.rewards, float(varied.current)
    reach = SAMPLED_REACH * float((abs(rewards).max() or 1) / (abs(slopes).max() or 1))
    low = min(current, span[1]) - reach if span[0] == -math.inf else span[0]
    high = max(current, span[0]) + reach if span[1] == math.inf else span[1]

    def build(value: float) -> MDP:
        return mdp.with_rewards(mdp.sign * (rewards + (value - current) * slopes))

    found = _by_sampling(mdp, varied, build, (low, high), criterion, most)
    return replace(found, complete=found.complete and (low, high) == span)


def _placed(walk: rewards.Walk, origin: Number, end: Number, sign: int) -> Iterator[Interval]:
    """A walk's intervals in the user's terms, from `origin` as far as `end`."""
    if origin == end:
        return
    way = 1 if end > origin else -1
    for piece in walk:
        last = piece.high >= abs(end - origin)
        near, far = origin + way * piece.low, end if last else origin + way * piece.high
        value = piece.value and Line(sign * piece.value(-way * origin), sign * way * piece.value.slope)
        yield piece._replace(low=near, high=far, value=value, slopes=sign * way * piece.slopes)
        if last:
            return


def _over_discount(mdp: MDP, between: Any, most: int) -> Sensitivity:
    current = HIGHEST_DISCOUNT if mdp.discount in (None, 1) else float(mdp.discount or 0)
    low, high = map(float, _range(between, 0, max(current, HIGHEST_DISCOUNT)))
    high = max(current, HIGHEST_DISCOUNT) if high == 1 else high
    if not 0 <= low < high < 1:
        raise ModelError(
            f"between must hold discounts from 0 to {HIGHEST_DISCOUNT}, or up to any below 1, not {between!r}."
        )
    origin = min(max(current, low), high)
    policy = solve(mdp.with_discount(origin)).rows
    down, up = (discounts.Walk(mdp.table, policy, origin, end) for end in (low, high))
    intervals, complete = _both_ways(down if low < origin else (), up if origin < high else (), most)
    return Sensitivity(mdp, "discounted", Parameter("discount", {}, mdp.discount), intervals, False, complete)


def _both_ways(down: Iterable[Interval], up: Iterable[Interval], most: int) -> tuple[list[Interval], bool]:
    """The nearest intervals of two walks from one point, rising, and whether they are all that there are."""
    (below, all_below), (above, all_above) = _nearest(down, most), _nearest(up, most)
    intervals = [interval._replace(low=interval.high, high=interval.low) for interval in reversed(below)]
    for interval in above:
        _extend(intervals, interval)
    return intervals, all_below and all_above


def _nearest(walk: Iterable[Interval], most: int) -> tuple[list[Interval], bool]:
    intervals: list[Interval] = []
    for interval in walk:
        _extend(intervals, interval)
        progress.report(f"following the policy: {len(intervals) - 1} thresholds, up to {float(interval.low):.6g}")
        if len(intervals) > most + 1:
            return intervals[:-1], False
    return intervals, True


def _extend(intervals: list[Interval], interval: Interval) -> None:
    """Add an interval, or join it to the last if each one's policy is optimal on the other."""
    if intervals and alike(last := intervals[-1], interval):
        intervals[-1] = last._replace(
            high=interval.high, best=last.best & interval.best, error=max(last.error, interval.error)
        )
    else:
        intervals.append(interval)
