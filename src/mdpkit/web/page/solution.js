// The worked solution, as the library writes it.

import { element, find } from "./dom.js";
import { Channel } from "./asking/ask.js";
import { settings, variant } from "./settings.js";

const page = find("#solution");

const channel = new Channel("solution", {
  onReply({ html, note }) {
    page.innerHTML = html; // in which the library has escaped the user's text
    if (note) page.prepend(element("p", { class: "fault", role: "status" }, note));
  },
  onError: (message) => page.replaceChildren(element("p", { class: "fault", role: "alert" }, message)),
  onCancel: () => page.replaceChildren(),
});

export function refreshSolution() {
  channel.request({ ...variant(), state: settings.state });
}
