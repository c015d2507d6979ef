"""Values and a policy on a model, whether from a solution, an agent, a prediction or a sweep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import compress, product
from typing import TYPE_CHECKING

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import NONE, Array
from mdpkit.learning.agent import Agent
from mdpkit.learning.observations.boxes import BoxCoding
from mdpkit.learning.prediction import Prediction
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.planning.results.solution import Solution
from mdpkit.render.figures.drawing.palette import Span, crowded_end, span_of

if TYPE_CHECKING:  # the workbench takes snapshots without Matplotlib
    from mdpkit.render.figures.drawing.colours import Scale
    from mdpkit.render.figures.words import Words

LATTICE, FINEST_LATTICE = 70, 200  # points along each axis of a continuous observation


@dataclass(frozen=True)
class Snapshot:
    """All numbers are floats. If the model has costs, the values are costs too."""

    mdp: MDP
    values: Array
    chosen: Array  # whether each row is taken, or ties with one that is
    q: Callable[[], Array]  # of each row; asked for only by the figures that show it
    span: Span  # of the colours and the value axis
    per_step: bool = False  # whether the values are gains
    gain: float | None = None  # the gain, if all states have the same; the values are then their biases
    solution: Solution | None = None
    visited: Sequence[int] = ()  # the positions of the states of an episode so far
    ever_chosen: Array | None = None  # in a series of snapshots, the rows that any of them chooses

    @cached_property
    def scale(self) -> "Scale":
        from mdpkit.render.figures.drawing.colours import Scale

        if self.solution is None:
            return Scale(self.span, self.mdp.sign)
        noise = 4 * float(self.solution.error_bound)
        return Scale(self.span, self.mdp.sign, crowded_end(self.values, self.span), noise)

    def quantity(self, words: "Words") -> str:
        """The name of the values, for an axis or a colour bar."""
        total, rate = ("expected-cost", "cost-rate") if self.mdp.minimize else ("value", "gain")
        if self.mdp.clock:
            rate += "-in-time"
        if self.gain is not None:
            return words.say("bias", words.say(rate), words.number(self.gain))
        return words.say(rate if self.per_step else total)

    def actions(self, position: int) -> list[Label]:
        """The chosen actions of a state."""
        first, last = self.mdp.table.offsets[position : position + 2].tolist()
        codes = self.mdp.action_codes(first + np.flatnonzero(self.chosen[first:last]))
        return [self.mdp.action_labels[code] for code in codes.tolist()]


def snapshot_of(thing: Solution | Agent | Prediction) -> Snapshot:
    if isinstance(thing, Prediction):
        return _of_prediction(thing)
    return of_solution(thing) if isinstance(thing, Solution) else _of_agent(thing)


def of_solution(solution: Solution) -> Snapshot:
    mdp, values = solution.mdp, solution.values.astype(float)
    if solution.horizon == 0:
        chosen = np.zeros(len(mdp.table.rewards), bool)
    elif solution.weights is not None:
        chosen = solution.weights > 0
    else:
        # Where the total is infinite every action may tie, although only some earn it.
        chosen = solution.best_rows & np.isfinite(values)[mdp.table.owners()]
        chosen[solution.rows[solution.rows != NONE]] = True
    (low, high), per_step, gain = live_span(mdp, values), solution.criterion == "average", None
    if high - low <= 2 * solution.error_bound:  # colours must not show differences that may be errors
        low = high = (low + high) / 2
        if solution.bias is not None:
            values, gain = solution.bias.astype(float), low
            low, high = live_span(mdp, values)
    return Snapshot(mdp, values, chosen, lambda: solution.q_values.astype(float), (low, high), per_step, gain, solution)


def of_q(mdp: MDP, q: Array, weights: Array | None = None, slack: float = 0) -> Snapshot:
    """The policy that is greedy for some action values, or else the one with these `weights`, and its values."""
    table, live = mdp.table, ~mdp.table.terminal
    values, firsts = np.zeros(table.n_states), table.offsets[:-1][live].astype(np.intp)
    if weights is None:
        values[live] = (np.fmin if mdp.minimize else np.fmax).reduceat(q, firsts)
        chosen = abs(q - np.repeat(values, np.diff(table.offsets))) <= slack
    else:
        values[live], chosen = np.add.reduceat(q * weights.astype(float), firsts), weights > 0
    return Snapshot(mdp, values, chosen, lambda: q, live_span(mdp, values))


def backed_up(solution: Solution, values: Array, weights: Array | None = None) -> Snapshot:
    """One backup of some values under the solution's criterion: greedy, or else by the policy with these `weights`."""
    mdp = solution.mdp
    problem = solution.question.operator(mdp, exact=False)
    q = mdp.sign * problem.action_values(mdp.sign * values)
    return of_q(mdp, q, weights, slack=4 * problem.rounding(np.abs(values).max()))


def greedy_for(solution: Solution, values: Array) -> Snapshot:
    """Some values, with the actions that are greedy for them."""
    return replace(backed_up(solution, values), values=values, span=live_span(solution.mdp, values))


def on_one_scale(shots: Sequence[Snapshot]) -> list[Snapshot]:
    """The snapshots, changed so that a colour means the same value or action in each."""
    span = span_of(np.ravel([shot.span for shot in shots]))
    ever_chosen = reduce(np.logical_or, (shot.chosen for shot in shots))
    return [replace(shot, span=span, solution=None, ever_chosen=ever_chosen) for shot in shots]


def _of_prediction(prediction: Prediction) -> Snapshot:
    """It has values only, so no action is chosen."""
    mdp = prediction.model or MDP.from_transitions([(state, 0, state, 1, 0) for state in prediction.states])
    values, live, rows = np.zeros(len(mdp.states)), ~mdp.table.terminal, len(mdp.table.rewards)
    values[live] = [prediction.value(state) for state in compress(mdp.states, live)]
    return Snapshot(mdp, values, np.zeros(rows, bool), lambda: np.full(rows, np.nan), live_span(mdp, values))


def _of_agent(agent: Agent) -> Snapshot:
    mdp = agent.model
    if mdp and agent.run.coding.of_model:
        return of_q(mdp, agent.q_values)
    if mdp:  # the agent's own states may be features of these
        learned = {state: agent.q(state) for state in compress(mdp.states, ~mdp.table.terminal)}
    else:  # no model is known, so make one that has only the states and their actions
        learned = _lattice(agent) if isinstance(agent.run.coding, BoxCoding) else agent.q_table
        rows = [(state, action, state, 1, 0) for state, values in learned.items() for action in values]
        mdp = MDP.from_transitions(rows, minimize=agent.run.sign < 0)
    q = [learned.get(state, {}).get(action, np.nan) for state in mdp.states for action in mdp.actions(state)]
    return of_q(mdp, np.array(q))  # a masked action has no value


def _lattice(agent: Agent) -> dict[Label, dict[Label, float]]:
    """The action values at evenly spaced observations."""
    low, high = (np.ravel(agent.settings.get(end, np.nan)) for end in ("low", "high"))
    if len(low) > 2 or not np.isfinite([low, high]).all():
        raise ModelError("Values can be drawn over observations of one or two numbers, coded by bins or tiles.")
    count = np.clip(2 * np.max(agent.settings["bins"]), LATTICE, FINEST_LATTICE)  # so that no bin falls between points
    return {point: agent.q(np.array(point)) for point in product(*np.linspace(low, high, count).T.tolist())}


def live_span(mdp: MDP, values: Array) -> Span:
    """Terminal states are left out: their 0 could stretch the scale until the other values look alike."""
    return span_of(values[~mdp.table.terminal])


def only_start(mdp: MDP) -> int | None:
    """The position of the start, if there is just one."""
    starts = np.flatnonzero(mdp.start_weights())
    return int(starts[0]) if len(starts) == 1 else None
