// Everything that the user has chosen. It lives in the address, so a reload or a copied link restores it.

const COUNTS = ["step", "state", "steps", "seed", "variant", "cart_step", "cart_steps", "cart_seed"];
const WORDS = ["view", "method", "show", "algorithm", "alpha", "epsilon", "cart_algorithm", "lang", "model"];
const CHOICES = {
  view: ["model", "solution", "practice", "cartpole"],
  method: ["optimum", "value-iteration", "policy-iteration", "learning"],
  show: [undefined, "values", "q", "policy", "table"],
};
const PAUSE = 350; // milliseconds between two changes of the address; browsers refuse a flood of them

export const settings = {};
const listeners = [];
let written = 0;
let timer;

export const onChange = (listener) => listeners.push(listener);

// The model, as every question names it.
export const variant = () => ({ model: settings.model, set: settings.set, lang: settings.lang });

export function learner({ algorithm, steps, seed, alpha, epsilon } = settings) {
  return { algorithm, steps, seed, alpha, epsilon };
}

// The moment on the timeline.
export function moment() {
  const { method, step } = settings;
  return { ...variant(), method, step, ...(method === "learning" && learner()) };
}

export function update(changes) {
  Object.assign(settings, changes);
  clearTimeout(timer);
  const wait = written + PAUSE - performance.now();
  if (wait > 0) timer = setTimeout(address, wait);
  else address();
  for (const listener of listeners) listener();
}

// Brings the address up to date, and gives it.
export function address() {
  const fields = new URLSearchParams();
  for (const [name, value] of Object.entries(settings.set)) fields.set(`set.${name}`, value);
  for (const name of [...COUNTS, ...WORDS]) {
    if (settings[name] !== undefined && settings[name] !== CHOICES[name]?.[0]) fields.set(name, settings[name]);
  }
  written = performance.now();
  history.replaceState(null, "", `#${fields}`);
  return location.href;
}

// The settings in the address. Whatever is missing or makes no sense there gets its default.
export function addressed(link = location.href) {
  const fields = new URLSearchParams(new URL(link).hash.slice(1));
  const given = [...fields].filter(([name]) => name.startsWith("set."));
  const found = { set: Object.fromEntries(given.map(([name, value]) => [name.slice("set.".length), value])) };
  for (const name of COUNTS) found[name] = /^\d{1,15}$/.test(fields.get(name)) ? Number(fields.get(name)) : undefined;
  for (const name of WORDS) found[name] = fields.get(name) ?? undefined;
  for (const [name, choices] of Object.entries(CHOICES)) if (!choices.includes(found[name])) found[name] = choices[0];
  return found;
}
