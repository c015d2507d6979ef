// The menu of files to download. It offers only those that can be made.

import { ask } from "./asking/ask.js";
import { element, find } from "./dom.js";
import { decoded, figure } from "./figure.js";
import { settings, variant } from "./settings.js";
import { onStage } from "./stage.js";
import { say } from "./words.js";

const NAMES = { xlsx: "Excel", npz: "NumPy", tex: "LaTeX", md: "Markdown" };

let scene;

export function offerDownloads(shown) {
  scene = shown;
  find("#download").disabled = !scene;
}

function fillMenu() {
  const { figure: figures, ...files } = scene.downloads;
  const offered = { ...files, figure: settings.view === "model" && onStage() ? figures : [] };
  const row = ([what, formats]) => {
    const title = say(`download.${what}`);
    const button = (format) =>
      element("button", { onclick: () => download(what, format) }, NAMES[format] ?? format.toUpperCase());
    const buttons = element("div", { class: "row", role: "group", "aria-label": title }, ...formats.map(button));
    return formats.length ? [element("span", {}, title), buttons] : [];
  };
  find("#downloads").replaceChildren(...Object.entries(offered).flatMap(row));
}

async function download(what, format) {
  find("#downloads").hidePopover();
  if (what === "figure") {
    const { kind, number } = scene.pictures[0];
    return save(`${scene.stem}-${kind === "optimum" ? kind : `${kind}-${number}`}.${format}`, await figure(format));
  }
  const file = await ask("download", { ...variant(), state: settings.state, what, format });
  if (file) save(file.name, decoded(file.content));
}

function save(name, blob) {
  if (!blob) return;
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

find("#downloads").onbeforetoggle = ({ newState }) => newState === "open" && fillMenu();
