// Opens a model: an example, a file that is chosen or dropped on the page, or a new grid.

import { ask, attempt } from "../asking/ask.js";
import { element, find } from "../dom.js";
import { edit, inTurn } from "../history.js";
import { hideError, showError } from "../notices.js";
import { settings } from "../settings.js";
import { say } from "../words.js";
import { chooseReading } from "./reading.js";

const picker = find("#model");
const ownFile = element("option", { value: "" });
let mostBytes;
let last; // { model, file }: the file that was opened last, with the choices that it was read by

export function offerModels({ models, suffixes, most_bytes }) {
  const option = ([name, title]) => element("option", { value: name, title }, name);
  const group = ([kind, names]) => element("optgroup", { "data-kind": kind }, ...Object.entries(names).map(option));
  picker.append(ownFile, ...Object.entries(models).map(group));
  find("#file").accept = suffixes.join(",");
  mostBytes = most_bytes;
}

export function refreshModels() {
  const listed = [...picker.options].some(({ value }) => value === settings.model);
  const name = settings.model.replace(/:(zip|held):[^:]*$/, "").replace(/(\.[a-z]{3,7})\.(toml|npz)$/i, "$1");
  Object.assign(ownFile, { hidden: listed, disabled: listed, textContent: name });
  picker.value = listed ? settings.model : "";
  for (const group of picker.querySelectorAll("optgroup")) group.label = say(`model.${group.dataset.kind}`);
  document.title = `${settings.view === "cartpole" ? "CartPole" : name} · mdpkit`;
  find("#read-again").hidden = last?.model !== settings.model || !/\.(csv|tsv|txt|xlsx)$/i.test(name);
}

function open(reply, file) {
  if (!reply) return;
  hideError();
  if (file) last = { model: reply.model, file };
  inTurn(() => {
    const view = settings.view === "cartpole" ? "model" : settings.view;
    edit({ model: reply.model, view, set: {}, state: undefined, step: undefined, steps: undefined });
  });
}

function readFile(file) {
  if (file.size > mostBytes) return showError(say("notice.large", { name: file.name, most: mostBytes >> 20 }));
  const reader = new FileReader();
  reader.onerror = () => showError(say("notice.unreadable", { name: file.name }));
  reader.onload = () => openFile({ name: file.name, content: reader.result.split(",")[1] });
  reader.readAsDataURL(file);
}

async function openFile(file) {
  hideError();
  const { reply, error } = await attempt("open", file);
  if (error && !(await chooseReading(file, error, open))) showError(error);
  open(reply, file);
}

picker.onchange = () => open({ model: picker.value });
find("#new-grid").onclick = async () => open(await ask("new-grid", {}));
find("#open").onclick = () => find("#file").click();
find("#read-again").onclick = () => chooseReading({ ...last.file }, undefined, open);
find("#file").onchange = ({ target }) => {
  if (target.files.length) readFile(target.files[0]);
  target.value = ""; // or the same file could not be chosen again
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) readFile(event.dataTransfer.files[0]);
};
