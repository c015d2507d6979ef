// The lines of a timeline, with a mark at the step shown. Errors are drawn on a logarithmic scale.

import { clamp, drawn } from "./dom.js";
import { brief, count } from "./words.js";

// In lines of text. The left and right margins match those of the timeline's slider.
const [LEFT, RIGHT, TOP, BOTTOM] = [4, 1, 0.6, 1.3];
const DECADES = 6; // below the greatest error, beyond which there is only rounding to see

// An infinite value is left out: at the edge of the chart it would be read as the number there.
const hasPlace = Number.isFinite;

// Gives the function from a distance along the chart to the nearest step.
export function drawChart(svg, { numbers, series, step }) {
  const { width, height } = svg.getBoundingClientRect();
  const em = parseFloat(getComputedStyle(svg).fontSize);
  const [left, right, top, bottom] = [LEFT * em, width - RIGHT * em, TOP * em, height - BOTTOM * em];
  const last = Math.max(numbers.length - 1, 1);
  const finite = Object.values(series).flat().filter(Number.isFinite);
  const axis = "error" in series ? logarithmic(finite) : linear(telling(finite, series));
  const x = (place) => left + ((right - left) * place) / last;
  const y = (value, lowest = 0) => bottom - (bottom - top) * clamp(axis.share(Number(value)), lowest, 1 - lowest);
  const overrun = "error" in series ? 0 : -3; // returns may leave the chart; an error of 0 lies along its floor

  const levels = axis.ticks.flatMap((value) => [
    drawn("line", { class: "level", x1: left, x2: right, y1: y(value), y2: y(value) }),
    drawn("text", { x: left - em / 2, y: y(value), dy: "0.35em", "text-anchor": "end" }, brief(value, 4)),
  ]);
  const stride = Math.max(1, round(last / Math.max(2, (right - left) / em / 9)));
  const marks = [...numbers.keys()]
    .filter((place) => place % stride === 0 && numbers[place] !== numbers[place - 1])
    .map((place) => {
      const anchor = place === last ? "end" : "middle";
      return drawn("text", { x: x(place), y: height - em / 5, "text-anchor": anchor }, count(numbers[place]));
    });
  const lines = Object.entries(series)
    .reverse()
    .map(([name, values]) => {
      const points = values.flatMap((value, place) => (hasPlace(value) ? [`${x(place)},${y(value, overrun)}`] : []));
      const dot = hasPlace(values[step]) && drawn("circle", { cx: x(step), cy: y(values[step]), r: em / 3.5 });
      return drawn("g", { class: name }, drawn("polyline", { points: points.join(" ") }), dot);
    });
  const now = drawn("line", { class: "now", x1: x(step), x2: x(step), y1: top, y2: bottom });
  svg.replaceChildren(...levels, ...marks, now, ...lines);
  return (distance) => Math.round((last * (distance - left)) / (right - left));
}

// A learner's first returns can be so bad that the rest would look flat beside them. Those run off the chart.
function telling(values, series) {
  const ends = Object.values(series).map((numbers) => Math.abs(numbers.at(-1)));
  const reach = 10 * Math.max(0, ...ends.filter(Number.isFinite)) || Infinity;
  return values.map((value) => clamp(value, -reach, reach));
}

function logarithmic(values) {
  const powers = values.filter((value) => value > 0).map(Math.log10);
  const high = powers.length ? Math.ceil(Math.max(...powers)) : 0;
  const stride = Math.ceil(clamp(high - Math.min(...powers), 1, DECADES) / 3);
  const low = high - 3 * stride;
  return {
    share: (value) => (Math.log10(value) - low) / (high - low),
    ticks: [0, 1, 2, 3].map((tick) => 10 ** (low + tick * stride)),
  };
}

export function linear(values) {
  const least = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
  const most = values.reduce((a, b) => Math.max(a, b), least);
  const spread = most - least > 1e-6 * Math.abs(most) ? most - least : Math.abs(most) || 1;
  const stride = round(spread / 3);
  const first = Math.floor(least / stride + 1e-9);
  const strides = Math.max(1, Math.ceil(most / stride - 1e-9) - first);
  return {
    share: (value) => (value / stride - first) / strides,
    ticks: Array.from({ length: strides + 1 }, (_, tick) => (first + tick) * stride),
  };
}

// The next number up that is 1, 2 or 5 times a power of ten.
export function round(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= size * (1 - 1e-9));
}
