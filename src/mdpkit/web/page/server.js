// Asks the server. A job runs there only for as long as its request is open, so to abort one is to cancel it.

import { showError, watch } from "./notices.js";
import { say } from "./words.js";

const GRACE = 250; // milliseconds that an outdated question is given to finish

class Refusal extends Error {}

// The reply, or null if the question was aborted. Throws an error that has a message for the user.
async function send(name, question, controller, onCancel = () => {}) {
  const job = watch(() => {
    controller.abort();
    onCancel();
  });
  try {
    const headers = { "Content-Type": "application/json" };
    const request = { method: "POST", headers, body: JSON.stringify(question), signal: controller.signal };
    const response = await fetch(`api/${name}`, request);
    if (!response.ok) throw new Refusal(await response.text());
    let last;
    for await (last of messages(response)) if ("share" in last) job.report(last.share);
    if ("error" in last) throw new Refusal(last.error);
    if ("reply" in last) return last.reply;
    throw new Error("The reply was cut off.");
  } catch (error) {
    if (controller.signal.aborted) return null;
    throw error instanceof Refusal ? error : new Refusal(say("error.unreachable"));
  } finally {
    job.end();
  }
}

async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = piece.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

// The reply, or null if the user cancelled or has been shown an error.
export async function ask(name, question) {
  try {
    return await send(name, question, new AbortController());
  } catch (error) {
    showError(error.message);
    return null;
  }
}

// Keeps a part of the page up with the settings. One question is out at a time, and only the newest waits its turn.
export class Channel {
  #asked;
  #waiting;
  #controller;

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
    if (controller) setTimeout(() => controller === this.#controller && controller.abort(), GRACE);
    else this.#run();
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
      const cancelled = () => {
        this.reset();
        this.onCancel?.();
      };
      const outcome = await send(this.name, question, controller, cancelled).catch((error) => error);
      this.#controller = undefined;
      if (outcome instanceof Error) this.onError(outcome.message);
      else if (outcome) this.onReply(outcome, question);
      if (this.#controller) return; // a handler has asked anew, and that run takes over
    }
  }
}
