"""Where states lie along one, two or three axes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError, check_choice
from mdpkit.kernels.table import Array
from mdpkit.models.mdp import MDP
from mdpkit.render.figures.drawing.numeric_labels import as_points, own_coordinates
from mdpkit.render.figures.words import Words

MOST_DOTTED = 120  # states that each get a marker on a line
MOST_DRAWN = 5000  # marks that stay vectors in SVG and PDF
MOST_LISTED = 70  # states that are each shown by name
MOST_LAYERS = 4  # values of a third coordinate
MOST_AXES = 64

# The options of every figure that is drawn over the states' coordinates.
Coordinates = Callable[[Any], Any] | Sequence[str] | None  # a function of the state, or names of the model's axes
Names = Sequence[str] | None
Where = Mapping[str, Any] | None  # {axis: the value, or the values, to keep}


class Points(NamedTuple):
    """Where some of the states lie."""

    states: Array  # their positions in the model
    at: Array  # a row of up to three coordinates for each
    names: Sequence[str]  # of the coordinates
    ordered: bool = True  # false if the states have no coordinates, and lie in the model's order
    all_layers: Array | None = None  # if this is one layer of a figure, the states of all its layers

    @property
    def listed(self) -> bool:
        """Whether the states have no coordinates, and are few enough to be shown by name."""
        return not self.ordered and len(self.states) <= MOST_LISTED

    def layers(self, words: Words) -> "list[tuple[str, Points]]":
        """With a caption for each value of the third coordinate, if there is one."""
        if self.at.shape[1] < 3:
            return [("", self)]
        parts = {level: self.at[:, 2] == level for level in np.unique(self.at[:, 2]).tolist()}
        flat = self._replace(names=self.names[:2], all_layers=self.states)
        layers = (flat._replace(states=self.states[these], at=self.at[these, :2]) for these in parts.values())
        return list(zip((f"{self.names[2]} = {words.number(level)}" for level in parts), layers, strict=True))


def locate(words: Words, mdp: MDP, coordinates: Coordinates, labels: Names, where: Where) -> Points:
    """By the given function or axes; or else by the states' labels, if they are numbers; or else by position."""
    if callable(coordinates):
        states = _along_axes(mdp, None, where).states if where else np.arange(len(mdp.states))
        points = _by_function(mdp, states, coordinates)
    elif coordinates is not None or where:
        points = _along_axes(mdp, coordinates, where)
    elif (found := own_coordinates(mdp, 3)) and _can_be_drawn(found[1]):
        points = Points(*found, _axes(mdp, *found))
    else:
        states = np.arange(len(mdp.states))
        return Points(states, states[:, None].astype(float), [words.say("position")], ordered=False)
    if not _can_be_drawn(points.at):
        raise ModelError(
            f"A figure shows one, two or three coordinates, and the third may take up to {MOST_LAYERS} values."
            " Choose them with coordinates=, and fix the others with where=."
        )
    count = points.at.shape[1]
    default = [words.say("state")] if count == 1 else [words.say("coordinate", n + 1) for n in range(count)]
    names = [labels] if isinstance(labels, str) else labels or points.names or default
    if len(names) != count:
        raise ModelError(f"labels must name each of the {count} coordinates, not {labels!r}.")
    return points._replace(names=[words.label(name) for name in names])


def _can_be_drawn(at: Array) -> bool:
    return at.shape[1] <= 3 and len(np.unique(at[:, 2:])) <= MOST_LAYERS


def _by_function(mdp: MDP, states: Array, coordinates: Callable[[Any], Any]) -> Points:
    given = {state: point for state in states.tolist() if (point := coordinates(mdp.states[state])) is not None}
    if (at := as_points(list(given.values()), 3)) is None:
        raise ModelError("coordinates must give each state one, two or three numbers, or None to leave it out.")
    return Points(np.array(list(given)), at, ())


def _axes(mdp: MDP, states: Array, at: Array) -> Sequence[str]:
    """The names of the numbers in the states' labels: the model's, or the fields of a named tuple, or none."""
    names = mdp.axes or getattr(mdp.states[int(states[0])], "_fields", ())
    if names and len(names) != at.shape[1]:
        raise ModelError(f"The model names {len(names)} axes, but its states' labels have {at.shape[1]} numbers.")
    return names


def _along_axes(mdp: MDP, chosen: Any, where: Where) -> Points:
    """The states that `where` keeps, along the chosen axes or else along all that it does not fix."""
    if not (found := own_coordinates(mdp, MOST_AXES)) or not (axes := _axes(mdp, *found)):
        raise ModelError(
            "The model has no named axes of numbers. Name them with mdp.with_axes(...), or give as coordinates a"
            " function from a state to a number, a pair of them, or None."
        )
    if not isinstance(where := where or {}, Mapping):
        raise ModelError(f"where must be {{axis: value}}, such as {{{axes[-1]!r}: 0}}, not {where!r}.")
    states, at = found
    for axis, wanted in where.items():
        check_choice("axis", axis, axes)
        numbers = as_points(list(wanted) if isinstance(wanted, range | set) or np.ndim(wanted) else [wanted])
        if numbers is None or not (kept := np.isin(at[:, axes.index(axis)], numbers)).any():
            raise ModelError(f"where leaves no state with {axis} = {wanted!r}.")
        states, at = states[kept], at[kept]
    if chosen is None:
        chosen = [axis for axis, column in zip(axes, at.T, strict=True) if axis not in where or np.ptp(column)]
    chosen = list(chosen or axes[:1]) if isinstance(chosen, list | tuple) else [chosen]
    for axis in chosen:
        check_choice("axis", axis, axes)
    return Points(states, at[:, [axes.index(axis) for axis in chosen]], chosen)
