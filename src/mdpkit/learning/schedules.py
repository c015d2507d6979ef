"""Settings that change over a run, such as the step size and epsilon."""

import re
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.rational import read_number

SAMPLES = 1001  # a curved schedule is followed on straight lines between this many points


class Schedule(NamedTuple):
    points: Array  # two or more, evenly spaced over the run
    power: float = 0.0  # the value is divided by the number of visits to this power


def schedule(name: str, given: Any, most: float = np.inf) -> Schedule:
    """Read a number, a list of them, a function of the share of the run, "0.5:0", "exp:1:0.01" or "1/n^0.7"."""
    by_visits = re.fullmatch(r"1/n(?:\^(0?\.\d+|1))?", given) if isinstance(given, str) and name == "alpha" else None
    if by_visits:
        return Schedule(np.ones(2), float(by_visits[1] or 1))
    points = [given(share) for share in np.linspace(0, 1, SAMPLES).tolist()] if callable(given) else given
    try:
        points = _from_text(points) if isinstance(points, str) else points
        points = np.array([points] if isinstance(points, Real) else points, float)
    except (TypeError, ValueError):
        points = np.zeros(0)
    if points.ndim != 1 or not points.size:
        forms = '"0.5:0" (linear), "exp:1:0.01" (exponential, above 0)'
        if name == "alpha":
            forms += ', "1/n", "1/n^0.7"'
        raise ModelError(f"{name} must be a number, {forms} or a function of the share of the run, not {given!r}.")
    if (wrong := points[~(np.isfinite(points) & (points >= 0) & (points <= most))]).size:
        raise ModelError(f"{name} must be from 0 {f'to {most:g}' if most < np.inf else 'up'}, not {wrong[0]:g}.")
    return Schedule(points.repeat(2) if len(points) == 1 else points)


def _from_text(text: str) -> Any:
    if not text.startswith("exp:"):
        return [float(read_number(point)) for point in text.split(":")]
    start, end = _from_text(text.removeprefix("exp:"))
    return np.geomspace(start, end, SAMPLES) if min(start, end) > 0 else ()
