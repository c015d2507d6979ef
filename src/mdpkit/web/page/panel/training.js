// The fields that choose a learner, for a model and for CartPole alike.

import { element, fill } from "../dom.js";
import { count, fromTyped, learnerName, say, toTyped } from "../words.js";

const STEPS = [1e2, 1e3, 1e4, 5e4, 1e5, 2e5, 1e6, 1e7, 1e8];

export class TrainingFields {
  // `onChange` is given the one field that has changed.
  constructor(parent, onChange, rates = ["alpha", "epsilon"]) {
    this.algorithm = element("select", { name: "algorithm" });
    this.steps = element("select", { name: "steps" });
    this.seed = element("input", { name: "seed", class: "number", type: "number", min: 0 });
    this.rates = rates.map((name) => element("input", { name, class: "number", autocomplete: "off" }));
    const field = (input) =>
      element("label", { class: "field" }, element("span", { "data-say": `learner.${input.name}` }), input);
    const inputs = [this.algorithm, this.steps, ...this.rates, this.seed];
    parent.append(element("h2", { "data-say": "learner" }), ...inputs.map(field));
    parent.onchange = ({ target }) => {
      const counted = target === this.steps || target === this.seed;
      onChange({ [target.name]: counted ? Number(target.value) : fromTyped(target.value) || undefined });
    };
  }

  // `form` is what is on offer, with the usual settings. Those that the user has `chosen` stand in their place.
  show({ usual, rates, most_steps }, chosen) {
    const { algorithm = usual.algorithm, steps = usual.steps, seed = usual.seed } = chosen;
    const lengths = new Set([...STEPS.filter((each) => each <= most_steps), steps]);
    offer(this.algorithm, Object.keys(rates), algorithm, learnerName);
    offer(
      this.steps,
      [...lengths].sort((a, b) => a - b),
      steps,
      count,
    );
    fill(this.seed, seed);
    for (const input of this.rates) {
      const usualRate = rates[algorithm]?.[input.name];
      input.parentElement.hidden = usualRate === undefined;
      input.placeholder = toTyped(usualRate ?? "");
      input.title = say("learner.schedule");
      fill(input, toTyped(chosen[input.name] ?? ""));
    }
  }
}

function offer(select, values, chosen, name) {
  if (select.textContent !== values.map(name).join("")) {
    select.replaceChildren(...values.map((value) => element("option", { value }, name(value))));
  }
  select.value = chosen;
}
