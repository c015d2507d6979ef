// A timeline to play, step or drag through, forwards and backwards, under a chart of how the run went.

import { drawChart } from "./chart.js";
import { clamp, drawn, element } from "./dom.js";
import { brief, say } from "./words.js";

const ICONS = {
  first: "M4 4h2v12H4zM16 4v12l-9-6z",
  back: "M13 3.5 6.5 10l6.5 6.5 1.4-1.4L9.3 10l5.1-5.1z",
  play: "M6 3.5v13L17 10z",
  pause: "M5 4h3.5v12H5zM11.5 4H15v12h-3.5z",
  next: "M7 3.5 13.5 10 7 16.5l-1.4-1.4 5.1-5.1-5.1-5.1z",
  last: "M14 4h2v12h-2zM4 4v12l9-6z",
};
const RUN = 8000; // milliseconds to play a whole timeline, within these limits on one step
const [QUICKEST, SLOWEST] = [40, 900];

export class Timeline {
  #data;
  #timer;

  // `seek` is given the step wanted, or nothing for the last. Playing waits for `channel`, so no step is skipped.
  constructor(parent, seek, channel, stepTime) {
    Object.assign(this, { parent, seek, channel, stepTime });
    this.range = element("input", { type: "range", min: 0, "data-label": "timeline" });
    this.range.oninput = () => this.#jump(this.#step);
    this.title = element("b", {});
    this.legend = element("div", { class: "series" });
    this.chart = drawn("svg", { "aria-hidden": true });
    this.toggle = button("play", () => (this.#timer ? this.pause() : this.#play()));
    const buttons = [
      button("first", () => this.#jump(0)),
      button("back", () => this.#jump(this.#step - 1)),
      this.toggle,
      button("next", () => this.#jump(this.#step + 1)),
      button("last", () => this.#jump(this.#last)),
    ];
    parent.append(element("div", { class: "transport" }, ...buttons, this.title, this.legend), this.chart, this.range);
    this.chart.onpointerdown = this.chart.onpointermove = (event) => {
      if (event.buttons === 1) this.#jump(this.stepAt(event.clientX - this.chart.getBoundingClientRect().left));
    };
    new ResizeObserver(() => this.#draw()).observe(this.chart);
    document.addEventListener("keydown", (event) => this.#turnPage(event));
  }

  show(data, title) {
    this.#data = data;
    this.parent.hidden = !data;
    if (!data) return this.pause();
    this.range.max = this.#last;
    if (!this.channel.waiting) this.range.value = data.step;
    this.title.textContent = this.range.ariaValueText = title;
    const digits = "error" in data.series ? 3 : 4;
    const entry = ([name, numbers]) =>
      element("span", { class: name }, say(`series.${name}`), element("b", {}, brief(numbers[data.step], digits)));
    this.legend.replaceChildren(...Object.entries(data.series).map(entry));
    this.#draw();
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = undefined;
    relabel(this.toggle, "play");
  }

  get #step() {
    return Number(this.range.value);
  }

  get #last() {
    return this.#data.numbers.length - 1;
  }

  #draw() {
    if (this.#data) this.stepAt = drawChart(this.chart, this.#data);
  }

  #go(step) {
    this.range.value = clamp(step, 0, this.#last);
    this.seek(this.#step < this.#last ? this.#step : undefined);
  }

  #jump(step) {
    this.pause();
    this.#go(step);
  }

  #play() {
    if (this.#step === this.#last) this.#go(0);
    relabel(this.toggle, "pause");
    const advance = () => {
      if (!this.channel.busy) this.#go(this.#step + 1);
      if (this.#step === this.#last) this.pause();
    };
    this.#timer = setInterval(advance, this.stepTime ?? clamp(RUN / this.#last, QUICKEST, SLOWEST));
  }

  // These are the keys that a presenter's remote control sends.
  #turnPage(event) {
    const way = { PageDown: 1, PageUp: -1 }[event.key];
    if (!way || !this.parent.offsetParent || event.ctrlKey || event.target.matches("aside, dialog *")) return;
    event.preventDefault();
    this.#jump(this.#step + way);
  }
}

function button(name, onclick) {
  const icon = drawn("svg", { viewBox: "0 0 20 20", "aria-hidden": true }, drawn("path", { d: ICONS[name] }));
  return element("button", { class: name, "data-label": `timeline.${name}`, onclick }, icon);
}

function relabel(toggle, name) {
  toggle.ariaLabel = say((toggle.dataset.label = `timeline.${name}`));
  toggle.querySelector("path").setAttribute("d", ICONS[name]);
}
