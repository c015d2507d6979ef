"""Plays a policy on its model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mdpkit import engine, progress
from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.episodes import Log, play_episodes
from mdpkit.kernels.sampling import generator
from mdpkit.kernels.table import INDEX, NONE, Array, frozen
from mdpkit.models.checks import Numbers
from mdpkit.planning.results.behaviour import Behaviour

Z_95 = 1.959964
BATCH_STEPS = 5_000_000  # between checks for Ctrl-C
MAX_KEPT_STEPS = 100_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Episodes:
    """The scores of some episodes."""

    returns: Array
    lengths: Array
    cut_short: int  # how many were stopped by a limit on their steps
    steps: dict[str, Array] | None = None  # see `columns`

    @cached_property
    def trajectories(self) -> list[list[tuple[Any, ...]]]:
        """For each episode, the (state, action, reward, next_state) of each step."""
        episode, _, *columns = (column.tolist() for column in self.columns().values())
        trajectories: list[list[tuple[Any, ...]]] = [[] for _ in self.returns]
        for number, step in zip(episode, zip(*columns[:4], strict=True), strict=True):
            trajectories[number].append(step)
        return trajectories

    def columns(self) -> dict[str, Array]:
        """The episode, time, state, action, reward or cost, next_state and done of every step: a log, or a frame."""
        if self.steps is None:
            raise ModelError("The steps were not kept. Use simulate(..., trajectories=True).")
        return self.steps

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% confidence interval for the mean, by the normal approximation."""
        count = len(self.returns)
        radius = Z_95 * float(self.returns.std(ddof=1)) / count**0.5 if count > 1 else np.inf
        return self.mean - radius, self.mean + radius

    def __repr__(self) -> str:
        low, high = self.interval
        scores = f"mean return {self.mean:.6g} (95%: {low:.6g} to {high:.6g}), mean length {self.lengths.mean():.6g}"
        return f"<{len(self.returns):,} episodes: {scores}, {self.cut_short:,} cut short>"


def simulate(
    behaviour: Behaviour, start: Array, episodes: int, seed: int | None, max_steps: int, trajectories: bool = False
) -> Episodes:
    episodes, max_steps = check_count("episodes", episodes, least=1), check_count("max_steps", max_steps, least=1)
    numbers, policies = behaviour.moves(exact=False)
    over = behaviour.ends
    (table, payoffs), policies = numbers, np.where(over, INDEX(NONE), policies)
    criterion, rng = behaviour.criterion, generator(seed)
    limit = max_steps if criterion.horizon is None else min(max_steps, criterion.horizon)
    discount = 1.0 if criterion.discount is None else float(criterion.discount)
    model = table, frozen(np.empty(0) if payoffs is None else payoffs), frozen(policies.ravel()), start.cumsum()
    log = Log(np.empty(episodes), *np.zeros((4, episodes), np.int64), np.empty(0, INDEX))  # type: ignore[call-arg]
    _play((*model, discount, limit), rng.copy(), log)
    steps = None
    if trajectories:  # the same episodes again, now that their lengths are known
        if (total := int(log.lengths.sum())) > MAX_KEPT_STEPS:
            raise ModelError(f"Up to {MAX_KEPT_STEPS:,} steps can be kept, not {total:,}. Lower max_steps or episodes.")
        log = log._replace(firsts=log.lengths.cumsum() - log.lengths, entries=np.empty(total, INDEX))
        _play((*model, discount, limit), rng, log)
        steps = _steps(behaviour, numbers, log)
    returns, unfinished = log.returns, ~over[log.last_states]
    returns += (log.lengths == 0) * criterion.state_values(np.zeros(len(over)))[log.last_states]  # begun in a goal
    if limit == criterion.horizon:
        assert behaviour.final is not None
        returns += discount**limit * behaviour.final[log.last_states].astype(float) * (log.lengths == limit)
        unfinished[:] = False
    if criterion.name == "average":
        returns = np.where(unfinished, returns / limit, 0.0)
    lengths = log.lengths if behaviour.mdp.clock is None else log.lengths / float(behaviour.mdp.clock)
    return Episodes(0 + behaviour.mdp.sign * returns, lengths, int(unfinished.sum()), steps)


def _play(game: tuple[Any, ...], rng: Array, log: Log) -> None:
    done, steps = 0, 10_000
    while done < len(log.returns):
        progress.report(f"episode {done + 1:,} of {len(log.returns):,}")
        done = engine.run(play_episodes, *game, rng, log, done, steps, work=10 * steps)
        steps = min(2 * steps, BATCH_STEPS)


def _steps(behaviour: Behaviour, numbers: Numbers, log: Log) -> dict[str, Array]:
    mdp, (table, payoffs), entries = behaviour.mdp, numbers, log.entries
    episodes = np.repeat(np.arange(len(log.lengths)), log.lengths)
    times, successors = np.arange(len(entries)) - log.firsts[episodes], table.successors[entries]
    states, labels = np.where(times == 0, log.first_states[episodes], np.roll(successors, 1)), mdp.states.array()
    paid = (np.repeat(table.rewards, np.diff(table.starts)) if payoffs is None else payoffs)[entries]
    if mdp.clock is not None and behaviour.criterion.name == "average":  # there the table pays for a unit of time
        paid = paid / float(mdp.clock)
    return {
        "episode": episodes,
        "time": times if mdp.clock is None else times / float(mdp.clock),
        "state": labels[states],
        "action": behaviour.entry_actions()[entries],
        "cost" if mdp.minimize else "reward": 0 + mdp.sign * paid,
        "next_state": labels[successors],
        "done": behaviour.ends[successors],
    }
