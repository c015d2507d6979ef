// The middle of the page: one board, or a learner's beside the optimum's, with their captions and colours.

import { Board } from "./boards/board.js";
import { Colours } from "./boards/colours.js";
import { check, element, find, listFigures } from "./dom.js";
import { isPainting, paint } from "./panel/painting.js";
import { update } from "./settings.js";
import { selectRow, showTable } from "./table.js";
import { brief, count, decimal, learnerName, say, writerFor } from "./words.js";

const boards = [...document.querySelectorAll("#boards .board")].map(
  (figure) => new Board(figure, { point, press, move }),
);
let shape = [1, 1]; // of one board: its height and width, in any unit
let shown = {}; // { scene, asked, show, legend }

// `asked` is what the user has chosen to see. By default, and where the model has no such view, it gets its usual one.
export function showStage(scene, asked) {
  if (scene === shown.scene && asked === shown.asked) return;
  const { model, pictures } = scene;
  const show = offerViews(model, asked);
  shown = { scene, asked, show };
  find("#certificate").hidden = pictures?.[0].kind !== "optimum";
  find("#stage").classList.toggle("tabular", show === "table");
  showTable(pictures && show === "table" ? scene : undefined);
  if (!pictures) return;
  const colours = new Colours(scene);
  const { kind, shape: cells } = model.arrangement;
  shape = kind === "grid" ? cells : [3, 4];
  boards[1].figure.hidden = pictures.length < 2 || show === "table";
  arrange();
  pictures.forEach((picture, place) => {
    boards[place].caption.replaceChildren(...caption(picture, scene));
    boards[place].show({ model, picture: show === "q" ? picture : { ...picture, q: undefined }, colours, show });
  });
  showLegend((shown.legend = legend(model, colours)));
  point();
  showCertificate(scene);
}

// The boards as they are on the screen, for a figure; or nothing if none is.
export function onStage() {
  if (!shown.scene?.pictures || shown.show === "table") return undefined;
  return { boards: boards.slice(0, shown.scene.pictures.length), aspect: shape[0] / shape[1], legend: shown.legend };
}

export function selectState(state) {
  for (const board of boards) board.select(state);
  selectRow(state);
}

function offerViews(model, asked) {
  const views = model?.arrangement.kind === "grid" ? ["values", "q", "policy", "table"] : ["values", "table"];
  const show = views.includes(asked) ? asked : model?.arrangement.crowded ? "table" : "values";
  find("#show").hidden = !model;
  for (const radio of find("#show").querySelectorAll("input"))
    radio.parentElement.hidden = !views.includes(radio.value);
  check(find("#show"), show);
  return show;
}

function showCertificate({ model, start_value, error_bound }) {
  const quantity = `${model.has_start ? "" : "mean-"}${model.minimize ? "cost" : "value"}`;
  listFigures(find("#certificate"), [
    [say(`certificate.${quantity}`), decimal(start_value)],
    [say("certificate.bound"), error_bound ? `≤ ${brief(error_bound, 2, { roundingMode: "ceil" })}` : "0"],
    [say("certificate.states"), count(model.states.length)],
  ]);
}

function caption({ kind, number, marked }, { algorithm, timeline }) {
  const title = say(`board.${kind}`, { number: count(number), learner: learnerName(algorithm) });
  const tally = { improvement: "changed", learning: "wrong" }[kind];
  const none = tally === "wrong" && timeline.unreachable ? ".reachable" : ".none";
  const note = tally && say(`board.${tally}${marked.length ? "" : none}`, { number: count(marked.length) });
  const unsettled = !timeline.complete && timeline.step === timeline.numbers.length - 1;
  return [
    element("b", {}, title),
    ...(note ? [element("span", { class: marked.length ? "tally marked" : "tally" }, note)] : []),
    ...(unsettled ? [element("span", { class: "tally" }, say("board.unsettled"))] : []),
  ];
}

function legend({ minimize }, { low, high, least, most, shades, unused }) {
  const write = writerFor(Math.max(-low, high), 3);
  const ends = [(least < low ? "≤ " : "") + write(low), (most > high ? "≥ " : "") + write(high)];
  return unused ? undefined : { name: say(minimize ? "cost" : "value"), ends, shades };
}

function showLegend(legend) {
  find("#legend").hidden = !legend;
  if (!legend) return;
  const ramp = element("i", {
    style: `background: linear-gradient(to right, ${legend.shades.map(({ fill }) => fill)})`,
  });
  const [low, high] = legend.ends.map((end) => element("span", {}, end));
  find("#legend").replaceChildren(element("b", {}, legend.name), low, ramp, high);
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
