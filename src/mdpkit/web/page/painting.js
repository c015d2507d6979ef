// The brushes, and the size of a grid.

import { check, fill, find } from "./dom.js";
import { ask } from "./server.js";
import { remember, settings, update, variant } from "./settings.js";
import { fromTyped } from "./words.js";

const edits = []; // each is made on the model that the one before it gave
let editing = false;

const brush = () => find("#brush :checked").value;
export const isPainting = () => !find("#painting").hidden && brush() !== "inspect";

export function showBrushes(arrangement) {
  find("#painting").hidden = !arrangement?.paintable;
  if (arrangement?.paintable) {
    fill(find("#rows"), arrangement.shape[0]);
    fill(find("#columns"), arrangement.shape[1]);
  }
  showPointer();
}

// Brushes a cell. `begins` is true for the first of a stroke, which is one change to undo.
export function paint(cell, begins) {
  const last = edits.at(-1);
  if (!begins && last?.name === "paint") return last.fields.cells.push(cell);
  edit("paint", { brush: brush(), reward: fromTyped(find("#amount").value), cells: [cell] }, begins);
}

async function edit(name, fields, begins) {
  edits.push({ name, fields, begins });
  if (editing) return;
  editing = true;
  for (let next = edits.shift(); next; next = edits.shift()) {
    const { model, set } = settings;
    const reply = await ask(next.name, { ...variant(), ...next.fields });
    if (!reply || model !== settings.model) break;
    if (next.begins) remember();
    // The new file holds the settings that were sent. Any made since then still apply.
    update({ model: reply.model, set: set === settings.set ? {} : settings.set, state: undefined });
  }
  edits.length = 0;
  editing = false;
}

function showPointer() {
  find("#boards").classList.toggle("painting", isPainting());
}

find("#brush").onchange = showPointer;
find("#rows").onchange = find("#columns").onchange = () =>
  edit("resize", { rows: Number(find("#rows").value), columns: Number(find("#columns").value) }, true);

// On a board, the digits pick the brushes in order.
find("#boards").addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey }) => {
  const radio = /^\d$/.test(key) && document.querySelectorAll("#brush input")[key - 1];
  if (!radio || ctrlKey || metaKey || altKey) return;
  check(find("#brush"), radio.value);
  showPointer();
});
