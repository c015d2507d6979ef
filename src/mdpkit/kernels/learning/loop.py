"""The one loop of acting and learning."""

from typing import NamedTuple

from mdpkit.kernels.learning.exploration import Explorer, random_action, sample_action
from mdpkit.kernels.learning.features import Coder
from mdpkit.kernels.learning.rules.common import Learner, Rule, Step
from mdpkit.kernels.learning.values import Values
from mdpkit.kernels.learning.worlds import World
from mdpkit.kernels.parts import takes_parts
from mdpkit.kernels.table import Array

STEPS, EPISODES, CUT_SHORT, TIME, STATE, ACTION = range(6)
RETURN, WEIGHT, LARGEST = range(3)
UNCHOSEN = -1


class Plan(NamedTuple):
    """What stays the same throughout a run."""

    clock: int  # STEPS or EPISODES
    end: int  # of the run, on that clock
    period_bits: int  # schedules are read again after each 2 ** period_bits steps or episodes
    max_steps: int
    discount: float
    score_discount: float  # of the returns that are logged
    alphas: Array  # at evenly spaced points of the run
    power: float  # the step size is alpha / visits ** power
    levels: Array  # of exploration, likewise
    exploring_starts: bool


class EpisodeLog(NamedTuple):
    """Where a run stands, so that it can pause at any step, and how its episodes went."""

    counts: Array  # see STEPS and the rest; at TIME 0, no episode is under way
    score: Array  # the RETURN of this episode so far, the WEIGHT of its next reward, and the LARGEST reward in size
    ends: Array  # the count of steps when each episode ended
    returns: Array
    lengths: Array
    first_rows: Array  # the row of Q that each episode took first, or -1
    group_bits: int  # each return and length is the sum over 2 ** group_bits episodes

    def close_episode(self, cut_short: bool) -> None:
        item = self.counts[EPISODES] >> self.group_bits
        self.ends[item] = self.counts[STEPS]
        self.returns[item] += self.score[RETURN]
        self.lengths[item] += self.counts[TIME]
        self.counts[EPISODES] += 1
        self.counts[CUT_SHORT] += cut_short
        self.counts[TIME] = 0


@takes_parts
def interact(
    world: World,
    coder: Coder,
    q: Values,
    explorer: Explorer,
    rule: Rule,
    plan: Plan,
    log: EpisodeLog,
    chances: Array,
    rng: Array,
    until_step: int,
    until_episode: int,
) -> None:
    """Act and learn until either count is reached."""
    counts, score = log.counts, log.score
    period, alpha, level = -1, 0.0, 0.0
    state, action = counts[STATE], counts[ACTION]
    while counts[STEPS] < until_step and counts[EPISODES] < until_episode:
        time = counts[TIME]
        if counts[plan.clock] >> plan.period_bits != period:
            period = counts[plan.clock] >> plan.period_bits
            progress = (period << plan.period_bits) / plan.end
            alpha, level = scheduled(plan.alphas, progress), scheduled(plan.levels, progress)
        if time == 0:
            world.reset(rng)
            state = coder.encode(world.observation, time)
            world.record_mask(q, state)
            score[RETURN], score[WEIGHT] = 0.0, 1.0
            if q.n_actions(state) == 0:
                log.close_episode(False)
                continue
            action = random_action(q, state, rng) if plan.exploring_starts else UNCHOSEN
        if action == UNCHOSEN:
            action = explorer.choose(q, state, level, chances, rng)
        if time == 0:
            log.first_rows[counts[EPISODES] >> log.group_bits] = q.row(state, action)

        reward, terminated, truncated = world.step(rng, action)
        counts[STEPS] += 1
        counts[TIME] = time + 1
        score[LARGEST] = max(score[LARGEST], abs(reward))
        score[RETURN] += score[WEIGHT] * reward
        score[WEIGHT] = score[WEIGHT] * plan.score_discount if score[WEIGHT] > 1e-200 else 0.0  # subnormals are slow
        over = terminated or truncated or time + 1 == plan.max_steps
        next_state, next_action = coder.encode(world.observation, time + 1), UNCHOSEN
        if not terminated:
            world.record_mask(q, next_state)
            if rule.needs_next_action():
                next_action = sample_action(explorer, q, next_state, level, chances, rng)

        last = over or counts[plan.clock] == plan.end  # the end of a run truncates its episode
        step = Step(time, state, action, reward, next_state, next_action, terminated, last)
        q.visits[q.row(state, action)] += 1
        rule.update(Learner(q, chances, rng, plan.discount, alpha, plan.power), step)
        state, action = next_state, next_action
        if over:
            log.close_episode(not terminated)
    counts[STATE], counts[ACTION] = state, action


def scheduled(points: Array, progress: float) -> float:
    """The value at a share of the run below 1, on straight lines between two or more points."""
    position = progress * (len(points) - 1)
    before = int(position)
    value: float = points[before] + (position - before) * (points[before + 1] - points[before])
    return value
