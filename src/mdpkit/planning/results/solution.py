"""The result of solving a model or evaluating a policy."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.table import Array, Number, frozen, largest
from mdpkit.models.builders.packing import check_number
from mdpkit.models.labels import Label, tupled
from mdpkit.planning.criteria import AVERAGE
from mdpkit.planning.criteria.reach import SIX_FIGURES
from mdpkit.planning.operators import Answer
from mdpkit.planning.operators.stored import expectations
from mdpkit.planning.results.findings import Findings, with_probabilities

if TYPE_CHECKING:
    from mdpkit.planning.results.behaviour import Behaviour
    from mdpkit.planning.results.policy_table import PolicyTable
    from mdpkit.planning.results.simulation import Episodes

MAX_STEPS = 10_000  # of a simulated episode, by default


@dataclass(frozen=True, repr=False, eq=False)
class Solution(Findings):
    """Values and a policy, with a guaranteed bound on the error of the values.

    Arrays follow the order of `mdp.states`. Costs are reported as costs, and an exact solution holds fractions.
    """

    @cached_property
    def values_within_limit(self) -> Array | None:
        """What this policy earns from each state before the model's `time_limit` cuts the episode short.

        `None` where there is no limit, where it changes no value, and under the average criterion.
        """
        limit = self.mdp.time_limit
        if limit is None or self.criterion == AVERAGE or (self.horizon is not None and self.horizon <= limit):
            return None
        limited = self._reported(self.question.state_values(self._behaviour.values_within(limit)))
        return limited if limit_matters(limited, self.values, self.error_bound) else None

    @property
    def start_value_within_limit(self) -> Number | None:
        """`values_within_limit` under the model's start distribution."""
        return None if self.values_within_limit is None else self._from_start(self.values_within_limit)

    @cached_property
    def bias(self) -> Array | None:
        """Under the average criterion, the total by which the policy's rewards from each state exceed its gain."""
        if self.criterion != AVERAGE:
            return None
        return self._reported(self._in_time(self._behaviour.chain.gain_and_bias()[1]))

    def q(self, state: Label) -> dict[Label, Number]:
        """The value of each action, if the policy is followed after it. Under the average criterion, its bias."""
        return self._by_action(state, self.q_values)

    def best_actions(self, state: Label) -> list[Label]:
        """The actions that tie for the best Q, as far as the bound can tell."""
        return [action for action, best in self._by_action(state, self.best_rows).items() if best]

    @cached_property
    def q_values(self) -> Array:
        """The Q of each row of the model's table."""
        if self.horizon == 0:
            raise ModelError("With no decision left, actions have no values.")
        operator, values = self.question.operator(self.mdp, self.exact), self.answer.values
        if self.bias is None:
            return self._reported(operator.action_values(values if self.later is None else self.later))
        gain = values[operator.table.owners()]
        change = expectations(operator.table, values) - gain
        q = self._in_time(operator.action_values(self.mdp.sign * self.bias / self._in_time(1)) - gain)
        # An action that changes the gain changes the total without limit.
        return self._reported(np.where(abs(change) > 3 * self.error_bound, np.where(change > 0, np.inf, -np.inf), q))

    @cached_property
    def best_rows(self) -> Array:
        """Whether each row ties for its state's best Q."""
        table, q = self.mdp.table, self.mdp.sign * self.q_values
        q, counts = np.where(q == q, q, -np.inf), np.diff(table.offsets)  # NaN mixes inf and -inf
        best = np.repeat(np.maximum.reduceat(q, table.offsets[:-1][counts > 0].astype(np.intp)), counts[counts > 0])
        slack = (
            0 if self.exact else 2 * self.error_bound + 2 * self.mdp.checked.roundoff * largest(best[np.isfinite(best)])
        )
        if self.is_chance and not self.exact and not self.run.tolerance.requested:
            slack = np.minimum(slack, 2 * SIX_FIGURES * abs(best))
        return frozen(q >= best - slack)

    def at(self, decisions_left: int) -> "Solution":
        """Over a finite horizon, the solution with this many decisions left."""
        if self.stages is None or self.horizon is None:
            raise ModelError("Only a solution with a horizon has stages.")
        if (left := check_count("decisions_left", decisions_left)) > self.horizon:
            raise ModelError(f"The horizon is {self.horizon}, so {left} decisions cannot be left.")
        stage = self.stages.at(left)
        weights = self.stages.chances.get(left) if self.varies else self.weights
        answer = Answer(stage.values, stage.policy if self.varies else self.rows, stage.bound)
        mdp, question = self.mdp.with_left(max(left, 1)), replace(self.question, horizon=left)
        return replace(self, mdp=mdp, question=question, answer=answer, later=stage.later, weights=weights, totals={})

    def policy_table(self) -> "PolicyTable":
        """The actions with 1, 2, ... decisions left, as codes."""
        from mdpkit.planning.results.policy_table import policy_table

        return policy_table(self._behaviour)

    def save(self, path: Any) -> None:
        """Write the policy, without the model or the values, to a small file that `mk.load_policy` reads."""
        import_module("mdpkit.formats.policy_file").save_policy(self, path)

    def distribution(self, steps: int | None = None, state: Label = None, every: float = 1) -> Array:
        """The cohort trace: the chance of each state, in a row for the start and one after each step.

        By default it runs to the horizon. In a model of rates, a step lasts `every` units of time.
        """
        if steps is None and self.horizon is None:
            raise ModelError("With no horizon, say how many steps to follow (steps= or --steps).")
        steps = check_count("steps", self.horizon if steps is None else steps)
        if self.horizon is not None and steps > self.horizon:
            raise ModelError(f"The horizon is {self.horizon}, so the policy cannot be followed for {steps} steps.")
        if not check_number("every", every) > 0 or (every != 1 and self.mdp.clock is None):
            raise ModelError(f"every is a time above 0, and only for a model of rates. It cannot be {every} here.")
        return self._behaviour.trace(self._start(state, self.exact), steps, every)

    def by_state(self, numbers: Any) -> dict[Label, Any]:
        """{state: its number}, from an array such as `values` or `long_run_share()`; from a trace, its column."""
        if np.shape(numbers)[-1:] != (len(self.mdp.states),):
            raise ModelError(
                f"Expected a number for each of the {len(self.mdp.states):,} states, not {np.shape(numbers)}."
            )
        return dict(zip(self.mdp.states, np.asarray(numbers).T.tolist(), strict=True))

    def path(self, state: Label = None) -> list[Label]:
        """The likeliest sequence of states from this one to an end; if there is no end, until a state repeats.

        Here and below, leaving out the state means the model's start.
        """
        origin = int(self._start(state, exact=False).argmax())
        return [self.mdp.states[position] for position in self._behaviour.likeliest_path(origin)]

    def simulate(
        self,
        episodes: int = 1000,
        seed: int | None = None,
        max_steps: int = MAX_STEPS,
        start: Label = None,
        trajectories: bool = False,
    ) -> "Episodes":
        """Play the policy. Returns are those of the criterion: discounted, summed, or averaged over the steps.

        With `trajectories`, every step is kept too.
        """
        from mdpkit.planning.results.simulation import simulate

        return simulate(self._behaviour, self._start(start, exact=False), episodes, seed, max_steps, trajectories)

    def ending_probabilities(self, state: Label = None) -> dict[Label, Number]:
        """The chance of ending in each state that is terminal, or that is never left and pays nothing.

        What is missing from 1 is the chance of not ending.
        """
        chances = self._behaviour.endings(self._start(state, self.exact))
        return {self.mdp.states[end]: chances.item(end) for end in np.flatnonzero(self._behaviour.ends).tolist()}

    def expected_steps(self, state: Label = None) -> Number:
        """The expected number of decisions until the end, or with rates the time; `inf` if it may never end."""
        return self._in_time(self._behaviour.expected_steps(self._start(state, self.exact)))

    def long_run_share(self, state: Label = None) -> Array:
        """The share of time spent in each state in the long run."""
        return self._behaviour.chain.long_run_share(self._start(state, self.exact))

    def to_frame(self, q: bool = False) -> Any:
        """A pandas frame with a row for each state or, with `q`, for each state and action.

        A policy that randomises has a row for each action that it may take, and a column `probability`.
        """
        try:
            pandas = import_module("pandas")
        except ImportError as error:
            raise ImportError("A frame needs pandas: pip install pandas") from error
        mdp = self.mdp
        if q:
            states, actions = mdp.states.array()[mdp.table.owners()], mdp.action_labels.array()[mdp.action_codes()]
            columns = {"state": states, "action": actions, "q": self.q_values, "best": self.best_rows}
            return pandas.DataFrame(columns | ({"probability": self.row_weights} if self.needs_probabilities else {}))
        if self.needs_probabilities:
            repeated, columns = with_probabilities(self, self.columns())
            return pandas.DataFrame({"state": repeated, **columns})
        return pandas.DataFrame({"state": mdp.states.array(), **self.columns()})

    def columns(self) -> dict[str, Array]:
        """What a table lists for each state: value and action, and bias and value_within_limit where they apply."""
        optional = {"bias": self.bias, "value_within_limit": self.values_within_limit}
        found = {name: column for name, column in optional.items() if column is not None}
        return {"value": self.values, "action": self.policy, **found}

    @cached_property
    def _behaviour(self) -> "Behaviour":
        from mdpkit.planning.results.behaviour import Behaviour

        if self.stages is None:
            return Behaviour(self.mdp, self.question, self.exact, self.rows, self.weights, None, None)
        plan, final = self.stages.policies[: self.horizon] if self.varies else None, self.stages.final
        return Behaviour(self.mdp, self.question, self.exact, self.rows, self.weights, plan, final, self.stages.chances)

    def _in_time(self, steps: Any) -> Any:
        """A sum over steps as one over time, in a model of rates."""
        clock = self.mdp.clock
        return steps if clock is None else steps / (clock if self.exact else float(clock))

    def _start(self, state: Label, exact: bool) -> Array:
        default = state is None and None not in self.mdp.states
        return (self.mdp if default else self.mdp.with_start({tupled(state): 1})).start_weights(exact)

    def __repr__(self) -> str:
        accuracy = "exact" if self.exact else f"error at most {self.error_bound:.2g}"
        if (limited := self.start_value_within_limit) is not None:
            accuracy += f"; earns {float(limited):.6g} from the start within {self.mdp.time_limit:,} steps"
        notes = "; ".join([self.note, *self.mdp.notes])
        return f"<Solution: {len(self.mdp.states):,} states, {self.criterion}, {accuracy}; {notes}>"


def limit_matters(limited: Array, values: Array, error_bound: Number) -> bool:
    """Whether a step limit changes some value by more than a millionth, and more than the bound explains."""
    return not np.allclose(limited.astype(float), values.astype(float), 1e-6, 2 * float(error_bound))
