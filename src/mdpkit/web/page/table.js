// The states as a table, which can be searched and sorted.

import { element, find } from "./dom.js";
import { update } from "./settings.js";
import { count, decimal, say } from "./words.js";

const MOST_ROWS = 200;

const search = find("#search");
let view; // { model, pictures }
let selected;
let order = { column: 0, way: 1 };

// Letter case, spaces and brackets do not count, so "3,4" finds the state (3, 4).
const plain = (text) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s()[\]'"]/g, "");

export function showTable(shown) {
  if (shown?.model.states.length !== view?.model.states.length) search.value = "";
  view = shown;
  find("#states").hidden = !view;
  if (view) draw();
}

export function selectRow(state) {
  selected = state;
  for (const row of find("#states tbody").rows) row.classList.toggle("chosen", Number(row.dataset.state) === state);
}

// Each column has a title, and a key and a text for each state. A learner stands beside the optimum.
function columns({ model, pictures }) {
  const ends = new Set(model.terminal);
  const ofPicture = ({ values, actions }, place) => {
    const title = (key) => say(place ? `table.optimal.${key}` : key);
    const chosen = (state) => actions[state].map((action) => model.actions[action]).join(", ");
    const text = (state) => (ends.has(state) ? say("table.end") : chosen(state));
    const value = (state) => Number(values[state]);
    return [
      {
        title: title(model.minimize ? "cost" : "value"),
        key: value,
        text: (state) => decimal(value(state)),
        kind: "figure",
      },
      { title: title("action"), key: text, text },
    ];
  };
  const label = { title: say("state"), key: (state) => state, text: (state) => model.states[state] };
  return [label, ...pictures.flatMap(ofPicture)];
}

// The states whose label or action holds the text. One whose label is that very text comes first.
function found([label, , action], sorting) {
  const wanted = plain(search.value);
  const matches = (state) => [label, action].some(({ text }) => plain(text(state)).includes(wanted));
  const states = [...view.model.states.keys()].filter((state) => !wanted || matches(state));
  const rows = states.map((state) => [
    state,
    sorting.key(state),
    Boolean(wanted) && plain(label.text(state)) === wanted,
  ]);
  rows.sort(([, a, exactA], [, b, exactB]) => exactB - exactA || order.way * ((a > b) - (a < b)));
  return rows.map(([state]) => state);
}

function draw() {
  const all = columns(view);
  if (order.column >= all.length) order = { column: 0, way: 1 };
  const states = found(all, all[order.column]);
  const marked = new Set(view.pictures[0].marked);
  const row = (state) =>
    element(
      "tr",
      { "data-state": state, class: marked.has(state) ? "marked" : "", onclick: () => update({ state }) },
      element("th", { scope: "row" }, element("button", { class: "plain" }, all[0].text(state))),
      ...all.slice(1).map(({ text, kind = "" }) => element("td", { class: kind }, text(state))),
    );
  find("#states thead tr").replaceChildren(...all.map(heading));
  find("#states tbody").replaceChildren(...states.slice(0, MOST_ROWS).map(row));
  const numbers = { shown: count(Math.min(states.length, MOST_ROWS)), number: count(states.length) };
  find("#found").textContent = say(states.length > MOST_ROWS ? "table.first" : "table.found", numbers);
  selectRow(selected);
}

function heading({ title, kind = "" }, column) {
  const sorted = column === order.column ? { "aria-sort": order.way > 0 ? "ascending" : "descending" } : {};
  const onclick = () => {
    order = { column, way: column === order.column ? -order.way : 1 };
    draw();
    find("#states thead tr").cells[column].firstChild.focus();
  };
  return element("th", { scope: "col", class: kind, ...sorted }, element("button", { class: "plain", onclick }, title));
}

search.oninput = draw;
search.onkeydown = ({ key }) => {
  if (key === "Enter") find("#states tbody tr")?.click();
};
