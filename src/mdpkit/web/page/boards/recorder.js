// A pen that keeps what is drawn as a list of polygons, lines and texts, from which a file is made.

import { Pen } from "./pen.js";

const ARC_POINTS = 7; // on each rounded corner

export class Recorder extends Pen {
  marks = [];
  origin = [0, 0];

  // The next drawing fills this part of the figure.
  moveTo([left, top, width, height]) {
    Object.assign(this, { origin: [left, top], width, height });
    return this;
  }

  box(box, fill, radius = 0) {
    this.shape(outline(box, radius), fill);
  }

  frame(box, colour, thickness, radius = 0) {
    const points = outline(box, radius);
    this.line([...points, points[0]], colour, thickness);
  }

  line(points, colour, thickness) {
    if (points.length) this.#keep("line", points, colour, { thickness });
  }

  shape(points, fill) {
    this.#keep("shape", points, fill);
  }

  write(text, point, fill, align) {
    this.#keep("text", [point], fill, { text, align, size: this.size, bold: this.weight > 500 });
  }

  #keep(kind, points, colour, details) {
    const placed = points.map((point) => point.map((at, axis) => Math.round(100 * (at + this.origin[axis])) / 100));
    this.marks.push({ kind, points: placed, colour: colour === "white" ? "#ffffff" : colour, ...details });
  }
}

// The points around a box. `radius` may be one for each corner, clockwise from the top left.
function outline([x, y, width, height], radius) {
  return [
    [0, 0],
    [1, 0],
    [1, 1],
    [0, 1],
  ].flatMap(([right, low], corner) => {
    const round = Math.min(radius[corner] ?? radius, width / 2, height / 2);
    const centre = [x + (right ? width - round : round), y + (low ? height - round : round)];
    return Array.from({ length: round > 0 ? ARC_POINTS : 1 }, (_, point) => {
      const angle = (Math.PI / 2) * (corner + 2 + point / (ARC_POINTS - 1));
      return [centre[0] + round * Math.cos(angle), centre[1] + round * Math.sin(angle)];
    });
  });
}
