// States that are numbers, in order along an axis: their values as bars, and below those the actions chosen.

import { linear, round } from "../chart.js";
import { clamp } from "../dom.js";
import { brief, say } from "../words.js";
import { INK, LINE, MARK, QUIET } from "./colours.js";

export function drawProfile(pen, { model, picture, colours }) {
  const { states } = model.arrangement;
  const { em } = pen;
  const [left, right, bottom] = [5 * em, pen.width - em, pen.height - 2 * em];
  const pitch = (right - left) / states.length;
  const x = (spot) => left + (spot + 0.5) * pitch;
  const level = (text, y) => {
    pen.line(
      [
        [left, y],
        [right, y],
      ],
      LINE,
      1,
    );
    pen.text(text, [left - em / 2, y], 0.85 * em, QUIET, { align: "right", room: left - em });
  };
  const title = (key, y) => pen.text(say(key), [left, y], 0.9 * em, INK, { align: "left", weight: 600 });

  const [valuesTop, valuesBottom] = [2 * em, 0.55 * bottom];
  const axis = linear([0, colours.least, colours.most]);
  const height = (value) => valuesBottom - (valuesBottom - valuesTop) * clamp(axis.share(value), 0, 1);
  title(model.minimize ? "cost" : "value", 0.8 * em);
  for (const tick of axis.ticks) level(brief(tick, 4), height(tick));
  const bar = pitch > 4 ? 0.84 * pitch : pitch + 0.5;
  states.forEach((state, spot) => {
    const [from, to] = [height(0), height(picture.values[state])];
    const box = [x(spot) - bar / 2, Math.min(from, to), bar, Math.abs(to - from)];
    pen.box(box, colours.of(picture.values[state]).fill);
    if (pitch > 4) pen.frame(box, "#16222e40", 0.5);
  });

  const actionsTop = valuesBottom + 2.8 * em;
  const lane = (bottom - actionsTop) / model.actions.length;
  const actionHeight = (action) => bottom - (action + 0.5) * lane;
  const actionStride = Math.ceil(round((1.5 * em) / lane));
  title("show.policy", actionsTop - em);
  model.actions.forEach((name, action) => action % actionStride === 0 && level(name, actionHeight(action)));
  const marked = new Set(picture.marked);
  const dot = clamp(Math.min(pitch, lane) / 2, 2, em / 2.5);
  states.forEach((state, spot) => {
    if (marked.has(state)) pen.box([x(spot) - bar / 2, bottom, bar, em / 3], MARK);
    for (const action of picture.actions[state])
      pen.disc([x(spot), actionHeight(action)], dot, marked.has(state) ? MARK : INK);
  });

  const stride = Math.ceil(round((4 * em) / pitch));
  states.forEach(
    (state, spot) => spot % stride === 0 && pen.text(model.states[state], [x(spot), bottom + em], 0.85 * em, QUIET),
  );
  return {
    radius: 2,
    boxOf: (spot) => [x(spot) - pitch / 2 - 1, valuesTop, pitch + 2, bottom - valuesTop],
    spotAt: (at) => (at >= left && at < right ? Math.floor((at - left) / pitch) : undefined),
  };
}
