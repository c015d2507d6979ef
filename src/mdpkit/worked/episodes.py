"""Episodes as people write them down, and a learning rule replayed on them."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mdpkit.algebra.given import listed, number
from mdpkit.errors import ModelError
from mdpkit.formats.files import naming
from mdpkit.models.labels import Label, tupled
from mdpkit.models.mdp import MDP
from mdpkit.worked.model import Model

if TYPE_CHECKING:
    from mdpkit.learning.replay import Update

MOST_TRANSITIONS = 500
LARGEST_TABLE = 100_000  # of Q values, since every update keeps a copy

Transition = tuple[Any, ...]  # (state, action, reward, next_state), and the next action if the episode is cut short


class Replay:
    """Episodes, each a path [state, action, state, ...] or a list of [state, action, reward, next_state].

    A path takes its rewards from the model. With no model, the `discount` must be given; every state then has all
    the `actions`, by default those seen, and a state that is never left is terminal.
    """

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
    ) -> None:
        written = [_transitions(episode) for episode in listed(episodes, "episodes")]
        if sum(map(len, written)) > MOST_TRANSITIONS:
            raise ModelError(f"A replay takes up to {MOST_TRANSITIONS} transitions.")
        self.has_model = model is not None
        self.model = model or Model(_skeleton(written, actions, discount))
        if len(self.model.mdp.table.rewards) > LARGEST_TABLE:
            raise ModelError(f"A replay takes a model of up to {LARGEST_TABLE:,} state-action pairs.")
        self.episodes = [
            [
                self._labelled(transition, f"Episode {count}, transition {time}")
                for time, transition in enumerate(episode, 1)
            ]
            for count, episode in enumerate(written, 1)
        ]
        if self.model.whole and not self.model.readable:
            self.model = self.model.showing([transition[0] for episode in self.episodes for transition in episode])
        self.algorithm, self.visits, self.credit = algorithm, visits, credit
        self.alpha = None if alpha is None else number(alpha, "alpha")
        self.initial = self._initial(initial)

    def _initial(self, given: Any) -> Fraction | dict[tuple[Label, Label], Fraction]:
        """One number, or {state: {action: value}}."""
        if not isinstance(given, Mapping):
            return number(given, "The initial Q value")
        if not all(isinstance(row, Mapping) for row in given.values()):
            raise ModelError("The initial Q values must be one number, or a table of {state: {action: value}}.")
        mdp = self.model.mdp
        return {
            (mdp.states.typed(state), mdp.action_labels.typed(action)): number(value, "An initial Q value")
            for state, row in given.items()
            for action, value in row.items()
        }

    def _labelled(self, transition: Transition, place: str) -> Transition:
        mdp = self.model.mdp
        state, action, reward, successor, *following = transition
        with naming(place):
            state, action, successor = (
                mdp.states.typed(state),
                mdp.action_labels.typed(action),
                mdp.states.typed(successor),
            )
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
        from mdpkit.learning.replay import replay

        if self.alpha is None and self.algorithm != "monte-carlo":
            raise ModelError("Replaying this rule needs its learning rate, alpha.")
        mdp = self.model.mdp.with_discount(self.model.discount)
        settings: dict[str, Any] = {"initial": self.initial, "visits": self.visits, "credit": self.credit}
        return list(replay(mdp, self.episodes, self.algorithm, alpha=self.alpha, **settings))

    def first_q(self, row: int) -> Fraction:
        """A row's value before any update, as it was given."""
        if not isinstance(self.initial, dict):
            return self.initial
        return next((value for pair, value in self.initial.items() if self.model.row(*pair) == row), Fraction(0))

    def q(self, state: int) -> dict[int, Fraction]:
        """The final values of a state's rows, as rewards to maximise."""
        return {row: self.model.mdp.sign * self.updates[-1].q[row] for row in self.model.rows(state)}


def _transitions(episode: Any) -> list[Transition]:
    """An episode's transitions, with `None` for the rewards that the model must give."""
    items = episode.split() if isinstance(episode, str) else listed(episode, "An episode")
    if all(isinstance(item, list | tuple) and len(item) > 2 for item in items) and items:
        for item in items:
            if len(item) not in (4, 5):
                raise ModelError(f"A transition must be [state, action, reward, next_state], not {item!r}.")
        return [tuple(map(tupled, item)) for item in items]
    if len(items) < 3:
        raise ModelError(
            f"An episode must be a path [state, action, state, ...] or a list of transitions, not {episode!r}."
        )
    path = [(items[at], items[at + 1], None, items[at + 2]) for at in range(0, len(items) - 2, 2)]
    return [*path[:-1], (*path[-1], *items[2 * len(path) + 1 :])]


def _skeleton(episodes: Sequence[Sequence[Transition]], actions: Any, discount: Any) -> MDP:
    """A model that has the right states and actions, and nothing else."""
    transitions = [transition for episode in episodes for transition in episode]
    taken = [(each[0], each[1]) for each in transitions] + [(each[3], each[4]) for each in transitions if len(each) > 4]
    actions = [action for _, action in taken] if actions is None else map(tupled, listed(actions, "actions"))
    try:
        pairs = dict.fromkeys((state, action) for action in actions for state, _ in taken)
        ends = dict.fromkeys(each[3] for each in transitions)
    except TypeError:
        raise ModelError(
            "A state or an action in the episodes is a table; it must be text, a number or a list."
        ) from None
    rows = [(state, action, state, 1, 0) for state, action in pairs]
    states = [*(state for state, _ in taken), *ends]
    return MDP.from_transitions(rows, None if discount is None else number(discount, "The discount"), states=states)
