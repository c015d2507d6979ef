// The cart and its pole, to scale, with the limits at which an episode ends.

import { brief } from "../words.js";
import { BAD, GOOD, INK, LINE, QUIET } from "./colours.js";

export function drawCart(pen, rules, { observation: [position, , angle], action, fallen }) {
  const metre = Math.min(pen.width / (2 * rules.track + 1), pen.height / (rules.pole + 0.9));
  const ground = pen.height / 2 + 0.56 * metre;
  const at = (across, up) => [pen.width / 2 + across * metre, ground - up * metre];
  const box = (across, up, width, height) => [...at(across - width / 2, up + height), width * metre, height * metre];
  const tip = (lean) => at(position + rules.pole * Math.sin(lean), 0.3 + rules.pole * Math.cos(lean));

  pen.box(box(0, -0.03, 2 * rules.track + 0.6, 0.03), LINE, 3);
  for (const across of [-rules.track, -2, -1, 0, 1, 2, rules.track]) {
    const limit = Math.abs(across) === rules.track;
    pen.line(
      [at(across, limit ? 0.45 : -0.03), at(across, -0.08)],
      limit ? BAD : QUIET,
      limit ? 2 : 1,
      limit ? [2, 6] : [],
    );
    if (limit || metre > 5 * pen.em || Math.abs(across) < 2)
      pen.text(`${brief(across)} m`, at(across, -0.18), 0.9 * pen.em, limit ? BAD : QUIET, {
        room: Math.max(0.39 * metre, 3 * pen.em),
      });
  }

  const hinge = at(position, 0.3);
  const fan = Array.from({ length: 13 }, (_, ray) => tip(rules.angle * (ray / 6 - 1)));
  pen.shape([hinge, ...fan], "rgb(143 195 228 / 0.25)");
  pen.box(box(position, 0.07, 0.56, 0.23), GOOD, 0.04 * metre);
  for (const side of [-1, 1]) {
    pen.disc(at(position + 0.17 * side, 0.07), 0.07 * metre, INK);
    pen.disc(at(position + 0.17 * side, 0.07), 0.025 * metre, "white");
  }
  pen.line([hinge, tip(angle)], fallen ? BAD : "#e69f00", 0.05 * metre);
  pen.disc(hinge, 0.045 * metre, INK);
  if (action !== undefined && !fallen) {
    const way = 2 * action - 1;
    pen.line([at(position - 0.58 * way, 0.19), at(position - 0.42 * way, 0.19)], QUIET, 0.03 * metre);
    pen.head(at(position - 0.32 * way, 0.19), [way, 0], 0.11 * metre, QUIET);
  }
}
