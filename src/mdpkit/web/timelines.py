"""The solver's and the learners' own steps, kept so that the page can go forwards and backwards over them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.graphs.subtables import chain_of
from mdpkit.kernels.table import INDEX, NONE, Array, Table, largest
from mdpkit.learning.agent import Agent
from mdpkit.models.mdp import MDP
from mdpkit.planning.evaluate import evaluate
from mdpkit.planning.methods import Search
from mdpkit.planning.methods.policy_iteration import policy_iteration
from mdpkit.planning.methods.value_iteration import value_iteration
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.run import Run
from mdpkit.planning.solve import answered, solve
from mdpkit.render.figures.snapshots import Snapshot, live_span, of_q, snapshot_of
from mdpkit.web.limits import LIMITS
from mdpkit.web.messages import refusal
from mdpkit.web.question import Question
from mdpkit.web.reports import counted
from mdpkit.web.training import Training, exploring_returns
from mdpkit.web.variants import Variant

METHODS = ("optimum", "value-iteration", "policy-iteration", "learning")
MOST_FRAMES = 1000
MOST_KEPT = 10_000_000  # numbers in one timeline
ENDLESS_SWEEPS = 100  # where some values are infinite, so that sweeps never settle
SETTLED = 5e-5  # an error that four decimals do not show
CHECKPOINTS = 50
TIE = 1e-12  # of the largest Q


class Frame(NamedTuple):
    """One moment of a timeline."""

    kind: str  # "optimum", "start", "sweep", "uniform", "evaluation", "improvement" or "learning"
    number: int  # of the sweep or the policy, or of the steps learned from
    snapshot: Callable[[], Snapshot]  # made only when it is looked at
    basis: Array | None  # the values that its Bellman backup starts from, with costs as costs
    marked: Array | None = None  # whether each state's action has just changed or, for a learner, is wrong


@dataclass
class Timeline:
    optimum: Solution
    frames: list[Frame] = field(default_factory=list)
    series: dict[str, list[float]] = field(default_factory=dict)  # a number for each frame
    complete: bool = True  # false if it was cut off before it settled
    unreachable: int = 0  # the number of states that a learner cannot get to

    def __post_init__(self) -> None:
        self.mdp = self.optimum.mdp
        self.problem = self.optimum.question.operator(self.mdp, exact=False)
        self.finite = np.isfinite(self.optimum.values)
        self.lowest, self.highest = self.optimum.values.copy(), self.optimum.values.copy()  # in any frame

    def snapshot(self, frame: Frame) -> Snapshot:
        return replace(frame.snapshot(), span=self.span)

    @cached_property
    def span(self) -> tuple[float, float]:
        """One scale of colours for all frames. Values far beyond the optimal ones would flatten it, so it stops."""
        low, high = live_span(self.mdp, self.optimum.values)
        reach = max(-low, high) or np.inf
        lowest, highest = live_span(self.mdp, self.lowest)[0], live_span(self.mdp, self.highest)[1]
        return min(low, max(lowest, -reach)), max(high, min(highest, reach))

    @cached_property
    def optimal(self) -> Frame:
        return Frame("optimum", 0, partial(snapshot_of, self.optimum), self.optimum.values)

    def sweep(self) -> None:
        """Value iteration from zero, until four decimals show no error and every action shown is optimal."""
        zeros, ends = self.problem.zeros(), self.finite.all()
        most = self._room(2 * len(zeros)) if ends else ENDLESS_SWEEPS
        settled = max(SETTLED * min(1, largest(self.optimum.values)), 2 * self.optimum.error_bound) if ends else 0
        start = Frame("start", 0, partial(self._following, zeros, np.empty(0, INDEX)), None)
        self._add(start, zeros, error=self._error(zeros), change=np.nan)
        sweeps = islice(value_iteration(self.problem, zeros, Search(stride=1)), most)
        for number, step in enumerate(counted(sweeps, most), 1):
            error, change = self._error(step.backed_up), max(step.high, -step.low)
            frame = Frame("sweep", number, partial(self._backed_up, step.values), self._shown(step.values))
            self._add(frame, self._shown(step.backed_up), error=error, change=change)
            if not change or (error <= settled and not self._not_optimal(frame.snapshot()).any()):
                return
        self.complete = False

    def improve(self) -> None:
        """Policy iteration from each state's first action. A policy is evaluated in one frame, improved in the next."""
        operator, table = self.problem, self.problem.table
        if operator.discount == 1 and not (self.finite & (table.terminal | (operator.ending_policy != NONE))).all():
            raise refusal("endless")
        first = np.where(table.terminal, NONE, table.offsets[:-1]).astype(INDEX)
        if not np.array_equal(operator.proper(first), first):
            first = self._improve_uniform(operator.proper)
        most, done = self._room(2 * table.n_states) // 2, len(self.frames) // 2
        steps = islice(policy_iteration(operator, self.problem.zeros(), Search(first)), most)
        for number, step in enumerate(counted(steps, most), done):
            assert step.evaluated is not None
            improved = operator.proper(step.policy, step.evaluated)
            changed, values = improved != step.evaluated, self._shown(step.values)
            for kind, policy, marked in (("evaluation", step.evaluated, None), ("improvement", improved, changed)):
                frame = Frame(kind, number, partial(self._following, step.values, policy), values, marked)
                self._add(frame, values, error=self._error(step.values))
            if not changed.any():
                return
        self.complete = False

    def _improve_uniform(self, made_to_end: Callable[[Array], Array]) -> Array:
        """Begin with the uniform random policy, where the first actions would never end. Gives the improved policy."""
        table, uniform = self.mdp.table, evaluate(self.mdp, "uniform")
        values, rewards = uniform.values, self._shown(uniform.values)
        best = np.flatnonzero(self._backed_up(rewards).chosen)
        acting, firsts = np.unique(table.owners()[best], return_index=True)
        improved = np.full(table.n_states, NONE, INDEX)
        improved[acting] = best[firsts]
        improved = made_to_end(improved)
        everything, changed = np.arange(len(table.rewards)), np.diff(table.offsets) > 1
        for kind, policy, marked in (("uniform", everything, None), ("improvement", improved, changed)):
            frame = Frame(kind, 0, partial(self._following, rewards, policy), values, marked)
            self._add(frame, values, error=self._error(rewards))
        return improved

    def learn(self, training: Training) -> None:
        """A learner's table at even stages, with what its greedy policy would truly earn at each.

        A state is wrong while any of its greedy actions is not optimal, unless no learner could ever get there.
        """
        table, reachable = self.problem.table, _reachable(self.mdp.table, self.mdp.start_weights())
        self.unreachable = int(np.count_nonzero(~reachable & ~table.terminal))
        for agent in training.checkpoints(self.mdp, min(CHECKPOINTS, self._room(len(table.rewards)))):
            snapshot = of_q(self.mdp, agent.q_values)
            wrong = self._not_optimal(snapshot) & reachable
            if self.mdp.discount == 1 and not (wrong.any() and self.finite.all()):
                wrong |= self._falling_short(snapshot) & reachable
            frame = Frame("learning", agent.steps, partial(replace, snapshot), snapshot.values, wrong)
            self._add(frame, snapshot.values, greedy=self._earned(agent), optimum=self.optimum.start_value)
        self.series["exploring"] = exploring_returns(agent, [frame.number for frame in self.frames])

    def _not_optimal(self, snapshot: Snapshot) -> Array:
        """Whether each state has a chosen action that is not optimal."""
        wrong = np.zeros(len(self.finite), bool)
        wrong[self.mdp.table.owners()[snapshot.chosen & ~self.optimum.best_rows]] = True
        return wrong

    def _falling_short(self, snapshot: Snapshot) -> Array:
        """Whether the greedy policy earns less than the optimum from each state, by its first ties or by all of them.

        At discount 1 that can happen though each action has the best Q: it may circle for nothing, or end a run that
        could earn for ever.
        """
        ties = [snapshot.actions(position) for position in range(len(self.finite))]
        firsts = [actions[0] if actions else None for actions in ties]
        mixed = [dict.fromkeys(actions, 1 / len(actions)) if actions else None for actions in ties]
        try:
            earned = np.array([evaluate(self.mdp, policy).values for policy in (firsts, mixed)])
        except (ModelError, ConvergenceError):  # its total is undefined
            return ~self.mdp.table.terminal
        return np.asarray(~np.isclose(earned, self.optimum.values, atol=SETTLED).all(axis=0))

    def _earned(self, agent: Agent) -> float:
        """The greedy policy's value from the start. The states that it never reaches, often most, are left out."""
        policy, (acting, rows) = np.full(len(self.finite), NONE, INDEX), agent.run.greedy_rows()
        policy[acting] = rows
        policy[~_reachable(chain_of(self.mdp.table, policy), self.mdp.start_weights())] = NONE

        def followed(exact: bool) -> StoredRows:
            problem = self.optimum.question.operator(self.mdp, exact)
            return problem.on(chain_of(problem.table, policy))

        try:
            return float(answered(self.mdp, self.optimum.question, followed, Run(), False, None).start_value)
        except (ModelError, ConvergenceError):  # a half-learned policy's total may be undefined, or beyond floats
            return np.nan

    def _add(self, frame: Frame, values: Array, **numbers: float) -> None:
        self.frames.append(frame)
        self.lowest, self.highest = np.minimum(self.lowest, values), np.maximum(self.highest, values)
        for name, number in numbers.items():
            self.series.setdefault(name, []).append(number)

    def _room(self, numbers_each: int) -> int:
        """How many frames may be kept."""
        return max(2, min(MOST_FRAMES, MOST_KEPT // max(numbers_each, 1)))

    def _shown(self, numbers: Array) -> Array:
        """The solver maximises rewards; the user reads costs as costs."""
        return 0 - numbers if self.mdp.minimize else numbers

    def _error(self, values: Array) -> float:
        """The largest distance from the optimum."""
        return float(abs(values - self.optimum.answer.values).max())

    def _backed_up(self, values: Array) -> Snapshot:
        q = self.problem.action_values(values)
        return of_q(self.mdp, self._shown(q), slack=TIE * largest(q))

    def _following(self, values: Array, policy: Array) -> Snapshot:
        chosen = np.zeros(len(self.problem.table.rewards), bool)
        chosen[policy[policy != NONE]] = True
        q = self.problem.action_values(values) if len(policy) else np.full(len(chosen), np.nan)
        return Snapshot(self.mdp, self._shown(values), chosen, partial(self._shown, q), self.span)


def _reachable(table: Table, start: Array) -> Array:
    """Whether some way from the start leads to each state."""
    bounds, successors = table.starts[table.offsets].tolist(), table.successors.tolist()
    waiting = np.flatnonzero(start).tolist()
    found = set(waiting)
    while waiting:
        state = waiting.pop()
        new = set(successors[bounds[state] : bounds[state + 1]]) - found
        found |= new
        waiting += new
    return np.isin(np.arange(table.n_states), list(found))


def usual_training(mdp: MDP) -> Training:
    """Q-learning, for a power of ten of steps that gives each action some hundreds of tries."""
    steps = 10 ** len(str(100 * len(mdp.table.rewards)))
    return Training("q-learning", min(max(steps, 1000), LIMITS.usual_steps))


def moment(question: Question) -> tuple[Timeline, int]:
    """The timeline that the page is on, and its place there."""
    method = question.choice("method", METHODS)
    variant = Variant.of(question)
    training = usual_training(variant.mdp).changed_by(question) if method == "learning" else None
    timeline = _timeline(variant, method, training)
    return timeline, question.position("step", len(timeline.frames))


@lru_cache(maxsize=4)
def _timeline(variant: Variant, method: str, training: Training | None) -> Timeline:
    timeline = Timeline(_optimum(variant))
    if training:
        timeline.learn(training)
    elif method == "value-iteration":
        timeline.sweep()
    elif method == "policy-iteration":
        timeline.improve()
    else:
        timeline.frames.append(timeline.optimal)
    return timeline


@lru_cache(maxsize=4)
def _optimum(variant: Variant) -> Solution:
    return solve(variant.mdp)
