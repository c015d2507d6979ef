// One state at the moment shown: its Q values, and its Bellman backup with the numbers put in.

import { element, find } from "./dom.js";
import { Channel } from "./asking/ask.js";
import { moment } from "./settings.js";
import { count, decimal, say } from "./words.js";

const CROWD = 8; // among more actions than this, only the chosen one is written out at first
const models = new WeakMap(); // that each question is about

const channel = new Channel("backup", {
  onReply: (backup, question) => show(backup, models.get(question)),
  onError: clear,
  onCancel: clear,
});

export function refreshInspector({ model }, state) {
  if (state === undefined) {
    channel.reset();
    return clear();
  }
  const question = { ...moment(), state };
  models.set(question, model);
  channel.request(question);
}

function clear(message = "") {
  find("#state").replaceChildren();
  find("#backup").replaceChildren();
  find("#story").textContent = message;
}

function show(backup, model) {
  const { kind, number, state, actions, chosen, working } = backup;
  const heading = element("p", { class: "state" }, element("b", {}, model.states[state]), valueOf(backup));
  find("#state").replaceChildren(heading, ...(actions.length && kind !== "start" ? [table(backup, model)] : []));
  const [list, best] = [find("#state .actions"), find("#state .chosen")];
  if (best) list.scrollTop = best.offsetTop - list.clientHeight / 2;
  const ending = model.minimize ? "terminal-cost" : "terminal";
  const story = actions.length === 0 ? ending : working || kind === "start" ? kind : "many";
  find("#story").textContent = say(`backup.${story}`, { number: count(number), before: count(number - 1) });
  find("#backup").innerHTML = working ?? ""; // in which the library has escaped the user's text
  // After the general formula comes a block for each action. The first chosen is shown in full.
  const blocks = [...find("#backup").querySelectorAll(".equations")].slice(1, 1 + actions.length);
  for (const block of blocks) block.classList.add("action", blocks.length > CROWD ? "crowded" : "listed");
  blocks[chosen.indexOf(true)]?.classList.add("chosen");
}

function valueOf({ kind, number, value }) {
  const marks = { optimum: ["sup", "*"], start: ["sub", 0], sweep: ["sub", number], learning: ["sub", ""] };
  const [tag, mark] = marks[kind] ?? ["sup", "π"];
  return element("span", { class: "value" }, element("i", {}, "V"), element(tag, {}, mark), ` = ${decimal(value)}`);
}

// Each action's Q as a bar. A learner's stands beside the true one.
function table({ kind, actions, q, chosen, optimal_q, optimal }, model) {
  const learning = kind === "learning";
  const finite = q.map(Number).filter(Number.isFinite);
  const low = finite.reduce((a, b) => Math.min(a, b), 0);
  const high = finite.reduce((a, b) => Math.max(a, b), 0);
  const at = (value) => (100 * (Math.min(Math.max(value, low), high) - low)) / (high - low || 1);
  const figure = (value, best) => element("td", { class: best ? "best" : "" }, decimal(value));
  const row = (action, place) => {
    const [from, to] = [at(Math.min(q[place], 0)), at(Math.max(q[place], 0))];
    const bar = element("i", { style: `margin-left: ${from}%; width: ${to - from}%` });
    return element(
      "tr",
      { class: chosen[place] ? "chosen" : "" },
      element("th", { scope: "row" }, model.actions[action]),
      element("td", { class: "bar" }, bar),
      figure(q[place], chosen[place]),
      learning && figure(optimal_q[place], optimal[place]),
    );
  };
  const titles = [say("action"), "", ...(learning ? [say("backup.learned"), "Q*"] : [kind === "optimum" ? "Q*" : "Q"])];
  const head = element("tr", {}, ...titles.map((title) => element(title ? "th" : "td", {}, title)));
  const sections = [element("thead", {}, head), element("tbody", {}, ...actions.map(row))];
  return element("div", { class: "actions" }, element("table", { class: "q" }, ...sections));
}
