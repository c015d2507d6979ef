// A small model as a state diagram. The moves of the chosen actions are dark, and carry their probabilities.

import { brief, writerFor } from "../words.js";
import { INK, LINE, QUIET } from "./colours.js";
import { drawMark } from "./marks.js";
import { actionList, inset, within } from "./pen.js";

const SHAPE = 1.4; // a node's width over its height
const STRETCH = 2; // the most that one axis is drawn out, against the other
const SAMPLES = 192; // points along an edge

export function drawDiagram(pen, view) {
  const { edges, places } = view.model.arrangement;
  const boxes = nodeBoxes(pen, places, edges);
  const size = boxes[0][3];
  const joined = new Set(edges.map(([source, target]) => `${source} ${target}`));
  const routes = edges.map(([source, target, chances]) => {
    const points =
      source === target ? loop(boxes, source, edges) : arc(boxes, source, target, joined.has(`${target} ${source}`));
    const taken = view.picture.actions[source].filter((action) => action in chances);
    return { points, chances: [...new Set(taken.map((action) => brief(chances[action])))] };
  });
  for (const { points, chances } of routes) if (!chances.length) drawEdge(pen, points, LINE, size);
  for (const { points, chances } of routes) if (chances.length) drawEdge(pen, points, INK, size);
  for (const { points, chances } of routes) {
    const text = chances.length > 2 ? `${chances[0]} / …` : chances.join(" / ");
    if (text && points.length) pen.badge(text, points[points.length >> 1], Math.max(11, size / 6.5), "white", INK, 400);
  }
  boxes.forEach((box, state) => drawNode(pen, view, box, state));
  const spotAt = (x, y) => boxes.findIndex((box) => holds(box, [x, y]));
  return {
    radius: size / 5,
    boxOf: (spot) => boxes[spot],
    spotAt: (x, y) => (spotAt(x, y) < 0 ? undefined : spotAt(x, y)),
  };
}

const holds = ([left, top, width, height], [x, y]) => x >= left && x <= left + width && y >= top && y <= top + height;

// The library's places, stretched over the board, with the largest nodes that leave room for the edges.
function nodeBoxes(pen, places, edges) {
  const margin = edges.some(([source, target]) => source === target) ? 0.8 : 0.1; // in heights of a node
  const lows = [0, 1].map((axis) => Math.min(...places.map((place) => place[axis])));
  const spans = [0, 1].map((axis) => Math.max(...places.map((place) => place[axis] - lows[axis])));
  for (let size = Math.min(8 * pen.em, pen.height / 3); ; size *= 0.94) {
    const [width, rim] = [SHAPE * size, margin * size];
    const rooms = [pen.width - width - 2 * rim, pen.height - size - 2 * rim];
    const fits = rooms.map((room, axis) => room / Math.max(spans[axis], 1));
    const scales = fits.map((fit) => Math.min(fit, STRETCH * Math.min(...fits)));
    const corner = (at, axis) => rim + rooms[axis] / 2 + (at - lows[axis] - spans[axis] / 2) * scales[axis];
    const boxes = places.map((place) => [...place.map(corner), width, size]);
    const near = (a, b) => a !== b && Math.abs(a[0] - b[0]) < width + size && Math.abs(a[1] - b[1]) < 1.7 * size;
    if (size < 24 || !boxes.some((a) => boxes.some((b) => near(a, b)))) return boxes;
  }
}

// The points of a Bézier curve that lie outside the boxes at its ends.
function curve(controls, ends) {
  const at = (points, share) =>
    points.length === 1
      ? points[0]
      : at(
          points
            .slice(1)
            .map((point, place) => point.map((to, axis) => points[place][axis] * (1 - share) + to * share)),
          share,
        );
  const points = Array.from({ length: SAMPLES + 1 }, (_, sample) => at(controls, sample / SAMPLES));
  return points.filter((point) => !ends.some((box) => holds(inset(box, -3), point)));
}

// The straightest way that misses the other nodes. Two states that lead to each other get a side each.
function arc(boxes, source, target, twoWay) {
  const [[x, y], [toX, toY]] = [within(boxes[source]), within(boxes[target])];
  const others = boxes.filter((_, node) => node !== source && node !== target).map((box) => inset(box, -8));
  const options = (twoWay ? [0.2, 0.4, 0.6] : [0, 0.2, -0.2, 0.4, -0.4, 0.6]).map((bend) => {
    const middle = [(x + toX) / 2 + bend * (toY - y), (y + toY) / 2 - bend * (toX - x)];
    return curve([[x, y], middle, [toX, toY]], [boxes[source], boxes[target]]);
  });
  return options.find((points) => !points.some((point) => others.some((box) => holds(box, point)))) ?? options[0];
}

// A loop goes on the side that is furthest from the node's other edges.
function loop(boxes, node, edges) {
  const [x, y] = within(boxes[node]);
  const neighbours = edges
    .filter(([a, b]) => a !== b && (a === node || b === node))
    .map(([a, b]) => within(boxes[a + b - node]));
  const crowding = (angle) =>
    Math.max(-1, ...neighbours.map(([toX, toY]) => Math.cos(Math.atan2(toY - y, toX - x) - angle)));
  const [side] = [-1, 1, 2, 0].map((quarter) => (quarter * Math.PI) / 2).sort((a, b) => crowding(a) - crowding(b));
  const reach = boxes[node][3] * (Math.abs(Math.sin(side)) > 0.5 ? 1.7 : 2);
  const pull = (turn) => [x + reach * Math.cos(side + turn), y + reach * Math.sin(side + turn)];
  return curve([[x, y], pull(-0.55), pull(0.55), [x, y]], [boxes[node]]);
}

function drawEdge(pen, points, colour, size) {
  if (points.length < 2) return;
  const length = Math.max(8, size / 7);
  const tip = points.at(-1);
  const distance = ([x, y]) => Math.hypot(tip[0] - x, tip[1] - y);
  const neck = Math.max(
    0,
    points.findLastIndex((point) => distance(point) > 0.8 * length),
  );
  pen.line(points.slice(0, neck + 1), colour, Math.max(1.5, size / 50));
  pen.head(
    tip,
    tip.map((to, axis) => (to - points[neck][axis]) / distance(points[neck])),
    length,
    colour,
    0.42,
  );
}

function drawNode(pen, view, box, state) {
  const { model, picture, colours } = view;
  const [size, radius, ends] = [box[3], box[3] / 5, model.terminal.includes(state)];
  const { fill, ink } = ends ? { fill: "#e4e8ec", ink: INK } : colours.of(picture.values[state]);
  const line = (text, down, share, weight) =>
    pen.text(text, within(box, 0.5, down), size * share, ink, { weight, room: 0.88 * box[2] });
  pen.box(box, fill, radius);
  pen.frame(box, QUIET, 1, radius);
  if (ends) {
    pen.frame(inset(box, size / 16), QUIET, 1, 0.7 * radius);
    line(model.states[state], 0.5, 0.22, 600);
  } else {
    line(model.states[state], 0.22, 0.19, 400);
    line(writerFor(colours.size, 4)(picture.values[state]), 0.51, 0.24, 600);
    line(actionList(view, state), 0.79, 0.17, 400);
  }
  if (picture.marked.includes(state)) drawMark(pen, box, radius);
}
