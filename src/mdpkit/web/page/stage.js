// The middle of the page: one board, or a learner's beside the optimum's, with their captions and colours.

import { Board } from "./boards/board.js";
import { Colours } from "./boards/colours.js";
import { element, find, listFigures } from "./dom.js";
import { isPainting, paint } from "./painting.js";
import { update } from "./settings.js";
import { brief, count, decimal, learnerName, say, writerFor } from "./words.js";

const boards = [...document.querySelectorAll("#boards .board")].map(
  (figure) => new Board(figure, { point, press, move }),
);
let shape = [1, 1]; // of one board: its height and width, in any unit

export function showStage({ model, pictures, scale, ...scene }, show) {
  find("#show").hidden = model?.arrangement.kind !== "grid";
  find("#certificate").hidden = pictures?.[0].kind !== "optimum";
  if (!pictures) return;
  const ends = new Set(model.terminal);
  const colours = new Colours(
    scale,
    pictures.flatMap(({ values }) => values.filter((_, state) => !ends.has(state))),
  );
  const { kind, shape: cells } = model.arrangement;
  shape = kind === "grid" ? cells : [3, 4];
  boards[1].figure.hidden = pictures.length < 2;
  arrange();
  pictures.forEach((picture, place) => {
    boards[place].caption.replaceChildren(...caption(picture, scene));
    boards[place].show({ model, picture, colours, show });
  });
  showLegend(model, colours);
  point();
  listFigures(find("#certificate"), [
    [say(model.minimize ? "certificate.cost" : "certificate.value"), decimal(scene.start_value)],
    [say("certificate.bound"), scene.error_bound ? `≤ ${brief(scene.error_bound, 2, { roundingMode: "ceil" })}` : "0"],
    [say("certificate.states"), count(model.states.length)],
  ]);
}

export function selectState(state) {
  for (const board of boards) board.select(state);
}

function caption({ kind, number, marked }, { training, timeline }) {
  const title = kind === "learning" ? learnerName(training.algorithm) : say(`board.${kind}`, { number: count(number) });
  const tally = { improvement: "changed", learning: "wrong" }[kind];
  const note = tally && say(`board.${tally}${marked.length ? "" : ".none"}`, { number: count(marked.length) });
  const unsettled = !timeline.complete && timeline.step === timeline.numbers.length - 1;
  return [
    element("b", {}, title),
    ...(note ? [element("span", { class: marked.length ? "tally marked" : "tally" }, note)] : []),
    ...(unsettled ? [element("span", { class: "tally" }, say("board.unsettled"))] : []),
  ];
}

function showLegend({ minimize }, colours) {
  const ramp = element("i", { style: `background: ${colours.gradient}` });
  const end = (value, beyond) => element("span", {}, beyond, writerFor(Math.max(-colours.low, colours.high), 3)(value));
  const ends = [
    end(colours.low, colours.least < colours.low && "≤ "),
    end(colours.high, colours.most > colours.high && "≥ "),
  ];
  find("#legend").hidden = colours.unused;
  find("#legend").replaceChildren(element("b", {}, say(minimize ? "cost" : "value")), ends[0], ramp, ends[1]);
}

// Two boards go side by side or one above the other, whichever leaves them larger.
function arrange() {
  const { clientWidth: width, clientHeight: height } = find("#boards");
  const size = (across, down) => Math.min((height / down - 40) / shape[0], width / across / shape[1]);
  const tallest = boards[1].figure.hidden ? size(1, 1) : Math.max(size(1, 2), size(2, 1));
  find("#boards").classList.toggle("stacked", size(1, 2) > size(2, 1));
  find("#boards").style.setProperty("--height", `${tallest * shape[0] + 8}px`); // so that a caption stays by its board
}

// Says in words what is under the pointer or the keyboard's cursor.
function point(board, spot) {
  let reading = say(isPainting() ? "hint.paint" : "hint.inspect");
  if (spot !== undefined) {
    const { model, picture } = board.view;
    const state = model.arrangement.states[spot];
    const actions = picture.actions[state]?.map((action) => model.actions[action]).join(", ");
    if (state >= 0)
      reading = [model.states[state], decimal(picture.values[state]), actions].filter(Boolean).join(" · ");
    else if (model.arrangement.kind === "grid") reading = say("brush.wall");
  }
  find("#reading").textContent = reading;
}

function press(board, spot, begins) {
  if (isPainting()) paint(spot, begins);
  else move(board, spot);
}

function move(board, spot) {
  const state = board.view.model.arrangement.states[spot];
  if (state >= 0) update({ state });
}

new ResizeObserver(arrange).observe(find("#boards"));
