"""The model: the ways to build one, and to make another from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy, deepcopy
from fractions import Fraction
from functools import partial
from importlib import import_module
from typing import Any, Self, cast

import numpy as np

from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.table import Array
from mdpkit.models.builders.arrays import pack_arrays, unpack_arrays
from mdpkit.models.builders.exploration import MAX_STATES, explore, start_distribution
from mdpkit.models.builders.packing import pack_sparse, pack_transitions, row_rewards
from mdpkit.models.builders.tables import pack_table, read_table
from mdpkit.models.checks import check_discount, check_start, with_checked_rewards
from mdpkit.models.contents import Contents
from mdpkit.models.contents import Discount as Discount
from mdpkit.models.grids.layout import Layout
from mdpkit.models.labels import Label, tupled
from mdpkit.models.measures import Measures, Objective, chosen_objective
from mdpkit.models.recipe import Recipe
from mdpkit.models.spelling import find_slips
from mdpkit.models.state_sets import ending_in, state_set


class MDP(Contents):
    """A finite Markov decision process, checked once and then immutable.

    Build one with a `from_...` method, `mk.grid`, `mk.example` or `mk.load`. Every builder takes a `discount`; a
    `start`, which is a state or {state: probability}; and `minimize=True` where the rewards are costs. A reward
    may be {measure: number}, and an array of rewards {measure: array}; `minimize` may then name one.
    """

    @classmethod
    def from_transitions(
        cls,
        rows: Iterable[Sequence[Any]],
        discount: Discount = None,
        *,
        start: Any = None,
        minimize: bool | str = False,
        states: Iterable[Label] = (),
    ) -> Self:
        """From rows of (state, action, next_state, probability, reward). Repeated rows add up.

        States come in the order of `states`, then of their first rows; those that are only reached come last, and are
        terminal. One that looks like a mistyped state is refused, unless it is listed in `states`.
        """
        declared = dict.fromkeys(map(tupled, states))
        mdp = cls(pack_transitions(rows, declared), discount, start, minimize)
        if slip := next(find_slips(mdp, np.arange(len(declared))), None):
            meant = "an end" if slip.is_terminal else "meant"
            raise ModelError(f"The {slip}. Correct it or, if it is {meant}, list it in `states`.")
        return mdp

    @classmethod
    def from_table(cls, P: Any, discount: Discount = None, *, start: Any = None, minimize: bool | str = False) -> Self:
        """From a table as Gymnasium has them: {state: {action: [(probability, next_state, reward, done), ...]}}.

        Where a transition ends the episode in a state that is otherwise live, it leads to one more state, "end".
        """
        return cls(pack_table(read_table(P)), discount, start, minimize)

    @classmethod
    def from_sparse(
        cls,
        transitions: Any,
        rewards: Any,
        offsets: Any,
        discount: Discount = None,
        *,
        copy: bool = True,
        start: Any = None,
        minimize: bool | str = False,
        states: Iterable[Label] | None = None,
    ) -> Self:
        """From a SciPy matrix with a row for each (state, action) pair, and the expected reward of each row.

        State s owns the rows `offsets[s]:offsets[s + 1]`, which are its actions 0, 1, ... With `copy=False` the model
        borrows the arrays: it never writes to them, and you must not while it is in use.
        """
        return cls(pack_sparse(transitions, rewards, offsets, states, copy), discount, start, minimize)

    @classmethod
    def from_function(
        cls,
        start: Any,
        step: Callable[[Any], Iterable[Sequence[Any]] | None],
        discount: Discount = None,
        *,
        minimize: bool | str = False,
        max_states: int = MAX_STATES,
        terminal: Iterable[Label] = (),
    ) -> Self:
        """From `step(state)`, which yields (action, next_state, probability, reward), or nothing if it is terminal.

        The states are those reachable from `start`: a state, a list of equally likely ones, or {state: probability}.
        `step` is not called for the states in `terminal`, and they are never taken for mistyped ones.
        """
        starts, ends = (
            start_distribution(start),
            set[Label]([terminal] if isinstance(terminal, str | int) else terminal),
        )
        mdp = cls(explore(starts, step, max_states, ends), discount, starts, minimize)
        declared = [*range(len(starts)), *(mdp.states.index(end) for end in ends if end in mdp.states)]
        if slip := next(find_slips(mdp, np.array(declared, int)), None):
            raise ModelError(f"The {slip}. Correct it or, if it is an end, list it in `terminal`.")
        return mdp

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        discount: Discount = None,
        *,
        layout: str | None = None,
        s_indices: Any = None,
        a_indices: Any = None,
        start: Any = None,
        minimize: bool | str = False,
        states: Iterable[Label] | None = None,
        actions: Iterable[Label] | None = None,
        terminal: Any = (),
    ) -> Self:
        """From probabilities `P[a, s, s']`, dense or a list of sparse matrices.

        `layout="sas"` takes `P[s, a, s']`, and `layout="ssa"` takes `P[s, s', a]`. `R` has a reward for each state, for
        each pair as `R[s, a]`, or for each transition in the shape of `P`. With `s_indices` and `a_indices`, `P` and
        `R` have one row for each of those pairs.

        An action is missing if its row of `P` is all 0 or NaN, or its reward is -inf (its cost inf). `terminal` lists
        the states that are ends, whose rows are not read. Every other state needs an action.
        """
        missing = np.inf if minimize else -np.inf
        parts = pack_arrays(P, R, layout, (s_indices, a_indices), (states, actions), terminal, missing)
        return cls(parts, discount, start, minimize)

    @staticmethod
    def from_dynamics(
        states: Mapping[str, range],
        actions: Any,
        step: Callable[[Any, Any], Any] | None = None,
        discount: Discount = None,
        *,
        decide: Callable[[Any, Any], Any] | None = None,
        chance: Callable[[Any], Any] | None = None,
        positions: Mapping[str, range] | None = None,
        start: Any = None,
        minimize: bool | str = False,
    ) -> "MDP":
        """From rules, which are compiled. A large model is solved from them without being written out.

        `states` is {name: range}, and a state is a tuple of those integers. `actions` is a range, a list, or a function
        of the state that gives one. With a `start`, only the states that it can reach belong to the model.

        `step(state, action)` yields (next_state, probability, reward), or nothing if the action is not allowed. Or
        `decide(state, action)` returns (position, reward) or `None`, and `chance(position)` yields as `step` does.
        `positions` gives the axes of those post-decision states, by default the states' own.
        """
        build = import_module("mdpkit.dynamics.building").from_dynamics  # from a higher layer, as it holds a solver
        mdp: MDP = build(states, actions, (step, decide, chance), positions, discount, start, minimize)
        return mdp

    @staticmethod
    def from_gymnasium(env: Any, discount: Discount = None, *, start: Any = None, **options: Any) -> "MDP":
        """From a Gymnasium environment that has a table `P`, or from its id and the options of `gymnasium.make`.

        Its start is kept, and its step limit becomes `time_limit`. Where a transition ends the episode in a state that
        is otherwise live, it leads to one more state, "end".
        """
        from mdpkit.models.builders.gym_tables import IdReader, default_options, read

        if isinstance(env, str):
            build = partial(_from_reading, IdReader(env, start is None))
            mdp = Recipe(build, options | default_options(env)).make(options)
        elif options:
            raise ModelError(f"Options such as {next(iter(options))!r} go with an id, not with an environment object.")
        else:
            mdp = _from_reading(partial(read, env, start is None))
        return mdp.with_parameters(discount=discount, start=start)

    @staticmethod
    def from_rates(
        rows: Iterable[Sequence[Any]],
        running: Callable[[Any, Any], Any] | None = None,
        interest: float | Fraction | None = None,
        *,
        start: Any = None,
        minimize: bool | str = False,
        states: Iterable[Label] = (),
    ) -> "MDP":
        """In continuous time, from rows of (state, action, next_state, rate, reward paid at that jump).

        `running(state, action)` is the reward for each unit of time. With `interest`, a reward at time t counts
        exp(-interest * t). Without it, a solve gives the total if the model has ends, or else the average per unit of
        time. A row of rate 0 gives a state an action that waits for ever.
        """
        build = import_module("mdpkit.models.rates").from_rates
        return cast(MDP, build(rows, running, interest, start, minimize, states))

    @staticmethod
    def from_stages(
        stages: Any,
        function: Any = None,
        final_values: Any = None,
        *,
        discount: Discount = None,
        start: Any = None,
        states: Iterable[Label] | None = None,
    ) -> "MDP":
        """From a model for each decision in turn, or from the stages (their number or names) and `function(stage)`.

        A function's models are built when they are needed, one at a time. The discount, by default 1, and the start are
        the first stage's. `states` lists the states of all stages, where a function's stages do not all have the same.
        """
        build = import_module("mdpkit.models.stages").from_stages
        return cast(MDP, build(stages, function, final_values, discount, start, states))

    def to_arrays(self, sparse: bool = False) -> tuple[Any, Array]:
        """`P[a, s, s']` and `R[s, a]`, as `from_arrays` takes them; with `sparse`, `P` is a list of SciPy matrices.

        A terminal state stays where it is and pays 0. So does a missing action, but it pays -inf. Costs stay costs.
        """
        self.check_stationary()
        return unpack_arrays(self.table, self.action_codes(), len(self.action_labels), self.sign, sparse)

    @property
    def stages(self) -> Sequence[Label]:
        """The names of the stages still to come, in a model by stage. Other models have none."""
        return ()

    @property
    def clock(self) -> Fraction | None:
        """In a model of rates, the mean number of steps in a unit of time."""
        return None

    def with_left(self, decisions: int) -> Self:
        """The model with this many decisions left. Only a model by stage changes."""
        return self

    def for_question(self, criterion: str | None, horizon: Any, exact: bool) -> tuple["MDP", str | None, Any]:
        """The model, the criterion and the horizon that stand for a question. Rates and stages have their own."""
        self.check_spelling()
        return self, criterion, horizon

    def check_stationary(self) -> None:
        """Refuse a model by stage, where only one table is read."""

    def with_discount(self, discount: Discount) -> Self:
        """The same model at another discount. Nothing is copied."""
        return self._with(_discount=check_discount(discount))

    def with_rewards(self, rewards: Any) -> Self:
        """The same moves with a new expected reward, or cost, for each row. Or with {measure: such an array}."""
        paid = row_rewards(rewards, len(self.table.rewards), self.place)
        moves = next(iter(self.measures.values()), self.checked)
        twin = self._with(_measures=Measures(), _objective=None, _recipe=None)
        if names := paid.dtype.names:
            twin._measures = Measures({name: with_checked_rewards(moves, paid[name], self.place, 1) for name in names})
            twin._pursue(twin.measures.usual_objective(self.minimize and not self.measures))
        else:
            twin._pay(with_checked_rewards(moves, 0 + self.sign * paid, self.place, self.sign))
        return twin

    def with_objective(self, minimize: Any = None, maximize: Any = None) -> Self:
        """The same model, with a measure or {measure: weight} as its cost or its reward.

        A model without measures has just one, named "reward" or "cost".
        """
        twin = copy(self.named())
        twin._pursue(twin.measures.objective(minimize, maximize))
        return twin

    def named(self) -> Self:
        """The same model, with its plain rewards as a measure if it has no others."""
        if self.measures:
            return self
        name, own = self.amount_name, self.checked.negated() if self.minimize else self.checked
        objective = Objective({name: 1}, self.minimize)
        return self._with(_measures=Measures({name: own}), _objective=objective, _gains=objective.gains)

    def with_start(self, start: Any) -> Self:
        """The same model from another start. Nothing is copied."""
        return self._with(_start=check_start(start, self.states), _chosen_start=start)

    def with_axes(self, *names: str) -> Self:
        """The same model with a name for each number in its states' labels. Figures show them and select by them."""
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise ModelError(f'Give each axis a name of its own, as in with_axes("stock", "day"), not {names!r}.')
        return self._with(_axes=names)

    def with_labels(self, /, **sets: Any) -> Self:
        """The same model with more `labels`. Each set is given in any form that `reach` takes."""
        added = {name: state_set(given, self.states, self.labels) for name, given in sets.items()}
        return self._with(_parts=self._parts._replace(labels=self.labels | added))

    def with_terminal(self, states: Any) -> "MDP":
        """The same model, but it ends in these states. They are given in any form that `reach` takes."""
        self.check_stationary()
        if self.clock:
            raise ModelError("In a model of rates, a state is made terminal by leaving out its rows.")
        parts = ending_in(self.as_given(), state_set(states, self.states, self.labels))
        return MDP(parts, self.discount, self.start, self.sense, self.layout, self.time_limit).with_axes(*self.axes)

    def with_layout(self, layout: Layout | None) -> Self:
        """The same model, drawn on a grid."""
        return self._with(_layout=layout)

    def with_time_limit(self, steps: int | None) -> Self:
        """The same model, with its episodes cut short after this many steps."""
        return self._with(_time_limit=None if steps is None else check_count("The step limit", steps, least=1))

    def with_recipe(self, recipe: "Recipe[MDP]") -> Self:
        return self._with(_recipe=recipe)

    def _with(self, **attributes: Any) -> Self:
        twin = copy(self)
        vars(twin).update(attributes)
        return twin

    @property
    def parameters(self) -> dict[str, Any]:
        """What the model was built from, by name, apart from its discount and start."""
        return deepcopy(dict(self.recipe.parameters)) if self.recipe else {}

    def with_parameters(self, /, **changes: Any) -> "MDP":
        """The model with some of its `parameters`, its `discount`, `start` or objective changed, as by `--set`.

        A dotted name changes one entry of a table: `with_parameters(**{"terminal.M": 2})`.
        """
        discount, start = changes.pop("discount", None), changes.pop("start", None)
        objective = {sense: changes.pop(sense) for sense in chosen_objective(changes)}
        if changes and not self.recipe:
            raise ModelError(f"The model has no parameter {next(iter(changes))!r}: only discount and start can be set.")
        mdp = self.recipe.make(changes) if self.recipe and changes else self
        if objective:
            mdp = mdp.with_objective(**objective)
        elif self.objective and mdp.objective != self.objective:
            mdp = mdp.with_objective(**self.objective.arguments)
        mdp = mdp.with_discount(self.discount if discount is None else discount).with_axes(*(self.axes or mdp.axes))
        mdp = mdp.with_time_limit(mdp.time_limit or self.time_limit)
        if self.labels and not mdp.labels and mdp.states == self.states:
            mdp = mdp.with_labels(**self.labels)
        if (start := self._chosen_start if start is None else start) is None:
            return mdp
        if isinstance(start, Mapping):
            return mdp.with_start({mdp.states.typed(state): weight for state, weight in start.items()})
        return mdp.with_start(mdp.states.typed(start) if isinstance(start, str) else start)


def _from_reading(read: Callable[..., Any], /, **options: Any) -> MDP:
    parts, start, layout, time_limit = read(**options)
    return MDP(parts, start=start, layout=layout, time_limit=time_limit)
