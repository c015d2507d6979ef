// A model that is no grid, as a tile for each state. Pairs of numbers are laid out by row and column.

import { brief, writerFor } from "../words.js";
import { QUIET } from "./colours.js";
import { lattice } from "./lattice.js";
import { drawMark } from "./marks.js";
import { actionList, inset, within } from "./pen.js";

export function drawTiles(pen, view) {
  const { model, picture, colours } = view;
  const { states, shape, axes } = model.arrangement;
  // Tiles widen to fill the board, since words are wider than they are tall.
  const aspect = Math.min(Math.max(pen.width / shape[1] / (pen.height / shape[0]), 1), 2.2);
  const cells = lattice(pen, shape, aspect, axes ? 2 * pen.em : 0);
  const write = writerFor(colours.size, 4);
  const [ends, marked] = [new Set(model.terminal), new Set(picture.marked)];
  states.forEach((state, spot) => {
    if (state < 0) return;
    const box = cells.boxOf(spot);
    const { fill, ink } = ends.has(state) ? { fill: "#e4e8ec", ink: QUIET } : colours.of(picture.values[state]);
    pen.box(box, fill, cells.radius);
    if (ends.has(state)) pen.frame(inset(box, Math.min(3, cells.size / 6)), ink, 1, cells.radius / 2);
    // The most telling lines come last, and are the last to be left out.
    const lines = [
      !axes && [model.states[state], 400],
      [write(picture.values[state]), 600],
      [actionList(view, state), 400],
    ];
    const shown = lines.filter(Boolean).slice(-Math.floor(cells.size / 15));
    const size = Math.min(1.1 * pen.em, cells.size / (1.4 * shown.length + 0.4));
    if (cells.size >= 15) {
      shown.forEach(([text, weight], line) => {
        const [x, y] = within(box);
        pen.text(text, [x, y + 1.3 * size * (line - (shown.length - 1) / 2)], size, ink, { weight, room: box[2] - 6 });
      });
    }
    if (marked.has(state)) drawMark(pen, box, cells.radius);
  });
  if (axes) drawAxes(pen, cells, axes);
  return cells;
}

function drawAxes(pen, cells, [rows, columns]) {
  const stride = Math.ceil((1.6 * pen.em) / cells.size);
  const label = (value, place, [x, y], align) => {
    if (place % stride === 0) pen.text(brief(value, 4), [x, y], 0.85 * pen.em, QUIET, { align });
  };
  rows.forEach((value, row) => {
    const [x, y] = within(cells.boxOf(row * columns.length), 0);
    label(value, row, [x - pen.em / 2, y], "right");
  });
  columns.forEach((value, column) => {
    const [x, y] = within(cells.boxOf(column), 0.5, 0);
    label(value, column, [x, y - 0.8 * pen.em], "center");
  });
}
