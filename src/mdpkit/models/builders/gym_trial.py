"""Plays a copy of an environment, to check that it does what its table says."""

import io
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.models.builders.tables import Outcome, OutcomeTable, plain
from mdpkit.models.labels import Label

STEPS, RESETS = 20_000, 2000
EPISODE_STEPS = 500
# By Chernoff's bound, one count of a correct environment is this surprising with a chance below 2 exp(-25) = 3e-11.
SURPRISE = 25


class Trial:
    """Seeded play on a copy, so the user's environment stays as it is."""

    def __init__(self, layers: list[Any], table: OutcomeTable) -> None:
        """`layers` are the wrapper that has the table, if any, and everything inside it."""
        self._table, self._resets = table, 0
        copies: dict[int, Any] = {id(layers[0].P): layers[0].P}
        for layer in reversed(layers):
            self._env = _copy(layer, copies)

    def starts(self) -> Counter[Label]:
        """How often `reset` gives each state."""
        return Counter(self._reset() for _ in range(RESETS))

    def check_steps(self) -> None:
        """Refuse an outcome that the table rules out, or that comes too often or too seldom."""
        chances = {
            (state, action): _merged(outcomes)
            for state, actions in self._table.items()
            for action, outcomes in actions.items()
        }
        counts = self._play(chances)
        # Actions with the same probabilities are also counted together, which shows a small error that they share.
        pooled: dict[tuple[float, ...], Counter[int]] = defaultdict(Counter)
        for pair, seen in counts.items():
            pooled[tuple(chances[pair].values())].update(seen)
        for pair, seen in counts.items():
            stated = tuple(chances[pair].values())
            for sample, which in ((seen, ""), (pooled[stated], ", like others with the same probabilities,")):
                if (odd := misfit(sample, dict(enumerate(stated)))) is not None:
                    raise ModelError(
                        f"action {pair[1]!r} in state {pair[0]!r}{which} had an outcome {sample[odd]:,} times in"
                        f" {sample.total():,} to which its table gives the probability {stated[odd]:.4g}"
                    )

    def _play(self, chances: Mapping[Any, Mapping[Any, float]]) -> dict[Any, Counter[int]]:
        """Count the outcomes of each pair. The play heads for the pairs tried least, so it reaches far states too."""
        counts: dict[Any, Counter[int]] = defaultdict(Counter)
        novelty = {state: dict.fromkeys(actions, 1.0) for state, actions in self._table.items()}
        best = dict.fromkeys(self._table, 1.0)
        state, ended = None, True
        for step in range(STEPS):
            if ended or step % EPISODE_STEPS == 0:
                state = self._reset()
            if ended := not (scores := novelty[state]):
                continue
            action = max(scores, key=scores.__getitem__)
            reached, reward, terminated, ended = self._step(action)
            outcomes, seen = chances[state, action], counts[state, action]
            for position, (to, paid, ends) in enumerate(outcomes):
                if to == reached and ends == terminated and abs(paid - reward) <= 1e-6 * abs(paid):
                    seen[position] += 1
                    break
            else:
                raise ModelError(
                    f"action {action!r} in state {state!r} led to {reached!r} with reward {reward} and"
                    f" terminated={terminated}, which its table does not allow"
                )
            ahead = sum(chance * best[to] for (to, _, ends), chance in outcomes.items() if not ends)
            scores[action] = max(1 / (1 + seen.total()), 0.9 * ahead)
            best[state], state = max(scores.values()), reached
        return counts

    def _reset(self) -> Label:
        self._resets += 1
        try:
            result = self._env.reset(seed=self._resets)
        except TypeError:  # the old `gym` takes no seed here, and gives no info
            result = self._env.reset()
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        state: Label = plain(result[0] if has_info else result)
        if state not in self._table:
            raise ModelError(f"`reset` gave the state {state!r}, which its table does not have")
        return state

    def _step(self, action: Label) -> tuple[Label, float, bool, bool]:
        """The next state, the reward, whether the episode terminated, and whether it is over for any reason."""
        reached, reward, *flags, info = self._env.step(action)
        cut_short = len(flags) == 1 and bool(info) and info.get("TimeLimit.truncated")  # as the old `gym` says it
        return plain(reached), reward, bool(flags[0] and not cut_short), any(flags)


def misfit(counts: Counter[Any], chances: Mapping[Any, float]) -> Any:
    """An outcome whose count its probability cannot explain, or `None`."""
    total = counts.total()
    for outcome in {**counts, **chances}:
        chance, seen = chances.get(outcome, 0), counts[outcome]
        sides = (seen, total * chance), (total - seen, total * (1 - chance))
        if sum(got * math.log(got / max(expected, 1e-300)) for got, expected in sides if got) > SURPRISE:
            return outcome
    return None


def _merged(outcomes: list[Outcome]) -> dict[tuple[Label, float, bool], float]:
    chances: dict[tuple[Label, float, bool], float] = defaultdict(float)
    for chance, successor, reward, terminated in outcomes:
        if chance > 0:
            chances[successor, float(f"{float(reward):.12g}"), terminated] += float(chance)
    return chances


def _copy(layer: Any, copies: dict[int, Any]) -> Any:
    """Copy each attribute by itself: `deepcopy` of the whole fails at a window, and rebuilds an `EzPickle` anew."""
    twin = copies[id(layer)] = object.__new__(type(layer))
    for name, value in vars(layer).items():
        if isinstance(value, io.IOBase) and not value.closed and value.writable():  # keep the trial out of a log
            value = io.StringIO() if isinstance(value, io.TextIOBase) else io.BytesIO()
        else:
            with suppress(Exception):  # what cannot be copied is shared
                value = deepcopy(value, attempt := dict(copies))
                copies.update(attempt)
        vars(twin)[name] = None if name == "render_mode" else value
    return twin
