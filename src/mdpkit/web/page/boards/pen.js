// Draws on a canvas that fills its parent, sharply at any zoom.

export class Pen {
  constructor(canvas) {
    const { clientWidth: width, clientHeight: height } = canvas.parentElement;
    const { fontSize, fontFamily } = getComputedStyle(canvas);
    Object.assign(this, { width, height, em: parseFloat(fontSize), fontFamily, context: canvas.getContext("2d") });
  }

  // Begins a new picture.
  clear() {
    const {
      width,
      height,
      context: { canvas },
    } = this;
    const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.context.clearRect(0, 0, width, height);
    this.context.lineJoin = this.context.lineCap = "round";
    this.context.textBaseline = "middle";
    return this;
  }

  box([x, y, width, height], fill, radius = 0) {
    this.context.fillStyle = fill;
    if (radius < 2) return this.context.fillRect(x, y, width, height); // which is far quicker
    this.context.beginPath();
    this.context.roundRect(x, y, width, height, radius);
    this.context.fill();
  }

  frame([x, y, width, height], colour, thickness, radius = 0) {
    this.context.beginPath();
    this.context.roundRect(x, y, width, height, radius);
    this.#stroke(colour, thickness);
  }

  disc([x, y], radius, fill) {
    this.box([x - radius, y - radius, 2 * radius, 2 * radius], fill, radius);
  }

  line(points, colour, thickness, dashes = []) {
    this.#trace(points);
    this.context.setLineDash(dashes);
    this.#stroke(colour, thickness);
    this.context.setLineDash([]);
  }

  shape(points, fill) {
    this.#trace(points);
    this.context.fillStyle = fill;
    this.context.fill();
  }

  // An arrowhead with its tip at a point, facing along a unit vector.
  head([x, y], [across, down], length, fill, breadth = 0.62) {
    const [backX, backY, half] = [x - across * length, y - down * length, breadth * length];
    this.shape(
      [
        [x, y],
        [backX - down * half, backY + across * half],
        [backX + down * half, backY - across * half],
      ],
      fill,
    );
  }

  // Text that is made smaller, and then cut short, if it is wider than `room`. Gives its width.
  text(text, [x, y], size, fill, { weight = 400, align = "center", room = Infinity } = {}) {
    let width = this.measure(text, size, weight);
    if (width > room) width = this.measure(text, (size *= Math.max(0.72, (0.98 * room) / width)), weight);
    if (width > room) text = `${[...text].slice(0, Math.max(1, (text.length * room) / width - 1.5)).join("")}…`;
    this.write(text, [x, y], fill, align);
    return Math.min(width, room);
  }

  // Text in the size and weight that were measured last.
  write(text, [x, y], fill, align) {
    this.context.fillStyle = fill;
    this.context.textAlign = align;
    this.context.fillText(text, x, y + 0.05 * this.size);
  }

  measure(text, size, weight = 400) {
    Object.assign(this, { size: Math.round(2 * size) / 2, weight });
    const font = `${weight} ${this.size}px ${this.fontFamily}`;
    if (font !== this.font) this.context.font = this.font = font;
    return this.context.measureText(text).width;
  }

  // Text on a rounded patch, centred on a point.
  badge(text, [x, y], size, fill, ink, weight = 600) {
    const width = this.measure(text, size, weight) + 0.9 * size;
    this.box([x - width / 2, y - 0.7 * size, width, 1.4 * size], fill, 0.7 * size);
    this.text(text, [x, y], size, ink, { weight });
  }

  #trace(points) {
    this.context.beginPath();
    for (const [x, y] of points) this.context.lineTo(x, y);
  }

  #stroke(colour, thickness) {
    this.context.strokeStyle = colour;
    this.context.lineWidth = thickness;
    this.context.stroke();
  }
}

export const inset = ([x, y, width, height], by) => [x + by, y + by, width - 2 * by, height - 2 * by];

// The point at these shares of a box's width and height.
export const within = ([x, y, width, height], across = 0.5, down = 0.5) => [x + across * width, y + down * height];

// The names of some actions, or of the first and how many more there are.
export function actionList({ model, picture }, state) {
  const names = picture.actions[state].map((action) => model.actions[action]);
  return names.length > 3 ? `${names[0]} +${names.length - 1}` : names.join(", ");
}
