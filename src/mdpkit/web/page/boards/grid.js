// A grid world: values as colours and figures, the policy as arrows with all its ties, or a triangle for each Q.

import { say, signed, writerFor } from "../words.js";
import { BAD, GOOD, INK, NEUTRAL, WALL } from "./colours.js";
import { lattice } from "./lattice.js";
import { drawMark } from "./marks.js";
import { actionList, inset, within } from "./pen.js";

// The least size of a cell, in pixels, that has room for each.
const ROOM = { arrows: 8, reward: 17, shafts: 26, value: 38, q: 72 };

export function drawGrid(pen, view) {
  const { model, picture, colours } = view;
  const { states, shape, terminal = {}, hazards = [], exits = [] } = model.arrangement;
  const cells = lattice(pen, shape);
  const { size, radius } = cells;
  const ends = new Set([...model.terminal, ...exits.map((spot) => states[spot])]);
  const marked = new Set(picture.marked);
  const write = writerFor(colours.size, size >= 80 ? 4 : 3);
  const figures = view.show === "values" && size >= ROOM.value;
  const triangles = picture.q && model.arrangement.moves.every((move) => !move || Math.hypot(...move) === 1);

  states.forEach((state, spot) => {
    const fill =
      state < 0 ? WALL : ends.has(state) ? tone(model, terminal[spot]) : colours.of(picture.values[state]).fill;
    pen.box(cells.boxOf(spot), fill, radius);
  });
  const path = figures || triangles ? [] : (picture.path ?? []);
  drawPath(
    pen,
    cells,
    path.map((state) => states.indexOf(state)),
  );
  states.forEach((state, spot) => {
    if (state < 0) return;
    const box = cells.boxOf(spot);
    if (hazards.includes(spot)) return drawHazard(pen, box, size, model.arrangement.names[spot]);
    const ink =
      path.includes(state) && !ends.has(state)
        ? INK
        : ends.has(state)
          ? "white"
          : colours.of(picture.values[state]).ink;
    const cell = { ...view, pen, box, size, radius, spot, state, ink, write };
    if (ends.has(state) || spot in terminal) drawEnd(cell, ends.has(state));
    else if (triangles) drawTriangles(cell);
    else if (figures) drawValue(cell);
    else if (size >= ROOM.arrows) drawArrows(cell);
    drawLabels(cell, ends.has(state) || spot in terminal);
    if (marked.has(state)) drawMark(pen, box, radius);
  });
  return cells;
}

function tone({ minimize }, reward) {
  if (!reward) return NEUTRAL;
  return reward > 0 !== minimize ? GOOD : BAD;
}

// The unit vector of each chosen move, or null for one that stays put.
function ways({ model, picture, state }) {
  const moves = picture.actions[state].map((action) => model.arrangement.moves[action]).filter(Boolean);
  return moves.map(([down, across]) =>
    down || across ? [across, down].map((part) => part / Math.hypot(down, across)) : null,
  );
}

function along(box, [across, down], share) {
  return within(box, 0.5 + across * share, 0.5 + down * share);
}

// A cell that ends the episode has a double border. If its reward is paid on entry, that is shown, since its value is 0.
function drawEnd({ pen, model, picture, box, size, radius, spot, state, ink, write }, paidOnEntry) {
  const reward = model.arrangement.terminal?.[spot];
  const name = model.arrangement.names[spot] ?? "";
  const text = !paidOnEntry ? write(picture.values[state]) : reward === undefined ? name : signed(reward);
  if (size >= ROOM.arrows) pen.frame(inset(box, size / 14), ink, Math.max(1, size / 60), radius / 2);
  const share = size < ROOM.value ? 0.5 : paidOnEntry ? 0.28 : 0.19;
  if (size >= (paidOnEntry ? ROOM.reward : ROOM.value))
    pen.text(text, within(box), size * share, ink, { weight: 600, room: 0.8 * size });
}

// A cell in which nobody can stand, such as a cliff, is dark and striped. It has no value or action worth showing.
function drawHazard(pen, box, size, name) {
  pen.box(box, "#4a1c00");
  for (const share of [0.25, 0.5, 0.75, 1]) {
    pen.line([within(box, share, 0), within(box, 0, share)], BAD, size / 24);
    pen.line([within(box, 1 - share, 1), within(box, 1, 1 - share)], BAD, size / 24);
  }
  if (size >= ROOM.reward) pen.badge(name, within(box), 0.3 * size, "#4a1c00", "white");
}

function drawValue(cell) {
  const { pen, picture, box, size, state, ink, write } = cell;
  pen.text(write(picture.values[state]), within(box), Math.max(11, size * 0.19), ink, {
    weight: 600,
    room: 0.64 * size,
  });
  const chosen = ways(cell);
  for (const way of chosen) {
    if (way) pen.head(along(box, way, 0.47), way, size * 0.105, ink, 0.8);
    else pen.disc(within(box, 0.5, 0.7), size * 0.04, ink);
  }
  if (!chosen.length) pen.text(actionList(cell, state), within(box, 0.5, 0.75), size * 0.14, ink, { room: 0.9 * size });
}

function drawArrows(cell) {
  const { pen, box, size, ink } = cell;
  const chosen = ways(cell);
  for (const way of chosen) {
    if (!way) pen.disc(within(box), size * 0.1, ink);
    else if (size < ROOM.shafts && chosen.length > 1) pen.head(along(box, way, 0.42), way, size * 0.3, ink, 0.5);
    else if (size < ROOM.shafts) pen.head(along(box, way, 0.3), way, size * 0.52, ink, 0.42);
    else {
      const [tail, head] = chosen.length === 1 ? [-0.24, 0.22] : [0, 0.16];
      pen.line([along(box, way, tail), along(box, way, 0.15)], ink, Math.max(1, size / 22));
      pen.head(along(box, way, 0.3), way, size * head, ink);
    }
  }
}

function drawTriangles({ pen, model, picture, colours, box, size, state }) {
  const write = writerFor(colours.size, 3);
  model.arrangement.moves.forEach((move, action) => {
    if (!move) return;
    const [down, across] = move;
    const q = picture.q[state][action];
    const { fill, ink } = colours.of(q);
    const corner = (side) => within(box, 0.5 + (across + side * down) / 2, 0.5 + (down + side * across) / 2);
    const outline = [corner(1), within(box), corner(-1)];
    const best = picture.actions[state].includes(action);
    pen.shape(outline, fill);
    pen.line(outline, "white", Math.max(0.5, size / 100));
    const place = along(box, [across, down], across ? 0.3 : 0.34);
    if (size >= ROOM.q) pen.text(write(q), place, size * 0.115, ink, { weight: best ? 700 : 400, room: 0.36 * size });
    if (best)
      pen.head(
        along(box, [across, down], size >= ROOM.q ? 0.12 : 0.4),
        [across, down],
        size * (size >= ROOM.q ? 0.08 : 0.2),
        ink,
        0.8,
      );
  });
}

// The cell's name, its own reward, and the start.
function drawLabels({ pen, model, picture, box, size, spot, state, ink }, ends) {
  const { names, rewards = {}, terminal = {} } = model.arrangement;
  const small = Math.max(10, size * 0.115);
  const roomy = !picture.q && pen.measure(say("start"), small, 600) < 0.4 * size;
  if (spot in names && size >= ROOM.value && (!ends || spot in terminal)) {
    const edge = ends ? 0.13 : 0.07;
    pen.text(names[spot], within(box, edge, edge + 0.07), small * 1.1, ink, { align: "left", room: 0.36 * size });
  }
  if (spot in rewards && !ends) {
    const fill = tone(model, rewards[spot]);
    if (size >= ROOM.value) {
      const half = pen.measure(signed(rewards[spot]), small, 600) / 2 + 0.45 * small;
      const [x, y] = within(box, 0.97, 0.97);
      pen.badge(signed(rewards[spot]), [x - half, y - 0.7 * small], small, fill, "white");
    } else pen.shape([within(box, 1, 1), within(box, 0.55, 1), within(box, 1, 0.55)], fill);
  }
  if (state !== model.start) return;
  if (roomy) pen.text(say("start"), within(box, 0.06, 0.89), small, ink, { align: "left", weight: 600 });
  else pen.disc(within(box, 0.16, 0.84), Math.max(2.5, size * 0.07), INK);
}

function drawPath(pen, cells, spots) {
  const points = spots.filter((spot) => spot >= 0).map((spot) => within(cells.boxOf(spot)));
  pen.line(points, "#ffd640cc", Math.max(2, cells.size * 0.3));
}
