"""Episodes as people write them down, and a learning rule replayed on them."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

from mdpkit.algebra.given import listed, number, proportion
from mdpkit.errors import ModelError, check_choice, check_count
from mdpkit.formats.files import naming
from mdpkit.models.labels import Label, Labels, tupled
from mdpkit.models.mdp import MDP
from mdpkit.worked.model import Model, meant

if TYPE_CHECKING:
    from mdpkit.kernels.learning.rules.common import Step
    from mdpkit.learning.replay import Update

MOST_TRANSITIONS, MOST_UPDATES = 500, 1000
LARGEST_TABLE = 100_000  # of Q values, since every update keeps a copy
NO_ACTION = ""  # of a transition that is written without one
REQUIRED = {"expected-sarsa": "epsilon", "n-step-sarsa": "n", "sarsa-lambda": "trace_decay", "dyna-q": "planning"}

Transition = tuple[Any, ...]  # (state, action, reward, next_state), and the next action if the episode is cut short


class Replay:
    """Episodes, each a path [state, action, state, ...] or a list of [state, action, reward, next_state].

    A path takes its rewards from the model. With no model, the `discount` must be given; every state then has all
    the `actions`, by default those seen, and a state is terminal if it is never left and has no `initial` value or
    `features`.
    """

    letter = "Q"  # or "V", where actions are ignored

    def __init__(
        self,
        model: Model | None,
        episodes: Any,
        algorithm: str = "q-learning",
        alpha: Any = None,
        initial: Any = 0,
        visits: str = "first",
        credit: str = "to-go",
        actions: Any = None,
        discount: Any = None,
        epsilon: Any = None,
        n: Any = None,
        trace_decay: Any = None,
        planning: Any = None,
        planning_seed: Any = 0,
        tables: Any = "A B",
        features: Any = None,
    ) -> None:
        written = [_transitions(episode) for episode in listed(episodes, "episodes")]
        if sum(map(len, written)) > MOST_TRANSITIONS:
            raise ModelError(f"A replay takes up to {MOST_TRANSITIONS} transitions.")
        self.has_model = model is not None
        self.model = model or Model(_skeleton(written, actions, discount, initial, features))
        if len(self.model.mdp.table.rewards) > LARGEST_TABLE:
            raise ModelError(f"A replay takes a model of up to {LARGEST_TABLE:,} state-action pairs.")
        self.episodes = [
            [
                self._labelled(transition, f"Episode {count}, transition {time}")
                for time, transition in enumerate(episode, 1)
            ]
            for count, episode in enumerate(written, 1)
        ]
        self.transitions = [transition for episode in self.episodes for transition in episode]
        if self.model.whole and not self.model.readable:
            self.model = self.model.showing([transition[0] for transition in self.transitions])
        self.algorithm, self.table_names = algorithm, ("A", "B") if algorithm == "double-q-learning" else ("",)
        self.alpha = None if alpha is None else number(alpha, "alpha")
        self.initial = self._initial(initial)
        self.settings: dict[str, Any] = {
            "visits": visits,
            "credit": credit,
            "seed": check_count("planning_seed", planning_seed),
        }
        self.settings |= _rule_settings(epsilon, n, trace_decay, planning, tables)

    def _initial(self, given: Any) -> Fraction | dict[tuple[Label, Label], Fraction]:
        """One number, {state: value}, or {state: {action: value}}."""
        if not isinstance(given, Mapping):
            return number(given, "The initial Q value")
        mdp, initial = self.model.mdp, {}
        for typed, row in given.items():
            state = mdp.states.typed(typed)
            if not isinstance(row, Mapping):
                if number(row, "An initial value") and not mdp.rows(state):
                    raise ModelError(f"State {state!r} is terminal, so its initial value is 0.")
                row = dict.fromkeys(mdp.actions(state), row)
            for action, value in row.items():
                initial[state, mdp.action_labels.typed(action)] = number(value, "An initial Q value")
        return initial

    def _labelled(self, transition: Transition, place: str) -> Transition:
        mdp = self.model.mdp
        state, action, reward, successor, *following = transition
        with naming(place):
            state, successor = mdp.states.typed(state), mdp.states.typed(successor)
            if action == NO_ACTION and action not in mdp.action_labels:
                if len(mdp.actions(state)) != 1:
                    raise ModelError("Name the action: write the transition as [state, action, reward, next_state].")
                action = mdp.actions(state)[0]
            action = mdp.action_labels.typed(action)
            mdp.row(state, action)  # refuses an action that this state lacks
            reward = self._reward(state, action, successor) if reward is None else number(reward, "The reward")
            return state, action, reward, successor, *map(mdp.action_labels.typed, following)

    def _reward(self, state: Label, action: Label, successor: Label) -> Any:
        if not self.has_model:
            raise ModelError("With no model, write each transition as [state, action, reward, next_state].")
        outcomes = self.model.mdp.outcomes(state, action, self.model.exact)
        rewards = [reward for reached, _, reward in outcomes if reached == successor]
        if not rewards:
            raise ModelError(f"In the model, {action!r} never leads from {state!r} to {successor!r}.")
        if len(rewards) > 1:
            raise ModelError("This move has several rewards. Write it as [state, action, reward, next_state].")
        return rewards[0]

    @cached_property
    def updates(self) -> list["Update"]:
        from mdpkit.learning.replay.tabular import REPLAYED, replay

        check_choice("algorithm to replay", self.algorithm, REPLAYED)
        if self.algorithm in REQUIRED and REQUIRED[self.algorithm] not in self.settings:
            raise ModelError(f"Replaying {self.algorithm} needs `{REQUIRED[self.algorithm]}`.")
        alpha = self.alpha if self.algorithm == "monte-carlo" else self.rate()
        mdp, updates = self.model.mdp.with_discount(self.model.discount), []
        for update in replay(mdp, self.episodes, self.algorithm, alpha=alpha, initial=self.initial, **self.settings):
            updates.append(update)
            if len(updates) > MOST_UPDATES:
                raise ModelError(f"A replay shows up to {MOST_UPDATES:,} updates. Give fewer or shorter episodes.")
        return updates

    def rate(self) -> Fraction:
        """Alpha, for a rule that cannot do without it."""
        if self.alpha is None:
            raise ModelError("Replaying this rule needs its learning rate, alpha.")
        if not 0 < self.alpha <= 1:
            raise ModelError(f"alpha must be above 0 and at most 1, not {self.alpha}.")
        return self.alpha

    def steps(self) -> list["Step"]:
        """All the transitions, as a rule takes them."""
        from mdpkit.learning.replay.tabular import step_of

        return [
            step_of(self.model.mdp, episode, count, time, needs_next_action=False)
            for count, episode in enumerate(self.episodes)
            for time in range(len(episode))
        ]

    def of_states(self, algorithm: str, alpha: Fraction | None, **settings: str) -> "Replay":
        """The same episodes with the actions ignored, so that a rule for Q learns V."""
        mdp = self.model.mdp
        seen = {mdp.states.index(transition[at]) for transition in self.transitions for at in (0, 3)}
        states = sorted({*self.model.states, *seen})
        live = [mdp.states[state] for state in states if not mdp.absorbing[state]]
        initial: Any = self.initial
        if isinstance(initial, dict):
            initial = {state: self.first_q(mdp.rows(state)[0]) for state in live}
            if any(self.first_q(row) != initial[state] for state in live for row in mdp.rows(state)):
                raise ModelError("The initial values of states must be one number, or a table of {state: value}.")
        labels = [mdp.states[state] for state in states]
        chain = _outline([(state, NO_ACTION) for state in live], labels, self.model.discount, mdp.minimize)
        episodes = [
            [(state, NO_ACTION, reward, to, *([NO_ACTION] if to in live else [])) for state, _, reward, to, *_ in each]
            for each in self.episodes
        ]
        shown = None if self.model.whole else [mdp.states[state] for state in self.model.states]
        options: dict[str, Any] = {"visits": self.settings["visits"]} | settings
        ignoring = Replay(Model(chain, exact=True).showing(shown), episodes, algorithm, alpha, initial, **options)
        ignoring.letter = "V"
        return ignoring

    def number(self, update: "Update") -> str:
        """The number of an update's transition, counted through all episodes. A simulated step adds a letter."""
        count = sum(map(len, self.episodes[: update.episode])) + update.time + 1
        return f"{count}{ascii_lowercase[update.planned - 1]}" if update.planned else str(count)

    def arguments(self, row: int) -> tuple[Label, ...]:
        """The state and the action of a row; or the state alone, for V."""
        state = self.model.mdp.states[int(self.model.mdp.table.offsets.searchsorted(row, side="right")) - 1]
        return (state, self.model.action(row)) if self.letter == "Q" else (state,)

    def first_q(self, row: int) -> Fraction:
        """A row's value before any update, as it was given."""
        return self._first_by_row.get(row, Fraction(0)) if isinstance(self.initial, dict) else self.initial

    @cached_property
    def _first_by_row(self) -> dict[int, Fraction]:
        given = self.initial if isinstance(self.initial, dict) else {}
        return {self.model.mdp.row(*pair): value for pair, value in given.items()}

    def q(self, state: int) -> dict[int, Fraction]:
        """The final values of a state's rows, as rewards to maximise."""
        return {row: self.model.mdp.sign * self.updates[-1].q[row] for row in self.model.rows(state)}


def _rule_settings(epsilon: Any, n: Any, trace_decay: Any, planning: Any, tables: Any) -> dict[str, Any]:
    """Those that are given, checked."""
    settings: dict[str, Any] = {"tables": tables.split() if isinstance(tables, str) else listed(tables, "tables")}
    for table in settings["tables"] or [tables]:
        check_choice("table", table, ["A", "B"])
    for name, given in ("epsilon", epsilon), ("trace_decay", trace_decay):
        if given is not None:
            settings[name] = proportion(given, name)
    if n is not None:
        settings["n"] = check_count("n", n, least=1)
    if planning is not None:
        settings["planning"] = check_count("planning", planning, most=len(ascii_lowercase))  # each gets a letter
    return settings


def _transitions(episode: Any) -> list[Transition]:
    """An episode's transitions, with `None` for the rewards that the model must give."""
    items = episode.split() if isinstance(episode, str) else listed(episode, "An episode")
    if all(isinstance(item, list | tuple) and len(item) > 2 for item in items) and items:
        for item in items:
            if len(item) not in (3, 4, 5):
                raise ModelError(f"A transition must be [state, action, reward, next_state], not {item!r}.")
        with_actions = ([item[0], NO_ACTION, *item[1:]] if len(item) == 3 else item for item in items)
        return [tuple(map(tupled, item)) for item in with_actions]
    if len(items) < 3:
        raise ModelError(
            f"An episode must be a path [state, action, state, ...] or a list of transitions, not {episode!r}."
        )
    path = [(items[at], items[at + 1], None, items[at + 2]) for at in range(0, len(items) - 2, 2)]
    return [*path[:-1], (*path[-1], *items[2 * len(path) + 1 :])]


def _skeleton(
    episodes: Sequence[Sequence[Transition]], actions: Any, discount: Any, initial: Any, features: Any
) -> MDP:
    """A model that has the right states and actions, and nothing else."""
    transitions = [transition for episode in episodes for transition in episode]
    taken = [(each[0], each[1]) for each in transitions] + [(each[3], each[4]) for each in transitions if len(each) > 4]
    given = None if actions is None else [*map(tupled, listed(actions, "actions"))]
    try:
        states = Labels([*dict.fromkeys([*(state for state, _ in taken), *(each[3] for each in transitions)])])
        known = Labels([*dict.fromkeys(given or (action for _, action in taken))], "action")
    except TypeError:
        raise ModelError(
            "A state or an action in the episodes is a table; it must be text, a number or a list."
        ) from None

    def by_label(table: Any) -> dict[Label, Any]:
        return {meant(state, states): row for state, row in table.items()} if isinstance(table, Mapping) else {}

    def actions_in(row: Any) -> list[Label]:
        return [meant(action, known) for action in row] if isinstance(row, Mapping) else []

    initial, features = by_label(initial), by_label(features)
    live = [*(state for state, _ in taken), *(state for state, value in initial.items() if value), *features]
    shared = given or [*known, *(action for row in initial.values() for action in actions_in(row))]
    pairs = [(state, action) for state in live for action in actions_in(features.get(state)) or shared]
    return _outline(pairs, [*live, *states, *initial], None if discount is None else number(discount, "The discount"))


def _outline(
    pairs: Sequence[tuple[Label, Label]], states: Sequence[Label], discount: Any, minimize: bool = False
) -> MDP:
    """A model with these pairs. Each pays 1 and stays, since a state that stayed for nothing would be an end."""
    rows = [(state, action, state, 1, 1) for state, action in dict.fromkeys(pairs)]
    return MDP.from_transitions(rows, discount, states=dict.fromkeys(states), minimize=minimize)
