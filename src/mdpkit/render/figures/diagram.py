"""A small model as a state diagram, and any model as the pattern of its transitions."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.patches import FancyBboxPatch, Polygon

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array, Number
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.render.figures.drawing.colours import SOME_TO_MANY, ink_on
from mdpkit.render.figures.drawing.palette import BLUE, GREY, INK, PAPER, YELLOW
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.drawing.placement import place
from mdpkit.render.figures.snapshots import Snapshot, only_start
from mdpkit.render.figures.words import Words

MOST_NODES, MOST_OUTCOMES = 80, 120  # nodes are states and their actions
CLEAR_NODES, CLEAR_OUTCOMES = 26, 30  # up to here, the diagram is a model's default figure
SPARSE_OUTCOMES = 20  # up to here, a solution's diagram shows all actions
MOST_BINS, MOST_NAMED = 150, 25
EM = 11.5 / 72  # inches. Every length below is in units of the states' font size.
SMALL, LINE = 0.85, 1.25  # the size of small text, and the height of a line


class Node(NamedTuple):
    lines: list[str]
    fill: Any
    border: str
    is_state: bool


class Edge(NamedTuple):
    source: int
    target: int
    label: str
    colour: str


def is_small(mdp: MDP, nodes: int = CLEAR_NODES, outcomes: int = CLEAR_OUTCOMES) -> bool:
    table = mdp.table
    if table.n_states + len(table.rewards) > nodes or len(table.successors) > 10 * outcomes:
        return False
    return sum(1 for _ in mdp.transitions()) <= outcomes


def is_sparse(mdp: MDP) -> bool:
    """Whether there is room for a policy to stand out among all the actions."""
    return is_small(mdp, outcomes=SPARSE_OUTCOMES)


def draw_diagram(
    pen: Pen, subject: MDP | Snapshot, *, digits: int | None = None, visited: Sequence[Label] = ()
) -> None:
    """States lead to actions, and actions to outcomes. A policy's actions are blue; a crowded diagram omits others."""
    mdp, snapshot = (subject, None) if isinstance(subject, MDP) else (subject.mdp, subject)
    if not is_small(mdp, MOST_NODES, MOST_OUTCOMES):
        limits = f"{MOST_NODES} states and actions together, and {MOST_OUTCOMES} transitions"
        raise ModelError(f"A diagram can be read with up to {limits}. This model is larger.")
    nodes, edges = list(_states(pen.words, mdp, snapshot, digits)), []
    crowded = snapshot is not None and not is_sparse(mdp)
    for row in np.flatnonzero(snapshot.chosen).tolist() if snapshot and crowded else range(len(mdp.table.rewards)):
        action, its_edges = _action(pen.words, mdp, snapshot, row, len(nodes))
        nodes.append(action)
        edges += its_edges
    halves = np.array([_half_size(pen, node, snapshot is not None) for node in nodes])
    ends = np.array([edge[:2] for edge in edges], int).reshape(-1, 2)
    labels = {n: np.array([SMALL * pen.width(edge.label) / 2 + 0.1, 0.5]) for n, edge in enumerate(edges) if edge.label}
    centres, routes, spots = place(halves, ends, labels)

    for edge, route in zip(edges, routes, strict=True):
        _draw_edge(pen, route, edge.colour, pointed=edge.target < len(mdp.states))
    for number, (x, y) in spots.items():
        _box(pen, np.array([x, y]), labels[number], 0.4, facecolor="white", linewidth=0, zorder=2)
        pen.write(x, y, edges[number].label, SMALL, color=edges[number].colour)
    for node, centre, half in zip(nodes, centres, halves, strict=True):
        _draw_node(pen, node, centre, half)
    positions = [mdp.states.index(state) for state in visited] or (snapshot.visited if snapshot else ())
    _mark_states(pen, mdp, positions, centres, halves)
    reached = np.vstack([centres - halves, centres + halves, *routes, *_start_arrow(pen, mdp, centres, halves, routes)])
    (left, bottom), (right, top) = reached.min(axis=0) - 1, reached.max(axis=0) + 1
    for note in _notes(pen.words, mdp, snapshot):
        bottom -= LINE
        pen.write((left + right) / 2, bottom + 0.6, note, SMALL, room=right - left)
    pen.board(left, right, bottom, top)
    pen.resize(*np.array([right - left, top - bottom + 2]) * min(EM, 12 / (right - left)) + 0.1)


def _notes(words: Words, mdp: MDP, snapshot: Snapshot | None) -> Iterator[str]:
    """Without these, a reader would take the values for totals, or the ticks for jumps."""
    if snapshot and snapshot.per_step:
        yield snapshot.quantity(words)
    if mdp.clock:
        yield words.say("ticks", words.given(mdp.clock))


def _states(words: Words, mdp: MDP, snapshot: Snapshot | None, digits: int | None) -> Iterator[Node]:
    for position, state in enumerate(mdp.states):
        lines, colour = fill(words.label(state), 14).split("\n"), PAPER
        if snapshot and not mdp.table.terminal[position]:
            lines.append(words.formatter(np.append(snapshot.values, snapshot.span), digits)(snapshot.values[position]))
            colour = snapshot.scale.colours(snapshot.values)[position]
        yield Node(lines, colour, INK, True)


def _action(words: Words, mdp: MDP, snapshot: Snapshot | None, row: int, node: int) -> tuple[Node, list[Edge]]:
    """An action's node and edges. The reward is written in the node, or on the edges if it depends on the outcome."""
    owner, action = int(mdp.table.owners()[row]), mdp.action_labels[int(mdp.action_codes()[row])]
    outcomes = mdp.outcomes(mdp.states[owner], action)
    rewards = {reward for _, _, reward in outcomes}
    colour = INK if snapshot is None else BLUE if snapshot.chosen[row] else GREY
    edges = [Edge(owner, node, "", colour)]
    for successor, chance, reward in outcomes:
        parts = [words.given(chance)] if len(outcomes) > 1 else []
        if len(rewards) > 1 and reward:
            parts.append(_reward_text(words, mdp, reward))
        edges.append(Edge(node, mdp.states.index(successor), words.say("separator").join(parts), colour))
    lines = fill(words.label(action), 14).split("\n")
    lines += [_reward_text(words, mdp, reward) for reward in rewards if reward and len(rewards) == 1]
    return Node(lines, BLUE if colour == BLUE else "white", colour, False), edges


def _reward_text(words: Words, mdp: MDP, reward: Number) -> str:
    return f"{words.say('cost')} {words.given(reward)}" if mdp.minimize else words.signed(reward)


def _half_size(pen: Pen, node: Node, valued: bool) -> tuple[float, float]:
    # Room is kept for five digits, so that the layout is the same in every frame of an animation.
    width, height = pen.width("\n".join(node.lines)) / 2, LINE * len(node.lines) / 2
    if not node.is_state:
        return SMALL * width + 0.45, SMALL * height + 0.2
    return max(width + 0.7, height + 0.7, 2.3 if valued else 0), height + 0.7


def _box(pen: Pen, centre: Array, half: Array, rounding: float, **style: Any) -> None:
    shape = f"round,pad=0,rounding_size={min(rounding, *half)}"
    pen.ax.add_patch(FancyBboxPatch(tuple(centre - half), 2 * half[0], 2 * half[1], shape, **{"zorder": 3, **style}))


def _draw_node(pen: Pen, node: Node, centre: Array, half: Array) -> None:
    size, rounding, width = (1, 1.4, 1.4) if node.is_state else (SMALL, 0.15, 0.9)
    _box(pen, centre, half, rounding, facecolor=node.fill, edgecolor=node.border, linewidth=width)
    ink = GREY if node.border == GREY else ink_on(node.fill)
    for number, line in enumerate(node.lines):
        pen.write(centre[0], centre[1] + size * LINE * ((len(node.lines) - 1) / 2 - number), line, size, color=ink)


def _draw_edge(pen: Pen, route: Array, colour: str, pointed: bool) -> None:
    width = 1.6 if colour == BLUE else 0.9
    if pointed:
        shaft = route[np.linalg.norm(route - route[-1], axis=1) > 0.55]
        way = route[-1] - (shaft[-1] if len(shaft) else route[0] - 1e-9)
        way /= np.linalg.norm(way)
        base, aside = route[-1] - 0.7 * way, 0.26 * way[::-1] * (1, -1)
        pen.ax.add_patch(Polygon([route[-1], base + aside, base - aside], color=colour, linewidth=0, zorder=4))
        route = np.vstack([shaft, route[-1] - 0.5 * way])
    pen.ax.plot(*route.T, color=colour, linewidth=width, zorder=1)


def _mark_states(pen: Pen, mdp: MDP, visited: Sequence[int], centres: Array, halves: Array) -> None:
    for end in np.flatnonzero(mdp.table.terminal):
        _box(pen, centres[end], halves[end] - 0.25, 1.15, fill=False, edgecolor=INK, linewidth=0.8)
    if visited:
        here = visited[-1]
        _box(pen, centres[here], halves[here] + 0.5, 1.9, facecolor=YELLOW, edgecolor=INK, linewidth=0.6, zorder=0)


def _start_arrow(pen: Pen, mdp: MDP, centres: Array, halves: Array, routes: list[Array]) -> list[Array]:
    """Draws an arrow into the start from its emptiest side, and gives its points."""
    if mdp.start is None or (start := only_start(mdp)) is None:
        return []
    ways = np.array([(-1, 0), (0, 1), (0, -1), (1, 0)])
    tips = centres[start] + ways * halves[start]
    busy = np.vstack([centres, *routes])
    side = np.linalg.norm((tips + 1.5 * ways)[:, None] - busy, axis=2).min(axis=1).argmax()
    route = tips[side] + np.linspace(2, 0, 5)[:, None] * ways[side]
    _draw_edge(pen, route, INK, pointed=True)
    pen.ax.plot(*route[0], "o", color=INK, markersize=4)
    return [route]


def draw_transitions(pen: Pen, mdp: MDP) -> None:
    """How many transitions lead from each state to each; in a large model, between blocks of states."""
    table, say = mdp.table, pen.words.say
    count = table.n_states
    each = math.ceil(count / MOST_BINS)
    bins = math.ceil(count / each)
    firsts = table.starts[table.offsets[np.minimum(np.arange(bins + 1) * each, count)]].tolist()
    counts = np.array([np.bincount(table.successors[a:b] // each, minlength=bins) for a, b in pairwise(firsts)])
    pen.resize(5.6, 4.6)
    pen.chart(say("next-state"), say("state"), grid=False)
    edge, norm = bins * each - 0.5, Normalize(0, max(1, int(counts.max())))
    extent = (-0.5, edge, edge, -0.5)
    image = pen.ax.imshow(np.ma.masked_equal(counts, 0), SOME_TO_MANY, norm, extent=extent, interpolation="nearest")
    pen.ax.spines[:].set_visible(True)
    for axis, style in ((pen.ax.xaxis, {"rotation": 90}), (pen.ax.yaxis, {})):
        pen.whole_ticks(axis)
        if count <= MOST_NAMED:
            pen.ticks(axis, range(count), [pen.words.label(state) for state in mdp.states], size="small", **style)
    pen.whole_ticks(pen.colour_bar(image, say("transitions")))
