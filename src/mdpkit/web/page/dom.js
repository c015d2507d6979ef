// Makes and finds elements. Text given here stays text.

export const find = (selector) => document.querySelector(selector);

export const element = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const drawn = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child !== false && child != null));
  return node;
}

export function check(group, value) {
  for (const radio of group.querySelectorAll("input")) radio.checked = radio.value === value;
}

// A box that is being typed in is left alone. Until the typing is entered, `data-before` holds what it said before.
export function fill(input, value) {
  if (input === document.activeElement && "before" in input.dataset) input.dataset.before = value;
  else input.value = value;
}

const startTyping = ({ target, inputType }) =>
  target.matches(".number") && !inputType.startsWith("history") && (target.dataset.before ??= target.value);
document.addEventListener("beforeinput", startTyping, true);
for (const type of ["change", "blur"])
  document.addEventListener(type, ({ target }) => delete target.dataset?.before, true);

// Fills a <dl> with pairs of a name and a figure.
export function listFigures(list, pairs) {
  const entry = ([name, figure]) => element("div", {}, element("dt", {}, name), element("dd", {}, figure));
  list.replaceChildren(...pairs.map(entry));
}

export const clamp = (number, low, high) => Math.min(Math.max(number, low), high);
