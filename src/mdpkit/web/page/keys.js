// The keys that act on the whole page, whichever control has the focus.

import { redo, undo } from "./history.js";
import { settings } from "./settings.js";

const FREE_TEXT = "input.text"; // a search or an answer, which keeps the browser's own undo

// The browser has one undo for all the boxes in a page. It would change a box that the user has long left.
document.addEventListener("beforeinput", (event) => {
  const own = event.target.matches(FREE_TEXT) && event.target === document.activeElement;
  if (event.inputType.startsWith("history") && !own) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey) undoOrRedo(event);
  // A presenter's remote control sends these. They step along a timeline, and must never change the model.
  else if (["PageUp", "PageDown"].includes(event.key) && event.target.matches("select, [type=range]")) {
    event.preventDefault();
  }
});

function undoOrRedo(event) {
  const { key, code, shiftKey, altKey, target } = event;
  const letter = /^[a-z]$/i.test(key) ? key.toLowerCase() : code.replace("Key", "").toLowerCase();
  if (!["z", "y"].includes(letter) || altKey || target.matches(`${FREE_TEXT}, dialog *`)) return;
  event.preventDefault();
  const backwards = letter === "z" && !shiftKey;
  if (target.matches(".number") && "before" in target.dataset) {
    if (backwards) dropTyping(target);
  } else if (settings.view !== "cartpole") (backwards ? undo : redo)();
}

function dropTyping(box) {
  box.value = box.dataset.before;
  delete box.dataset.before;
}
