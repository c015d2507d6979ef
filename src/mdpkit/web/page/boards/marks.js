// Singles out a state whose action has changed, or is wrong: by shape as well as by colour.

import { MARK } from "./colours.js";
import { inset, within } from "./pen.js";

export function drawMark(pen, box, radius) {
  const size = Math.min(box[2], box[3]);
  const thickness = Math.min(Math.max(size / 26, 1), 4);
  const inner = inset(box, thickness / 2);
  const [x, y] = within(inner, 1, 0);
  const corner = Math.max(size / 5, Math.min(size / 2, 7));
  pen.frame(inner, MARK, thickness, [radius, 0, radius, radius]);
  pen.shape(
    [
      [x, y],
      [x - corner, y],
      [x, y + corner],
    ],
    MARK,
  );
}
