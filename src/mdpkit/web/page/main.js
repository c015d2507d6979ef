// Starts the page, and keeps its frame in step with the settings.

import { refreshCartPole } from "./cartpole.js";
import { check, find } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { offerModels, refreshModels } from "./models.js";
import { showDone, showError } from "./notices.js";
import { refreshScene } from "./scene.js";
import { ask } from "./server.js";
import { address, addressed, onChange, settings, update } from "./settings.js";
import { loadWords, say, setLanguage, spoken } from "./words.js";

let language;

function refresh() {
  if (settings.lang !== language) setLanguage((find("#lang").value = language = settings.lang));
  check(find("#view"), settings.view);
  for (const part of document.querySelectorAll("[data-views]")) {
    part.classList.toggle("away", !part.dataset.views.split(" ").includes(settings.view));
  }
  refreshModels();
  refreshScene();
  refreshCartPole();
}

function followAddress(opening) {
  const found = addressed();
  update({ ...found, ...(found.model === undefined && opening), lang: spoken(found.lang) });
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
setLanguage(spoken(addressed().lang));
const welcome = await ask("welcome", {});
if (welcome) {
  offerModels(welcome.catalogue);
  offerDownloads();
  find("#view").onchange = ({ target }) => update({ view: target.value });
  find("#lang").onchange = ({ target }) => update({ lang: target.value });
  find("#copy-link").onclick = copyLink;
  window.onhashchange = () => followAddress(welcome.opening);
  onChange(refresh);
  followAddress(welcome.opening);
}
