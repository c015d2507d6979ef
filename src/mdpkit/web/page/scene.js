// Asks for the scene that the settings describe, and hands it to the parts of the page that show it.

import { Channel } from "./asking/ask.js";
import { check, element, find } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { edit } from "./history.js";
import { refreshInspector } from "./inspector.js";
import { showBrushes } from "./panel/painting.js";
import { setParameter, showParameters } from "./panel/parameters.js";
import { TrainingFields } from "./panel/training.js";
import { refreshPractice } from "./practice.js";
import { learner, moment, settings, update, variant } from "./settings.js";
import { refreshSolution } from "./solution.js";
import { selectState, showStage } from "./stage.js";
import { Timeline } from "./timeline.js";
import { brief, count, relabel, say } from "./words.js";

const FIRST_STEPS = { "value-iteration": 1, "policy-iteration": 0 }; // a learner is shown at its last
const DISCOUNTS = [0.9, 0.99, 1];

let scene; // the last that came
let shownFor; // the question that it answers
let form; // the learners on offer

// A cancelled job goes back to the last picture, and to the last training that was finished, so none starts it again.
let lastShown;
let lastLearner = learner({});

const channel = new Channel("scene", {
  onReply: show,
  onError(message) {
    shownFor = undefined;
    showFault(message, waysOut());
    offerDownloads();
    refreshDocuments();
  },
  onCancel() {
    const earlier = { ...(lastShown ?? { method: "optimum" }), ...lastLearner };
    [lastShown, lastLearner] = [undefined, learner({})];
    edit(earlier);
  },
});
const timeline = new Timeline(find("#timeline"), (step) => update({ step }), channel);
const training = new TrainingFields(find("#learner"), (changes) => update({ ...changes, step: undefined }));

// The other views need only the sliders, so nothing is solved for them.
const wanted = () => (settings.view === "model" ? moment() : { ...variant(), method: "" });
const isCurrent = () => JSON.stringify(wanted()) === shownFor;

export function offerLearners(offered) {
  form = offered;
}

export function refreshScene() {
  check(find("#method"), settings.method);
  find("#reset").disabled = Object.keys(settings.set).length === 0;
  showLearner();
  if (settings.view !== "model") timeline.pause();
  if (settings.view === "cartpole") return channel.reset();
  channel.request(wanted());
  if (scene) showStage(scene, settings.show);
  if (isCurrent()) follow();
}

// The learner's settings stay in reach while it trains, and when they are refused.
function showLearner() {
  find("#learner").hidden = settings.method !== "learning" || (scene && !scene.model);
  training.show(form, learner());
}

function show(reply, question) {
  form = reply.training ?? form;
  scene = { ...reply, algorithm: question.algorithm ?? form.usual.algorithm };
  shownFor = JSON.stringify(question);
  const current = isCurrent();
  const { model, pictures, fault } = scene;
  find("#description").textContent = [scene.description, ...scene.notes].join(" ");
  find("#description").classList.toggle("noted", scene.notes.length > 0);
  relabel(find("#view [value=solution] + span"), scene.withheld ? "download.worksheet" : "view.solution");
  showParameters(model, current);
  showBrushes(model, current);
  showLearner();
  offerDownloads(scene);
  if (pictures || !question.method) showFault(null);
  else if (model) showFault(fault ?? say("fault.discount"), fault ? waysOut() : DISCOUNTS.map(discountButton));
  else showFault(say("fault.exercise"), [element("button", { onclick: showSolution }, say("view.solution"))]);
  showStage(scene, settings.show);
  timeline.show(pictures && pictures[0].kind !== "optimum" ? scene.timeline : null, pictures && stepName(pictures[0]));
  if (current) follow();
}

// What depends on the chosen state, once the scene is the right one.
function follow() {
  const { view, model, set, method, step, state: chosen } = settings;
  let state;
  if (scene.pictures && view === "model") {
    lastShown = { model, set, method, step };
    if (method === "learning") lastLearner = learner();
    state = chosen < scene.model.states.length ? chosen : scene.model.first;
  }
  selectState(state);
  refreshInspector(scene, state);
  refreshDocuments();
}

function refreshDocuments() {
  if (settings.view === "solution") refreshSolution();
  if (settings.view === "practice") refreshPractice();
}

const stepName = ({ kind, number }) => say(`step.${kind}`, { number: count(number) });

const showSolution = () => update({ view: "solution" });

// A link may hold settings so wrong that there is no model, and so no control to mend them with.
function waysOut() {
  const reset = () => edit({ set: {}, ...learner({}) });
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
