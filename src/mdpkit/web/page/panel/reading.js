// A dialog in which the user says how to read a file: its sheet, its encoding and its columns.

import { ask, attempt } from "../asking/ask.js";
import { element, find } from "../dom.js";
import { say } from "../words.js";

const ROLES = ["state", "action", "next_state", "probability", "reward", "cost"];

const dialog = find("#reader");
const form = dialog.querySelector("form");
let file; // its name and content, and the choices made
let onOpen;

// Gives false, and shows nothing, if the file's format has nothing to choose.
export async function chooseReading(chosen, problem, opened) {
  [file, onOpen] = [chosen, opened];
  if (!(await showPreview())) return false;
  find("#reader h2").textContent = file.name;
  showProblem(problem);
  if (!dialog.open) dialog.showModal();
  return true;
}

async function showPreview() {
  const { sheets, sheet, encodings, headings, rows } = (await ask("preview", file)) ?? {};
  if (!rows) return false;
  file.sheet = sheet;
  const focused = document.activeElement.name;
  const column = (role) => menu(role, ["", ...new Set(headings)], file.columns?.[role]);
  const menus = [
    ...(sheets ? [menu("sheet", sheets, sheet)] : []),
    ...(encodings ? [menu("encoding", encodings, file.encoding)] : []),
    ...(headings ? ROLES.map(column) : []),
  ];
  find("#reader .choices").replaceChildren(...menus);
  if (dialog.open) form.elements[focused]?.focus();
  const line = (cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  find("#reader table").replaceChildren(...rows.map(line));
  return true;
}

function menu(name, values, chosen) {
  const options = values.map((value) => element("option", { value }, value || say("reader.automatic")));
  const select = element("select", { name }, ...options);
  select.value = values.includes(chosen) ? chosen : values[0];
  return element("label", { class: "field" }, element("span", {}, say(`reader.${name}`)), select);
}

function showProblem(message) {
  Object.assign(find("#reader .fault"), { textContent: message ?? "", hidden: !message });
}

form.onchange = ({ target }) => {
  showProblem();
  if (ROLES.includes(target.name)) {
    const chosen = ROLES.map((role) => [role, form.elements[role].value]);
    file.columns = Object.fromEntries(chosen.filter(([, heading]) => heading));
  } else {
    Object.assign(file, { [target.name]: target.value, columns: undefined });
    showPreview();
  }
};

form.onsubmit = async (event) => {
  event.preventDefault();
  const { reply, error } = await attempt("open", file);
  if (!reply) return showProblem(error);
  dialog.close();
  onOpen(reply, file);
};

find("#reader [type=button]").onclick = () => dialog.close();
