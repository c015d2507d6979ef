// The colour of a value, from the shades that the library's figures use.

import { clamp } from "../dom.js";

export const INK = "#16222e";
export const QUIET = "#5b6875";
export const LINE = "#d5dce3";
export const WALL = "#3b4754";
export const GOOD = "#0d4f85";
export const BAD = "#a64200";
export const NEUTRAL = "#6b7785";
export const MARK = "#b0179b";

const paint = ([red, green, blue]) => ({
  fill: `rgb(${red} ${green} ${blue})`,
  ink: 0.299 * red + 0.587 * green + 0.114 * blue > 122 ? INK : "white",
});

export class Colours {
  // `values` are those on show, of which some may lie beyond the scale.
  constructor({ low, high, shades, infinite }, values) {
    Object.assign(this, { low, high, shades: shades.map(paint), infinite: infinite.map(paint) });
    const finite = values.filter(Number.isFinite);
    this.unused = finite.length === 0;
    this.least = finite.reduce((a, b) => Math.min(a, b), low);
    this.most = finite.reduce((a, b) => Math.max(a, b), high);
    this.size = Math.max(-this.least, this.most);
  }

  // The fill for a value, and an ink that can be read on it.
  of(value) {
    if (Math.abs(value) === Infinity) return this.infinite[value > 0 ? 1 : 0];
    const share = clamp((value - this.low) / (this.high - this.low), 0, 1);
    return this.shades[Math.round(share * (this.shades.length - 1))] ?? paint([240, 240, 240]);
  }

  get gradient() {
    return `linear-gradient(to right, ${this.shades.map(({ fill }) => fill).join(", ")})`;
  }
}
