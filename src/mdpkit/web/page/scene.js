// Asks for the scene that the settings describe, and hands it to the parts of the page that show it.

import { check, element, find } from "./dom.js";
import { refreshInspector } from "./inspector.js";
import { setParameter, showParameters } from "./parameters.js";
import { showBrushes } from "./painting.js";
import { Channel } from "./server.js";
import { learner, moment, remember, settings, update, variant } from "./settings.js";
import { refreshSolution } from "./solution.js";
import { selectState, showStage } from "./stage.js";
import { Timeline } from "./timeline.js";
import { TrainingFields } from "./training.js";
import { brief, count, say } from "./words.js";

const FIRST_STEPS = { "value-iteration": 1, "policy-iteration": 0 }; // a learner is shown at its last
const DISCOUNTS = [0.9, 0.99, 1];

let scene; // the last that came
let shownFor; // the question that it answers
let settled; // the last settings that were shown, to which a cancelled job goes back

const channel = new Channel("scene", {
  onReply: show,
  onError(message) {
    shownFor = undefined;
    showFault(message, waysOut());
    if (settings.view === "solution") refreshSolution();
  },
  onCancel() {
    const earlier = settled ?? { method: "optimum" };
    settled = undefined;
    update(earlier);
  },
});
const timeline = new Timeline(find("#timeline"), (step) => update({ step }), channel);
const training = new TrainingFields(find("#learner"), (changes) => update({ ...changes, step: undefined }));

// The worked solution needs only the sliders, so no timeline is made for it.
const wanted = () => (settings.view === "model" ? { ...moment(), show: settings.show } : variant());
const isCurrent = () => JSON.stringify(wanted()) === shownFor;

export function refreshScene() {
  check(find("#method"), settings.method);
  check(find("#show"), settings.show);
  find("#reset").disabled = Object.keys(settings.set).length === 0;
  if (settings.view !== "model") timeline.pause();
  if (settings.view === "cartpole") return;
  channel.request(wanted());
  if (isCurrent()) follow();
}

function show(reply, question) {
  scene = reply;
  shownFor = JSON.stringify(question);
  const current = isCurrent();
  const { model, pictures, fault } = scene;
  find("#description").textContent = scene.description;
  showParameters(model, current);
  showBrushes(model?.arrangement);
  find("#learner").hidden = !scene.training;
  if (scene.training && current) training.show(scene.training);
  if (pictures) showFault(null);
  else if (model) showFault(fault ?? say("fault.discount"), fault ? waysOut() : DISCOUNTS.map(discountButton));
  else showFault(say("fault.exercise"), [element("button", { onclick: showSolution }, say("view.solution"))]);
  showStage(scene, question.show);
  timeline.show(pictures && pictures[0].kind !== "optimum" ? scene.timeline : null, pictures && stepName(pictures[0]));
  if (current) follow();
}

// What depends on the chosen state, once the scene is the right one.
function follow() {
  const { view, model, set, method, step, state: chosen } = settings;
  let state;
  if (scene.pictures && view === "model") {
    settled = { model, set, method, step, ...learner() };
    state = chosen < scene.model.states.length ? chosen : scene.model.first;
  }
  selectState(state);
  refreshInspector(scene, state);
  if (view === "solution") refreshSolution();
}

const stepName = ({ kind, number }) => say(`step.${kind}`, { number: count(number) });

const showSolution = () => update({ view: "solution" });

// A link may hold settings so wrong that there is no model, and so no control to mend them with.
function waysOut() {
  const reset = () => {
    remember();
    update({ set: {}, ...learner({}) });
  };
  const changed = Object.values({ ...settings.set, ...learner() }).some((value) => value !== undefined);
  return changed ? [element("button", { onclick: reset }, say("parameters.reset"))] : [];
}

const discountButton = (discount) =>
  element("button", { onclick: () => setParameter("discount", discount) }, `γ = ${brief(discount)}`);

// While there is a fault, no picture or working is left that could be taken for the answer.
function showFault(message, buttons = []) {
  find("#fault").hidden = !message;
  find("main").classList.toggle("faulty", Boolean(message));
  find("#fault p").textContent = message;
  find("#fault .row").replaceChildren(...buttons);
  if (message) timeline.pause();
}

find("#method").onchange = ({ target: { value } }) => {
  timeline.pause();
  update({ method: value, step: FIRST_STEPS[value] });
};
find("#show").onchange = ({ target }) => update({ show: target.value });
