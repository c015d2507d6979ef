"""Lays out a small graph: nodes by stress majorisation, then each edge and its label where they overlap the least."""

from itertools import product
from typing import NamedTuple

import numpy as np

from mdpkit.kernels.table import Array

TRIES, ROUNDS = 48, 100  # random starts, and iterations from each
SAMPLES = np.linspace(0, 1, 49)[:, None]
BENDS = (0, 0.14, -0.14, 0.28, -0.28, 0.45, -0.45, 0.7, -0.7)  # of an edge's length
LABEL_PLACES = (0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18)
CLEARANCE = 0.5
SPREADS = (1, 1.2, 1.45, 1.75)


class Placement(NamedTuple):
    centres: Array  # of the nodes
    routes: list[Array]  # points along each edge, from the border of one node to that of the other
    labels: dict[int, Array]  # the centre of the label of each edge that has one


def place(halves: Array, edges: Array, labels: dict[int, Array]) -> Placement:
    """The sizes are half the width and height of each node and label. The graph is spread out until the labels fit."""
    lengths = np.array([4.6 + labels[edge][0] if edge in labels else 3 for edge in range(len(edges))])
    nodes = _place_nodes(halves, edges, lengths)
    for spread in SPREADS:
        centres = _separated(spread * nodes, halves)
        routes = _route_edges(centres, halves, edges)
        places, clashes = _place_labels(centres, halves, routes, labels)
        if clashes <= len(labels) / 10:
            break
    return Placement(centres, routes, places)


def _place_nodes(halves: Array, edges: Array, lengths: Array) -> Array:
    """The best of several random starts, by stress and by crossings. `lengths` are from border to border."""
    count, reach = len(halves), halves.mean(axis=1)
    wanted = _distances(count, edges, lengths + reach[edges].sum(axis=1))
    weights = 1 / np.where(wanted > 0, wanted, np.inf) ** 2
    spread = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    rng = np.random.default_rng(0)
    tries = rng.normal(size=(TRIES, count, 2))
    # Each try aims at slightly different distances. Otherwise all would reach one layout, with the same crossings.
    jitter = rng.normal(size=(TRIES, count, count)) * np.linspace(0, 0.22, TRIES)[:, None, None]
    aims = wanted * np.exp(jitter + jitter.transpose(0, 2, 1))
    for left in reversed(range(ROUNDS)):
        pull = weights * (aims if left > 3 else wanted) / _gaps(tries).clip(1e-9)
        tries = spread @ (pull.sum(axis=2)[..., None] * tries - pull @ tries)
    stress = (weights * (_gaps(tries) - wanted) ** 2).sum(axis=(1, 2))
    centres = tries[np.argmin(stress / count + 0.3 * np.array([_crossings(each[edges]) for each in tries]))]
    centres = centres @ np.linalg.eigh(centres.T @ centres)[1][:, ::-1]  # turn the longest direction to the horizontal
    return np.asarray(centres * np.where(centres[0] > 0, -1, 1) * (1, -1))  # the first node is at the top left


def _distances(count: int, edges: Array, lengths: Array) -> Array:
    distances = np.where(np.eye(count), 0, np.inf)
    for ends in (edges, edges[:, ::-1]):
        np.minimum.at(distances, tuple(ends.T), lengths)
    for via in range(count):
        distances = np.minimum(distances, distances[:, [via]] + distances[via])
    return np.where(np.isinf(distances), max(8, 0.8 * distances[np.isfinite(distances)].max()), distances)


def _gaps(points: Array) -> Array:
    x, y = points[..., 0], points[..., 1]
    return np.asarray(np.hypot(x[..., :, None] - x[..., None, :], y[..., :, None] - y[..., None, :]))


def _crossings(segments: Array) -> int:
    starts, ways = segments[:, 0], segments[:, 1] - segments[:, 0]
    offsets = segments[None] - starts[:, None, None]
    sides = ways[:, None, None, 0] * offsets[..., 1] - ways[:, None, None, 1] * offsets[..., 0]
    straddles = sides.prod(axis=2) < -1e-6
    return int((straddles & straddles.T).sum()) // 2


def _separated(centres: Array, halves: Array) -> Array:
    """Push apart the nodes that touch."""
    needed = halves[:, None] + halves + 4 * CLEARANCE
    for _ in range(200):
        apart = centres[:, None] - centres
        overlap = (needed - abs(apart)).clip(0) * (1 - np.eye(len(centres)))[..., None]
        if not overlap.min(axis=2).any():
            break
        least = overlap == overlap.min(axis=2, keepdims=True)
        centres = centres + 0.3 * (np.sign(apart) * (overlap + 0.1) * least * (overlap > 0)).sum(axis=1)
    return centres


def _route_edges(centres: Array, halves: Array, edges: Array) -> list[Array]:
    pairs = [frozenset(edge) for edge in edges.tolist()]
    routes: list[Array] = []
    for number, (source, target) in enumerate(edges.tolist()):
        others = np.delete(np.arange(len(centres)), [source, target])
        drawn = np.vstack([np.full((1, 2), np.inf), *routes])
        twins = pairs.count(pairs[number])
        options: list[tuple[float, Array]] = []
        for bend in BENDS if twins == 1 else (0.3, -0.3, 0, 0.6, -0.6, 0.9, -0.9):
            curve = _curve(centres[source], centres[target], bend)
            free = curve[~_inside(curve, centres[[source, target]], halves[[source, target]] + 0.1).any(axis=1)]
            hits = _inside(free, centres[others], halves[others] + CLEARANCE).sum()
            crowding = (np.linalg.norm(free[:, None] - drawn, axis=2).min(axis=1) < CLEARANCE).sum()
            options.append((3 * hits + crowding + (8 * abs(bend) if twins == 1 else 0.5 * len(options)), free))
        routes.append(min(options, key=lambda option: option[0])[1])
    return routes


def _curve(source: Array, target: Array, bend: float) -> Array:
    control = (source + target) / 2 + bend * (target - source)[::-1] * (1, -1)
    return np.asarray((1 - SAMPLES) ** 2 * source + 2 * SAMPLES * (1 - SAMPLES) * control + SAMPLES**2 * target)


def _inside(points: Array, centres: Array, halves: Array) -> Array:
    """Whether each point is in each box."""
    return np.asarray((abs(points[:, None] - centres) < halves).all(axis=2))


def _place_labels(
    centres: Array, halves: Array, routes: list[Array], sizes: dict[int, Array]
) -> tuple[dict[int, Array], int]:
    """A point on each edge that has a label, and how many of the labels touch something."""
    clashes = {}
    places: dict[int, Array] = {}
    for _, (edge, half) in product(range(2), sizes.items()):  # in the second pass, each avoids all the others
        rest = [other for other in places if other != edge]
        boxes = np.vstack([centres, *(places[other] for other in rest)])
        reaches = np.vstack([halves, *(sizes[other] for other in rest)]) + half + 0.15
        lines = np.vstack([np.full((1, 2), np.inf), *routes[:edge], *routes[edge + 1 :]])
        spots = routes[edge][(np.array(LABEL_PLACES) * (len(routes[edge]) - 1)).round().astype(int)]
        covered = (reaches - abs(spots[:, None] - boxes)).clip(0).prod(axis=2).sum(axis=1)
        cost = 20 * covered + _inside(spots, lines, half + 0.2).sum(axis=1) + 0.1 * np.arange(len(spots))
        places[edge], clashes[edge] = spots[cost.argmin()], cost.min() >= 1
    return places, sum(clashes.values())
