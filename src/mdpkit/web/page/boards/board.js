// A picture of the states, which the pointer and the keyboard can move over.
//
// A model's arrangement has rows and columns of spots, numbered row by row, with a state in each or -1. The function
// that draws it gives back `boxOf(spot)`, and `spotAt(x, y)`, which is undefined outside them all.

import { clamp, element } from "../dom.js";
import { say } from "../words.js";
import { drawDiagram } from "./diagram.js";
import { drawGrid } from "./grid.js";
import { Pen } from "./pen.js";
import { drawProfile } from "./profile.js";
import { drawTiles } from "./tiles.js";

const DRAW = { grid: drawGrid, tiles: drawTiles, diagram: drawDiagram, profile: drawProfile };
const KEYS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export class Board {
  #geometry;
  #state;
  #cursor; // the spot that the keyboard is on
  #stroke; // where the pointer last was while pressed

  // Each handler is given the board and a spot: `point` when it is pointed at, `press`, and `move` from the keyboard.
  constructor(figure, handlers) {
    Object.assign(this, { figure, handlers, caption: figure.querySelector("figcaption") });
    this.canvas = figure.querySelector("canvas");
    this.selection = element("i", { class: "selection", hidden: "" });
    this.pointer = element("i", { class: "pointer", hidden: "" });
    this.canvas.after(this.selection, this.pointer);
    Object.assign(this.canvas, {
      tabIndex: 0,
      role: "application",
      onpointerdown: (event) => this.#press(event),
      onpointermove: (event) => this.#drag(event),
      onpointerleave: () => this.#point(),
      onlostpointercapture: () => (this.#stroke = undefined),
      onkeydown: (event) => this.#key(event),
      onblur: () => this.#point(),
    });
    new ResizeObserver(() => this.#draw()).observe(this.canvas.parentElement);
  }

  show(view) {
    this.view = view;
    this.canvas.ariaLabel = `${this.caption.textContent}. ${say("hint.keys")}`;
    this.#draw();
  }

  select(state) {
    this.#state = state;
    if (this.canvas !== document.activeElement) this.#cursor = undefined;
    const spot = this.view?.model.arrangement.states.indexOf(state) ?? -1;
    this.#outline(this.selection, spot < 0 ? undefined : spot);
  }

  drawWith(pen) {
    return DRAW[this.view.model.arrangement.kind](pen, this.view);
  }

  #draw() {
    if (!this.view || !this.canvas.offsetParent) return;
    this.#geometry = this.drawWith(new Pen(this.canvas).clear());
    this.select(this.#state);
  }

  #outline(mark, spot) {
    mark.hidden = spot === undefined || !this.#geometry;
    if (mark.hidden) return;
    const [left, top, width, height] = this.#geometry.boxOf(spot).map((length) => `${length}px`);
    Object.assign(mark.style, { left, top, width, height, borderRadius: `${this.#geometry.radius}px` });
  }

  #point(spot) {
    this.#outline(this.pointer, spot);
    this.handlers.point(this, spot);
  }

  #press({ offsetX: x, offsetY: y, button, pointerId }) {
    const spot = this.#geometry?.spotAt(x, y);
    if (button !== 0 || spot === undefined) return;
    this.canvas.focus({ preventScroll: true }); // which enters a number that is still being typed, before the stroke
    this.canvas.setPointerCapture(pointerId);
    this.#stroke = [x, y];
    this.handlers.press(this, (this.#cursor = spot), true);
  }

  // A quick stroke jumps over cells, so the way from the last point is followed.
  #drag({ offsetX: x, offsetY: y }) {
    this.#point(this.#geometry?.spotAt(x, y));
    if (!this.#stroke) return;
    const [fromX, fromY] = this.#stroke;
    const pieces = Math.ceil(Math.hypot(x - fromX, y - fromY) / 2);
    for (let piece = 1; piece <= pieces; piece++) {
      const spot = this.#geometry.spotAt(
        fromX + ((x - fromX) * piece) / pieces,
        fromY + ((y - fromY) * piece) / pieces,
      );
      if (spot !== undefined && spot !== this.#cursor) this.handlers.press(this, (this.#cursor = spot), false);
    }
    this.#stroke = [x, y];
  }

  #key(event) {
    if (!this.view || event.altKey || event.ctrlKey || event.metaKey) return;
    const {
      shape: [rows, columns],
      states,
    } = this.view.model.arrangement;
    if (!(this.#cursor < states.length)) this.#cursor = Math.max(0, states.indexOf(this.#state));
    if (event.key in KEYS) {
      const [down, across] = KEYS[event.key];
      const row = clamp(Math.floor(this.#cursor / columns) + down, 0, rows - 1);
      const column = clamp((this.#cursor % columns) + across + (rows === 1 ? down : 0), 0, columns - 1);
      this.handlers.move(this, (this.#cursor = row * columns + column));
    } else if (event.key === "Enter" || event.key === " ") {
      this.handlers.press(this, this.#cursor, true);
    } else return;
    event.preventDefault();
    this.#point(this.#cursor);
  }
}
