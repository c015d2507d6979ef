// The picture on the screen as a file. The boards draw it with the code that draws the screen.

import { ask } from "./asking/ask.js";
import { INK, MARK, QUIET } from "./boards/colours.js";
import { Recorder } from "./boards/recorder.js";
import { drawn } from "./dom.js";
import { onStage } from "./stage.js";

const BOARD = [720, 560]; // the most that a board takes, in pixels
const PNG_SCALE = 2.5;
const ANCHORS = { left: "start", center: "middle", right: "end" };

// A blob in the format, or null if it could not be made.
export async function figure(format) {
  const drawing = compose(onStage());
  if (format === "pdf") {
    const reply = await ask("figure", drawing);
    return reply && decoded(reply.content);
  }
  const svg = new XMLSerializer().serializeToString(asSvg(drawing));
  return format === "svg" ? new Blob([svg], { type: "image/svg+xml" }) : asPng(svg, drawing);
}

export const decoded = (base64) => new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]);

// The boards side by side, each under its caption, and the scale of colours below them.
function compose({ boards, aspect, legend }) {
  const pen = new Recorder(boards[0].canvas);
  const em = (pen.em = 16);
  const [across, down] = [BOARD[0], Math.min(BOARD[1], BOARD[0] * aspect)];
  const [width, height] = [across * boards.length, down + 7 * em];
  pen.box([0, 0, width, height], "white");
  boards.forEach((board, place) => {
    const [title, ...notes] = board.caption.children;
    const room = across - em;
    pen.moveTo([place * across, 0, across, 4 * em]);
    pen.text(title.textContent, [across / 2, 1.4 * em], 1.2 * em, INK, { weight: 600, room });
    const note = notes.map((each) => each.textContent).join(" · ");
    if (note) pen.text(note, [across / 2, 2.9 * em], em, notes[0].matches(".marked") ? MARK : QUIET, { room });
    board.drawWith(pen.moveTo([place * across + em, 4 * em, across - 2 * em, down]));
  });
  if (legend) drawLegend(pen.moveTo([width / 2, height - 1.5 * em, 0, 0]), legend);
  return { width, height, marks: pen.marks, font: pen.fontFamily };
}

function drawLegend(pen, { name, ends, shades }) {
  const { em } = pen;
  const step = (12 * em) / shades.length;
  shades.forEach(({ fill }, place) => pen.box([place * step - 6 * em, -0.3 * em, step + 0.5, 0.6 * em], fill));
  pen.text(`${name}\u2003${ends[0]}`, [-6.5 * em, 0], 0.9 * em, QUIET, { align: "right" });
  pen.text(ends[1], [6.5 * em, 0], 0.9 * em, QUIET, { align: "left" });
}

function asSvg({ width, height, marks, font }) {
  const style = { "font-family": font, "stroke-linecap": "round", "stroke-linejoin": "round" };
  const svg = drawn("svg", { width, height, viewBox: `0 0 ${width} ${height}`, ...style });
  for (const { kind, points, colour, thickness, text, size, bold, align } of marks) {
    const [[x, y]] = points;
    const lettering = { x, y, dy: "0.35em", "font-size": size, "font-weight": bold ? 700 : 400 };
    if (kind === "text") svg.append(drawn("text", { ...lettering, fill: colour, "text-anchor": ANCHORS[align] }, text));
    else if (kind === "shape") svg.append(drawn("polygon", { points: points.join(" "), fill: colour }));
    else
      svg.append(
        drawn("polyline", { points: points.join(" "), fill: "none", stroke: colour, "stroke-width": thickness }),
      );
  }
  return svg;
}

async function asPng(svg, { width, height }) {
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const canvas = new OffscreenCanvas(PNG_SCALE * width, PNG_SCALE * height);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}
