// The menu of files to download.

import { element, find } from "./dom.js";
import { ask } from "./server.js";
import { moment, settings } from "./settings.js";
import { say } from "./words.js";

const DOCUMENTS = { html: "HTML", tex: "LaTeX", md: "Markdown" };
const FORMATS = {
  model: { toml: "TOML", csv: "CSV", xlsx: "Excel", npz: "NumPy" },
  worksheet: DOCUMENTS,
  key: DOCUMENTS,
  figure: { png: "PNG", svg: "SVG", pdf: "PDF" },
};

export function offerDownloads() {
  for (const [what, formats] of Object.entries(FORMATS)) {
    const key = `download.${what}`;
    const button = ([format, name]) => element("button", { onclick: () => download(what, format) }, name);
    const buttons = Object.entries(formats).map(button);
    find("#downloads").append(
      element("span", { "data-say": key }, say(key)),
      element("div", { class: "row", role: "group", "data-label": key }, ...buttons),
    );
  }
}

async function download(what, format) {
  find("#downloads").hidePopover();
  const file = await ask("download", { ...moment(), state: settings.state, show: settings.show, what, format });
  if (!file) return;
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(file.content), (byte) => byte.charCodeAt(0))]));
  element("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
