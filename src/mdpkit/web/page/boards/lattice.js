// Rows and columns of equal cells, as large as fit, with their edges on whole pixels.

import { inset } from "./pen.js";

const LARGEST = 13; // lines of text to a cell's height

// `margin` is kept free on the left and at the top; `aspect` is a cell's width over its height.
export function lattice(pen, [rows, columns], aspect = 1, margin = 0) {
  const [width, height] = [pen.width - margin - 8, pen.height - margin - 8];
  const fitting = Math.max(1, Math.min(height / rows, width / columns / aspect, LARGEST * pen.em));
  const [down, across] = [fitting, fitting * aspect].map((side) => (side > 12 ? Math.floor(side) : side));
  const left = Math.round(margin + 4 + (width - across * columns) / 2);
  const top = Math.round(margin + 4 + (height - down * rows) / 2);
  const gap = down >= 60 ? 2 : down >= 24 ? 1 : down > 12 ? 0.5 : -0.25; // the smallest overlap, to leave no seams
  return {
    size: down,
    radius: down >= 36 ? down / 14 : 0,
    boxOf: (spot) =>
      inset([left + (spot % columns) * across, top + Math.floor(spot / columns) * down, across, down], gap),
    spotAt(x, y) {
      const [row, column] = [Math.floor((y - top) / down), Math.floor((x - left) / across)];
      return row >= 0 && row < rows && column >= 0 && column < columns ? row * columns + column : undefined;
    },
  };
}
