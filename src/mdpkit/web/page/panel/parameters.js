// The sliders and switches of a model.

import { element, fill, find } from "../dom.js";
import { edit } from "../history.js";
import { settings } from "../settings.js";
import { fromTyped, knows, say, toTyped } from "../words.js";

let layout;
let showers = [];

export function setParameter(name, value, gesture) {
  edit({ set: { ...settings.set, [name]: String(value) } }, gesture);
}

// `current` is false while newer settings are on their way, and the controls are then left where the user has them.
export function showParameters(model, current) {
  find("#parameters").hidden = !model;
  if (!model) return;
  const { controls, minimize, arrangement } = model;
  const kinds = controls.map(({ name, choices, measures, checked }) => [name, choices, measures, typeof checked]);
  const wanted = JSON.stringify([settings.lang, minimize, arrangement.paintable, kinds]);
  const rebuilt = wanted !== layout;
  if (rebuilt) {
    layout = wanted;
    const made = controls.map((control) => {
      const key = `parameter.${minimize && control.name === "step_reward" ? "step_cost" : control.name}`;
      const ours = (arrangement.paintable || control.name === "discount" || control.measures) && knows(key);
      const make = control.measures ? objective : control.choices ? menu : "checked" in control ? toggle : slider;
      return make(control, ours ? say(key) : control.name);
    });
    find("#controls").replaceChildren(...made.map(({ node }) => node));
    showers = made.map(({ show }) => show);
  }
  if (current || rebuilt) controls.forEach((control, place) => showers[place](control));
}

function slider({ name }, title) {
  const range = element("input", { type: "range", name, "aria-label": title });
  const box = element("input", { class: "number", name: `${name}-typed`, placeholder: "?", autocomplete: "off" });
  let drag = {}; // one drag is one change to undo
  range.oninput = () => {
    box.value = toTyped(range.value);
    setParameter(name, range.value, drag);
  };
  range.onchange = range.onblur = () => (drag = {});
  box.onchange = () => setParameter(name, fromTyped(box.value));
  return {
    node: element("div", { class: "slider" }, field(title, box), range),
    show({ value, text, low, high, step }) {
      Object.assign(range, { min: low, max: high, step });
      range.value = value ?? high;
      fill(box, toTyped(text));
    },
  };
}

function menu({ name, choices }, title) {
  const options = choices.map((value) => element("option", { value }, say(`choice.${value}`)));
  const select = element("select", { name, onchange: () => setParameter(name, select.value) }, ...options);
  return { node: field(title, select), show: ({ value }) => (select.value = value) };
}

// The empty choice leaves the objective as the file has it.
function objective({ name, measures }, title) {
  const option = (sense, measure) =>
    element("option", { value: `${sense} ${measure}` }, say(`choice.${sense}`, { measure }));
  const options = measures.flatMap((measure) => [option("minimize", measure), option("maximize", measure)]);
  const select = element("select", { name }, element("option", { value: "" }, say("choice.own")), ...options);
  select.onchange = () => {
    const { [name]: _, ...others } = settings.set;
    edit({ set: select.value ? { ...others, [name]: select.value } : others });
  };
  return { node: field(title, select), show: ({ value }) => (select.value = value) };
}

function toggle({ name }, title) {
  const box = element("input", { type: "checkbox", name, onchange: () => setParameter(name, box.checked) });
  return { node: field(title, box), show: ({ checked }) => (box.checked = checked) };
}

const field = (title, input) => element("label", { class: "field" }, element("span", {}, title), input);

find("#reset").onclick = () => edit({ set: {} });
