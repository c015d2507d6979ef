"""Episodes of a fixed policy."""

from typing import NamedTuple

from mdpkit.kernels.sampling import draw_entry, draw_start
from mdpkit.kernels.table import NONE, Array, Table


class Log(NamedTuple):
    returns: Array
    lengths: Array
    last_states: Array
    first_states: Array
    firsts: Array  # where each episode begins in `entries`
    entries: Array  # of the table, one for each step; empty if they are not wanted


def play_episodes(
    table: Table,
    payoffs: Array,
    policies: Array,
    starts: Array,
    discount: float,
    limit: int,
    rng: Array,
    log: Log,
    episode: int,
    steps: int,
) -> int:
    """Play on from `episode` for about `steps` steps; gives the next episode.

    `policies` holds a row for each state at time 0, then at time 1, and so on; the last policy holds from then on.
    """
    n_states = len(starts)
    while episode < len(log.returns) and steps > 0:
        state, total, weight, time = draw_start(rng, starts), 0.0, 1.0, 0
        log.first_states[episode] = state
        while time < limit:
            row = policies[min(time * n_states, len(policies) - n_states) + state]
            if row == NONE:
                break
            entry = draw_entry(rng, table, row)
            if len(log.entries):
                log.entries[log.firsts[episode] + time] = entry
            total += weight * (payoffs[entry] if len(payoffs) else table.rewards[row])
            weight = weight * discount if weight > 1e-200 else 0.0  # subnormal numbers are slow
            state, time = table.successors[entry] + 0, time + 1
        log.returns[episode], log.lengths[episode], log.last_states[episode] = total, time, state
        episode, steps = episode + 1, steps - time - 1
    return episode
