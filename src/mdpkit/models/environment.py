"""Any model as a Gymnasium environment."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete

from mdpkit.errors import ModelError, check_choice, check_count
from mdpkit.kernels.table import Array
from mdpkit.models.grids.layout import Layout
from mdpkit.models.mdp import MDP

WHITE, GREY, GOLD, BLUE = (245, 245, 245), (90, 90, 90), (230, 159, 0), (0, 114, 178)
PICTURE = 512  # pixels along the longer side, unless there are more cells than that


def to_gymnasium(mdp: MDP, render_mode: str | None = None, max_steps: int | None = None) -> gymnasium.Env[Any, Any]:
    """The model as an environment, whose episodes are truncated after `max_steps` or else the model's `time_limit`."""
    env = ModelEnv(mdp, render_mode)
    limit = mdp.time_limit if max_steps is None else check_count("max_steps", max_steps, least=1)
    return env if limit is None else LimitedModelEnv(env, limit)


class LimitedModelEnv(gymnasium.wrappers.TimeLimit[Any, Any]):
    """A time limit through which the table can still be read."""

    @property
    def P(self) -> Any:
        return self.env.get_wrapper_attr("P")


class ModelEnv(gymnasium.Env[Any, Any]):
    """Observations are positions in `mdp.states`, actions are positions in `mdp.action_labels`, and costs are negated.

    `info["action_mask"]` marks the actions that the state has. Any other stands for the first of those, and is reported
    in `info["invalid_action"]`: it opens no way that the model lacks, so the optimum is the model's own.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, mdp: MDP, render_mode: str | None = None) -> None:
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        mdp.check_objective()
        mdp.check_stationary()
        self.mdp, self.render_mode = mdp, render_mode
        self.observation_space = Discrete(len(mdp.states))
        self._n_actions = max(1, len(mdp.action_labels))
        self.action_space = Discrete(self._n_actions)
        self.spec = EnvSpec("mdpkit/Model-v0", f"{__name__}:ModelEnv", kwargs={"mdp": mdp})
        self._codes = mdp.action_codes()
        self.initial_state_distrib = mdp.start_weights()
        self._start = np.cumsum(self.initial_state_distrib)
        self._state: int | None = None

    @cached_property
    def P(self) -> dict[int, dict[int, list[tuple[float, int, float, bool]]]]:
        """What `step` does: `P[state][action]` lists (probability, next_state, reward, terminated)."""
        table, payoffs = self.mdp.numbers()
        rewards = np.repeat(table.rewards, np.diff(table.starts)) if payoffs is None else payoffs
        columns = table.probabilities, table.successors, rewards, self.mdp.absorbing[table.successors]
        outcomes = list(zip(*(column.tolist() for column in columns), strict=True))
        rows = [outcomes[first:last] for first, last in pairwise(table.starts.tolist())]
        P = {}
        for state, (first, last) in enumerate(pairwise(table.offsets.tolist())):
            own = dict(zip(self._codes[first:last].tolist(), rows[first:last], strict=True))
            otherwise = rows[first] if own else [(1.0, state, 0.0, True)]
            P[state] = {action: list(own.get(action, otherwise)) for action in range(self._n_actions)}
        return P

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        """Begin in a state drawn from the model's start, or in `options["state"]`."""
        super().reset(seed=seed)
        self._state = (
            self.mdp.states.index(options["state"]) if options and "state" in options else self._draw(self._start)
        )
        return self._state, self._info()

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if not (isinstance(action, int | np.integer | np.ndarray) and self.action_space.contains(np.int64(action))):
            raise ModelError(f"An action must be a whole number below {self._n_actions}, not {action!r}.")
        (table, payoffs), rows = self.mdp.numbers(), self._rows()
        actions, reward = self._codes[rows].tolist(), 0.0
        if actions:
            row = rows.start + (actions.index(action) if action in actions else 0)
            first, last = table.starts[row : row + 2].tolist()
            entry = first + self._draw(table.probabilities[first:last].cumsum())
            self._state = table.successors.item(entry)
            reward = table.rewards.item(row) if payoffs is None else payoffs.item(entry)
        info = self._info() | {"invalid_action": action not in actions}
        return self._position(), reward, bool(self.mdp.absorbing[self._position()]), False, info

    def action_masks(self) -> Array:
        """Whether the present state has each action."""
        mask = np.zeros(self._n_actions, bool)
        mask[self._codes[self._rows()]] = True
        return mask

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return _picture(self.mdp, self._position())
        return _text(self.mdp, self._position()) if self.render_mode else None

    def _position(self) -> int:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        return self._state

    def _rows(self) -> slice:
        return slice(*self.mdp.table.offsets[self._position() : self._position() + 2].tolist())

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self.action_masks().view(np.int8)}

    def _draw(self, cumulative: Array) -> int:
        return int(cumulative.searchsorted(self.np_random.random() * cumulative[-1], side="right"))


def _text(mdp: MDP, state: int) -> str:
    label = mdp.states[state]
    caption = f"State {label}; actions: {', '.join(map(str, mdp.actions(label))) or 'none'}\n"
    if mdp.layout is None:
        return caption
    marks = np.where(mdp.layout.walls, "#", ".").astype(object)
    for cell, name in mdp.layout.names.items():
        marks[cell] = name
    marks[mdp.layout.states == state] = "@"
    width = max(map(len, marks.flat))
    return "".join(" ".join(mark.ljust(width) for mark in row).rstrip() + "\n" for row in marks) + caption


def _picture(mdp: MDP, state: int) -> Array:
    """A square for each state: on its grid, or else row by row. The present one is blue, and terminal ones gold."""
    side = int(np.ceil(np.sqrt(len(mdp.states))))
    layout = mdp.layout or Layout.of(np.arange(side * side).reshape(side, side) >= len(mdp.states), {}, {})
    colours = np.array([WHITE, GOLD, GREY, BLUE], np.uint8)
    kinds = np.where(layout.states == state, 3, layout.spread(mdp.table.terminal, wall=2))
    size = max(1, PICTURE // max(layout.shape))
    picture: Array = colours[kinds].repeat(size, axis=0).repeat(size, axis=1)
    if size > 4:
        picture[::size], picture[:, ::size] = GREY, GREY
    return picture
