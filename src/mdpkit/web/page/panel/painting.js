// The brushes, and the size of a grid.

import { ask } from "../asking/ask.js";
import { check, fill, find } from "../dom.js";
import { edit, inTurn, isEditing } from "../history.js";
import { hideError } from "../notices.js";
import { settings, variant } from "../settings.js";
import { fromTyped, relabel } from "../words.js";

const sizes = [find("#rows"), find("#columns")];
let shape; // of the grid on show
let stroke; // stands for the stroke being made, which is one change to undo
let unsent; // the cells of that stroke that are waiting their turn

const brush = () => find("#brush :checked").value;
export const isPainting = () => !find("#painting").hidden && brush() !== "inspect";

// `current` is false while newer settings are on their way, and the size boxes are then left as the user has them.
export function showBrushes(model, current) {
  find("#painting").hidden = !model?.arrangement.paintable;
  showPointer();
  if (find("#painting").hidden) return;
  const amount = model.minimize ? "cost" : "reward";
  relabel(find("#brush [value=reward] ~ span"), `brush.${amount}`);
  relabel(find("#amount").previousElementSibling, `paint.${amount}`);
  shape = model.arrangement.shape;
  if (current && !isEditing()) showSize();
}

export function limitSize(most) {
  for (const box of sizes) box.max = most;
}

function showSize() {
  sizes.forEach((box, axis) => fill(box, shape[axis]));
}

// Brushes a cell. `begins` is true for the first of a stroke.
export function paint(cell, begins) {
  if (begins) [stroke, unsent] = [{}, undefined];
  if (unsent) return unsent.push(cell);
  const [cells, gesture] = [(unsent = [cell]), stroke];
  const fields = { brush: brush(), reward: fromTyped(find("#amount").value), cells };
  inTurn(() => {
    if (unsent === cells) unsent = undefined;
    return change("paint", fields, gesture);
  });
}

// Gives whether the change could be made.
async function change(name, fields, gesture) {
  const { model, set } = settings;
  const reply = await ask(name, { ...variant(), ...fields });
  if (reply?.model && model === settings.model) {
    // The new file holds the settings that were sent. Any made since then still apply.
    edit({ model: reply.model, set: set === settings.set ? {} : settings.set, state: undefined }, gesture);
  }
  return Boolean(reply);
}

function showPointer() {
  find("#boards").classList.toggle("painting", isPainting());
}

find("#brush").onchange = showPointer;
find("#amount").oninput = () => hideError("paint");
for (const box of sizes) {
  box.onchange = () => {
    const size = { [box.id]: Number(box.value) };
    inTurn(async () => (await change("resize", size)) || showSize());
  };
}

// On a board, the digits pick the brushes in order.
find("#boards").addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey }) => {
  const radio = /^\d$/.test(key) && document.querySelectorAll("#brush input")[key - 1];
  if (!radio || ctrlKey || metaKey || altKey) return;
  check(find("#brush"), radio.value);
  showPointer();
});
