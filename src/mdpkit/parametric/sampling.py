"""Any parameter: build the model again at many values, and bisect between those whose policies differ."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mdpkit import progress
from mdpkit.errors import ModelError
from mdpkit.kernels.table import NONE, Array, Number, frozen
from mdpkit.models.checks import row_sums
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.parametric import directions
from mdpkit.parametric.result import Interval, Parameter, alike
from mdpkit.planning.criteria import Criterion
from mdpkit.planning.run import Run
from mdpkit.planning.solve import answered
from mdpkit.planning.tolerance import Tolerance

SAMPLES = 64  # equal steps over the range
FINEST = 1e-9  # of the range: bisection stops here
INSIDE = 1e-6  # of the range: the end samples lie this far inside, as a probability of 0 may change the model's states

Build = Callable[[Number], MDP]


class _Sample(NamedTuple):
    at: Number
    policy: Interval | None  # of no width; `None` where the model cannot be built


@dataclass
class Sampler:
    """`whole` is for a parameter that takes only whole numbers. Unless `strict`, values that fail are left out."""

    build: Build
    mdp: MDP
    criterion: str | None
    span: tuple[float, float]
    whole: bool
    strict: bool

    def __post_init__(self) -> None:
        low, high = self.span
        self.finest = 1 if self.whole else max(FINEST * (high - low), 4 * math.ulp(max(-low, high)))
        self.spacing = math.ceil((high - low) / SAMPLES) if self.whole else (high - low) / SAMPLES
        self._values: Array | None = None

    def walk(self, origin: float, end: float) -> Iterator[Interval]:
        """The intervals from `origin` as far as `end`, each with its nearer end as `low`."""
        if origin == end:
            return
        inside = 0 if self.whole else INSIDE * (self.span[1] - self.span[0])
        points = np.linspace(origin, end, math.ceil(abs(end - origin) / self.spacing) + 1)
        points = points.clip(self.span[0] + inside, self.span[1] - inside)
        samples = map(self._sample, (points.round().astype(int) if self.whole else points).tolist())
        begin, error = origin, 0.0
        for near, far in pairwise(samples):
            current = near.policy
            for before, after, width in self._changes(near, far):
                edge = min(before.at, after.at) if self.whole else (before.at + after.at) / 2
                if before.policy:
                    yield before.policy._replace(low=begin, high=edge, error=error)
                if not after.policy:
                    return
                begin, error, current = edge, width, after.policy
            if current and far.policy:
                yield current._replace(low=begin, high=far.at, best=current.best & far.policy.best, error=error)
                begin = far.at
        if far.policy:
            yield far.policy._replace(low=begin, high=end, error=error)

    def _changes(self, near: _Sample, far: _Sample) -> Iterator[tuple[_Sample, _Sample, float]]:
        """The samples on each side of each threshold, and how far it may lie from halfway between them."""
        if _same(near, far):
            return
        width = abs(far.at - near.at)
        if width > self.finest:
            middle = self._sample((near.at + far.at) // 2 if self.whole else (near.at + far.at) / 2)
            if not (_same(near, middle) and _same(middle, far)):
                yield from self._changes(near, middle)
                yield from self._changes(middle, far)
                return
            near, far = self._around_tie(near, middle, far)
        yield near, far, abs(far.at - near.at) / 2

    def _around_tie(self, near: _Sample, middle: _Sample, far: _Sample) -> tuple[_Sample, _Sample]:
        """Both policies are best in the middle. These are the closest samples around it that tell them apart."""
        step = self.finest if far.at > near.at else -self.finest
        while abs(step) < abs(far.at - near.at) / 2:
            before, after = self._sample(middle.at - step), self._sample(middle.at + step)
            if not _same(before, after):
                return before, after
            step *= 4
        return near, far

    def _sample(self, at: Number) -> _Sample:
        progress.report(f"solving at {at:.9g}")
        try:
            mdp = self.build(at)
        except ModelError as error:
            if self.strict:
                raise ModelError(f"At {at:.9g}: {error}") from None
            return _Sample(at, None)
        _check_same_choices(self.mdp, mdp, at)
        criterion, run = Criterion.of(mdp, self.criterion, None), Run(tolerance=Tolerance(share=1e-2))
        solution = answered(
            mdp, criterion, lambda exact: criterion.operator(mdp, exact), run, False, None, self._values
        )
        finite = np.isfinite(solution.values)
        self._values = np.where(finite, solution.answer.values, 0.0)
        best = solution.best_rows | (solution.row_weights > 0)
        return _Sample(at, Interval(at, at, np.where(finite, solution.rows, NONE).astype(solution.rows.dtype), best))


def _same(one: _Sample, other: _Sample) -> bool:
    return alike(one.policy, other.policy) if one.policy and other.policy else one.policy is other.policy


def _check_same_choices(mdp: MDP, other: MDP, at: Number) -> None:
    own, others = (each.action_labels.array()[each.action_codes()] for each in (mdp, other))
    same = np.array_equal(mdp.table.offsets, other.table.offsets) and np.array_equal(own, others)
    if not same or not np.array_equal(mdp.states.array(), other.states.array()):
        raise ModelError(f"At {at:.9g} the model has other states or actions, so its policies cannot be compared.")


def of_probability(mdp: MDP, where: Mapping[str, Label]) -> tuple[Parameter, Build]:
    """The chance of moving to a next state. The other outcomes of each such action keep their proportions."""
    if "next_state" not in where:
        raise ModelError("Say which probability: give its next state, and its state or action.")
    labels, chosen = directions.matching_outcomes(mdp, where)
    table, lengths = mdp.table, np.diff(mdp.table.starts)
    own, rest = (row_sums(table.starts, table.probabilities * part) for part in (chosen, ~chosen))
    if not (varied := (own > 0) & (rest > 0)).any():
        raise ModelError("That transition is certain, so no other outcome could take up its probability.")
    if np.ptp(own[varied]) > 1e-12:
        raise ModelError("Those transitions differ in probability. Choose one, by its state and its action.")
    current = float(own[varied][0])
    parts = mdp.as_given()

    def build(chance: float) -> MDP:
        factors = np.where(chosen, chance / current, (1 - chance) / (1 - current))
        given = parts.numbers.table
        probabilities = given.probabilities.astype(float) * np.where(np.repeat(varied, lengths), factors, 1)
        numbers = parts.numbers._replace(table=given._replace(probabilities=frozen(probabilities)))
        return MDP(parts._replace(numbers=numbers), mdp.discount, mdp.start, mdp.objective or mdp.minimize)

    return Parameter("probability", labels, current), build
