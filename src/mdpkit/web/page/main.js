// Starts the page, and keeps its frame in step with the settings.

import { attempt, published } from "./asking/ask.js";
import { refreshCartPole } from "./cartpole.js";
import { check, find } from "./dom.js";
import { canRedo, canUndo, edit, redo, undo } from "./history.js";
import "./keys.js";
import { hideError, showDone, showError } from "./notices.js";
import { offerModels, refreshModels } from "./panel/models.js";
import { limitSize } from "./panel/painting.js";
import { offerLearners, refreshScene } from "./scene.js";
import { address, addressed, onChange, settings, update } from "./settings.js";
import { count, loadWords, say, setLanguage, spoken } from "./words.js";

let language;
let subject; // what the page was about when it was last refreshed

function refresh() {
  const { lang, view, model, set, method } = settings;
  if (lang !== language) showLanguage(lang);
  if (subject !== (subject = JSON.stringify([lang, view, model, set, method]))) hideError();
  check(find("#view"), view);
  for (const part of document.querySelectorAll("[data-views]")) {
    part.classList.toggle("away", !part.dataset.views.split(" ").includes(view));
  }
  find("#undo").disabled = !canUndo() || view === "cartpole";
  find("#redo").disabled = !canRedo() || view === "cartpole";
  refreshModels();
  refreshScene();
  refreshCartPole();
}

function showLanguage(lang) {
  setLanguage((find("#lang").value = language = lang));
  const limits = Object.entries(welcome.limits).map(([name, most]) => [name, count(most)]);
  Object.assign(find("#limits"), { hidden: !published, textContent: say("limits", Object.fromEntries(limits)) });
}

function linked(link) {
  const found = addressed(link);
  return { ...found, ...(found.model === undefined && welcome.opening), lang: spoken(found.lang) };
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(address());
    showDone(say(settings.model.includes(":held:") ? "link.partial" : "link.copied"));
  } catch {
    showError(say("link.refused"));
  }
}

await loadWords();
if (published) find("#starting span").dataset.say = "starting";
setLanguage(spoken(addressed().lang));
const { reply: welcome, error } = await attempt("welcome", {}, { quiet: true });
if (welcome) {
  document.body.classList.remove("starting");
  offerModels(welcome);
  offerLearners(welcome.training);
  limitSize(welcome.limits.side);
  find("#view").onchange = ({ target }) => update({ view: target.value });
  find("#lang").onchange = ({ target }) => update({ lang: target.value });
  find("#copy-link").onclick = copyLink;
  find("#undo").onclick = undo;
  find("#redo").onclick = redo;
  // The link comes from the event, since a delayed write may have replaced the address by now.
  window.onhashchange = ({ newURL }) => edit(linked(newURL));
  onChange(refresh);
  update(linked());
} else find("#starting").replaceChildren(error);
