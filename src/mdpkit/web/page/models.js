// Opens a model: an example, a file that is chosen or dropped on the page, or a new grid.

import { element, find } from "./dom.js";
import { hideError, showError } from "./notices.js";
import { ask } from "./server.js";
import { canUndo, remember, settings, undo, update } from "./settings.js";
import { say } from "./words.js";

const picker = find("#model");
const ownFile = element("option", { value: "" });
const examples = element("optgroup", {});
let mostBytes;

export function offerModels(catalogue) {
  const option = (name) => element("option", { value: name, title: catalogue.examples[name] ?? "" }, name);
  examples.append(...Object.keys(catalogue.examples).map(option));
  picker.append(ownFile, examples, element("optgroup", { label: "Gymnasium" }, ...catalogue.gymnasium.map(option)));
  mostBytes = catalogue.most_bytes;
}

export function refreshModels() {
  const listed = [...picker.options].some(({ value }) => value === settings.model);
  const name = settings.model.replace(/:(zip|held):[^:]*$/, "");
  Object.assign(ownFile, { hidden: listed, disabled: listed, textContent: name });
  picker.value = listed ? settings.model : "";
  examples.label = say("model.examples");
  document.title = `${settings.view === "cartpole" ? "CartPole" : name} · mdpkit`;
  find("#undo").disabled = !canUndo();
}

function open(reply) {
  if (!reply) return;
  hideError();
  remember();
  const view = settings.view === "cartpole" ? "model" : settings.view;
  update({ model: reply.model, view, set: {}, state: undefined, step: undefined, steps: undefined });
}

async function openFile(file) {
  if (file.size > mostBytes) return showError(say("error.large", { name: file.name, most: mostBytes >> 20 }));
  const reader = new FileReader();
  reader.onerror = () => showError(say("error.unreadable", { name: file.name }));
  reader.onload = async () => open(await ask("open", { name: file.name, content: reader.result.split(",")[1] }));
  reader.readAsDataURL(file);
}

picker.onchange = () => open({ model: picker.value });
find("#new-grid").onclick = async () => open(await ask("new-grid", {}));
find("#open").onclick = () => find("#file").click();
find("#file").onchange = ({ target }) => {
  if (target.files.length) openFile(target.files[0]);
  target.value = ""; // or the same file could not be chosen again
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) openFile(event.dataTransfer.files[0]);
};

find("#undo").onclick = undo;
document.addEventListener("keydown", (event) => {
  const undoing = (event.ctrlKey || event.metaKey) && event.key === "z";
  if (undoing && !event.target.matches(".number") && settings.view !== "cartpole") undo();
});
