"""Plays a policy on its model."""

from dataclasses import dataclass

import numpy as np

from mdpkit import engine, progress
from mdpkit.errors import check_count
from mdpkit.kernels.episodes import Log, play_episodes
from mdpkit.kernels.sampling import generator
from mdpkit.kernels.table import INDEX, NONE, Array, frozen
from mdpkit.planning.results.behaviour import Behaviour

Z_95 = 1.959964
BATCH_STEPS = 5_000_000  # between checks for Ctrl-C


@dataclass(frozen=True, repr=False, eq=False)
class Episodes:
    """The scores of some episodes."""

    returns: Array
    lengths: Array
    cut_short: int  # how many were stopped by a limit on their steps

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


def simulate(behaviour: Behaviour, start: Array, episodes: int, seed: int | None, max_steps: int) -> Episodes:
    episodes, max_steps = check_count("episodes", episodes, least=1), check_count("max_steps", max_steps, least=1)
    numbers, policies = behaviour.moves(exact=False)
    over = behaviour.ends
    (table, payoffs), policies = numbers, np.where(over, INDEX(NONE), policies)
    criterion, rng = behaviour.criterion, generator(seed)
    limit = max_steps if criterion.horizon is None else min(max_steps, criterion.horizon)
    discount = 1.0 if criterion.discount is None else float(criterion.discount)
    log = Log(np.empty(episodes), np.empty(episodes, np.int64), np.empty(episodes, np.int64))
    model = table, frozen(np.empty(0) if payoffs is None else payoffs), frozen(policies.ravel()), start.cumsum()
    done, steps = 0, 10_000
    while done < episodes:
        progress.report(f"episode {done + 1:,} of {episodes:,}")
        done = engine.run(play_episodes, *model, discount, limit, rng, log, done, steps, work=10 * steps)
        steps = min(2 * steps, BATCH_STEPS)
    returns, unfinished = log.returns, ~over[log.last_states]
    returns += (log.lengths == 0) * criterion.state_values(np.zeros(len(over)))[log.last_states]  # begun in a goal
    if limit == criterion.horizon:
        assert behaviour.final is not None
        returns += discount**limit * behaviour.final[log.last_states].astype(float)
        unfinished[:] = False
    if criterion.name == "average":
        returns = np.where(unfinished, returns / limit, 0.0)
    return Episodes(0 + behaviour.mdp.sign * returns, log.lengths, int(unfinished.sum()))
