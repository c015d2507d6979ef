// Practice: the student fills in a variant of the exercise, has it marked, and may then read its working.

import { ask, Channel } from "./asking/ask.js";
import { element, find } from "./dom.js";
import { settings, update, variant } from "./settings.js";
import { brief, count, say } from "./words.js";

const MOST_VARIANTS = 1_000_000;

const form = find("#sheet");
const paper = find("#paper");
let asked; // the question that the sheet on show answers
let withheld;

const channel = new Channel("practice-sheet", { onReply: showSheet, onError: showNothing, onCancel: showNothing });
const marking = new Channel("practice-marks", { onReply: showMarks, onError: (message) => showScore(message) });

const boxes = () => [...paper.querySelectorAll("[name]")];
const responses = () => Object.fromEntries(boxes().map(({ name, value }) => [name, value]));
const draw = () => update({ variant: 1 + Math.floor(Math.random() * MOST_VARIANTS) });

// What was typed survives a reload, another language, and a look at another variant.
const storageKey = ({ lang, ...sheet }) => `mdpkit practice ${JSON.stringify(sheet)}`;
const stored = new Map();

function keep() {
  stored.set(storageKey(asked), responses());
  withStorage((storage) => storage.setItem(storageKey(asked), JSON.stringify(responses())));
}

const kept = () =>
  stored.get(storageKey(asked)) ?? withStorage((storage) => JSON.parse(storage.getItem(storageKey(asked))));

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return undefined; // a page inside a course site's frame may be given no storage
  }
}

export function refreshPractice() {
  if (settings.variant === undefined) return draw();
  channel.request({ ...variant(), variant: settings.variant });
}

function showSheet(reply, question) {
  [asked, withheld] = [question, reply.withheld];
  paper.innerHTML = reply.html; // in which the library has escaped the user's text
  const typed = kept() ?? {};
  for (const box of boxes()) box.value = typed[box.name] ?? "";
  find("#marking").hidden = false;
  find("#new-variant").hidden = !reply.varies;
  showScore(reply.varies ? say("practice.variant", { number: count(question.variant) }) : "");
  clearMarks();
}

function showNothing(message = "") {
  paper.replaceChildren(element("p", { class: "fault", role: "alert" }, message));
  find("#marking").hidden = true;
  clearMarks();
}

function clearMarks() {
  marking.reset();
  find("#hints").replaceChildren();
  find("#worked").replaceChildren();
  find("#show-working").hidden = true;
}

function showMarks({ score, out_of, items, hints }, question) {
  for (const box of boxes()) {
    if (box.value === question.responses[box.name]) showVerdict(box, items[box.name]);
  }
  showScore(say("practice.score", { score: brief(score, 4), points: brief(out_of, 4) }));
  find("#hints").replaceChildren(...hints.map((innerHTML) => Object.assign(element("li", {}), { innerHTML })));
  find("#show-working").hidden = withheld;
}

function showVerdict(box, { verdict = "missing", text } = {}) {
  box.parentElement.dataset.verdict = verdict;
  box.ariaInvalid = verdict === "wrong";
  box.nextElementSibling?.remove();
  if (verdict !== "missing") box.after(element("small", {}, text));
}

function showScore(text) {
  find("#score").textContent = text;
}

form.oninput = ({ target }) => {
  showVerdict(target);
  keep();
};

form.onsubmit = (event) => {
  event.preventDefault();
  marking.reset();
  marking.request({ ...asked, responses: responses() });
};

find("#new-variant").onclick = draw;
find("#show-working").onclick = async () => {
  const question = asked;
  const reply = await ask("practice-working", question);
  if (!reply || question !== asked) return;
  find("#worked").innerHTML = reply.html;
  find("#worked").scrollIntoView();
};
