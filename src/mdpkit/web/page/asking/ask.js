// Asks Python, which runs on the local server or, in a published workbench, in the browser.

import { hideError, showError, watch } from "../notices.js";
import { language, say } from "../words.js";

const GRACE = 250; // milliseconds that an outdated question is given to finish

export const published = "published" in document.documentElement.dataset;
const { exchange } = await import(published ? "./in-browser.js" : "./http.js");

// Gives { reply }, or { error } with a message for the user, or nothing in it if the question was aborted.
// A `quiet` job is not shown, and cannot be cancelled.
export async function attempt(name, question, { controller = new AbortController(), onCancel, quiet } = {}) {
  const cancel = () => {
    controller.abort("cancelled");
    onCancel?.();
  };
  const job = watch(quiet ? undefined : cancel);
  try {
    const body = JSON.stringify({ lang: language(), ...question });
    const outcome = await exchange(name, body, controller.signal, job.report);
    hideError("unreachable");
    return outcome;
  } catch {
    if (controller.signal.aborted) return {};
    return { error: say(published ? "notice.not-started" : "notice.unreachable"), cause: "unreachable" };
  } finally {
    job.end();
  }
}

// The reply, or undefined if the user cancelled or has been shown an error. That error stays until such a question works.
export async function ask(name, question) {
  const { reply, error, cause = name } = await attempt(name, question);
  if (error) showError(error, cause);
  else hideError(name);
  return reply;
}

// What a question takes long over. Another language or step of the same timeline is quick once it has been made.
const work = ({ lang, step, ...rest }) => JSON.stringify(rest);

// Keeps a part of the page up with the settings. One question is out at a time, and only the newest waits its turn.
export class Channel {
  #asked;
  #waiting;
  #controller;
  #work; // of the question that is out

  constructor(name, { onReply, onError, onCancel }) {
    Object.assign(this, { name, onReply, onError, onCancel });
  }

  get busy() {
    return Boolean(this.#controller);
  }

  // Whether a newer question is still to be sent.
  get waiting() {
    return Boolean(this.#waiting);
  }

  request(question) {
    if (JSON.stringify(question) === this.#asked) return;
    this.#asked = JSON.stringify(question);
    this.#waiting = question;
    const controller = this.#controller;
    if (!controller) return this.#run();
    const isOutdated = () => controller === this.#controller && this.#waiting && work(this.#waiting) !== this.#work;
    setTimeout(() => isOutdated() && controller.abort(), GRACE);
  }

  // Drops what was asked, so that no reply comes and the same may be asked again.
  reset() {
    this.#asked = this.#waiting = undefined;
    this.#controller?.abort();
  }

  async #run() {
    while (this.#waiting) {
      const question = this.#waiting;
      this.#waiting = undefined;
      const controller = (this.#controller = new AbortController());
      this.#work = work(question);
      const onCancel = () => {
        this.reset();
        this.onCancel?.();
      };
      const { reply, error } = await attempt(this.name, question, { controller, onCancel });
      this.#controller = undefined;
      if (error) this.onError(error);
      else if (reply) this.onReply(reply, question);
      if (this.#controller) return; // a handler has asked anew, and that run takes over
    }
  }
}
