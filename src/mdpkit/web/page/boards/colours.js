// The colour of a value, from the palette of the library's figures.

import { clamp } from "../dom.js";

export const INK = "#16222e";
export const QUIET = "#5b6875";
export const LINE = "#d5dce3";
export const WALL = "#3b4754";
export const GOOD = "#0d4f85";
export const BAD = "#a64200";
export const NEUTRAL = "#6b7785";
export const MARK = "#b0179b";

const SHADES = 65;

const parsed = (hex) => hex.match(/\w\w/g).map((part) => parseInt(part, 16));

const paint = (parts) => ({
  fill: `#${parts.map((part) => Math.round(part).toString(16).padStart(2, "0")).join("")}`,
  ink: 0.299 * parts[0] + 0.587 * parts[1] + 0.114 * parts[2] > 122 ? INK : "white",
});

// The colour of something from -1, the worst, to 1, the best.
function shade(palette, goodness) {
  const place = ((palette.length - 1) * (goodness + 1)) / 2;
  const first = clamp(Math.floor(place), 0, palette.length - 2);
  const [from, to] = palette.slice(first, first + 2).map(parsed);
  return paint(from.map((part, axis) => part + (to[axis] - part) * (place - first)));
}

// Even shades over the scene's span of values: blue for good and orange for bad, and palest nearest to 0.
export class Colours {
  constructor({ model, pictures, scale }) {
    let [low, high] = scale.span;
    const ends = new Set(model.terminal);
    const finite = pictures.flatMap(({ values }) =>
      values.filter((value, state) => Number.isFinite(value) && !ends.has(state)),
    );
    if (high - low <= 1e-9 * Math.max(-low, high))
      [low, high] = [Math.min(2 * low, 0), high ? Math.max(2 * high, 0) : 1];
    const reach = Math.max(-low, high);
    const [first, last] = low < 0 && high > 0 ? [low / reach, high / reach] : high > 0 ? [0, 1] : [-1, 0];
    Object.assign(this, { low, high, scale, sign: model.minimize ? -1 : 1, unused: finite.length === 0 });
    const goodness = (place) => this.sign * (first + ((last - first) * place) / (SHADES - 1));
    this.shades = Array.from({ length: SHADES }, (_, place) => shade(scale.bad_to_good, goodness(place)));
    // Some of the values on show may lie beyond the scale.
    this.least = finite.reduce((a, b) => Math.min(a, b), low);
    this.most = finite.reduce((a, b) => Math.max(a, b), high);
    this.size = Math.max(-this.least, this.most);
  }

  // The fill for a value, and an ink that can be read on it.
  of(value) {
    if (Math.abs(value) === Infinity) return paint(parsed(this.sign * value > 0 ? this.scale.best : this.scale.worst));
    const share = clamp((value - this.low) / (this.high - this.low), 0, 1);
    return this.shades[Math.round(share * (SHADES - 1))] ?? paint([240, 240, 240]);
  }
}
