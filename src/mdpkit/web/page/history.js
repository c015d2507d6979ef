// Changes to the model, which can be undone and redone.

import { settings, update } from "./settings.js";

const past = [];
const future = [];
let lastGesture;
let queue = Promise.resolve();
let waiting = 0;

const snapshot = ({ model, set, state }) => ({ model, set, state });
const identity = ({ model, set }) => JSON.stringify([model, Object.entries(set).sort()]);

export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;
export const isEditing = () => waiting > 0;

// Changes the settings. Edits with the same `gesture`, such as one drag of a slider, are undone together.
export function edit(changes, gesture) {
  if (identity(settings) !== identity({ ...settings, ...changes })) {
    if (!gesture || gesture !== lastGesture) past.push(snapshot(settings));
    future.length = 0;
    lastGesture = gesture;
  }
  update(changes);
}

// Runs a task after those before it. An edit that needs a reply is so made, or undone, in the user's own order.
export function inTurn(task) {
  waiting += 1;
  queue = queue
    .then(task)
    .catch(reportError)
    .finally(() => (waiting -= 1));
}

function travel(from, to) {
  if (!from.length) return;
  to.push(snapshot(settings));
  lastGesture = undefined;
  update(from.pop());
}

export const undo = () => inTurn(() => travel(past, future));
export const redo = () => inTurn(() => travel(future, past));
