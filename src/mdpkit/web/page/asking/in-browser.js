// Reaches Python in a worker, one question at a time, where the workbench is published as static files.
//
// Python cannot be interrupted there without headers that a plain web host does not send. So a job that is no longer
// wanted may run for as long as a fresh start takes, and then its worker is replaced.

const queue = [];
let worker;
let running;
let startTime; // milliseconds that the first answer took
let opened; // the last file that was opened, which a new worker must be given again

// Gives the job's last message, which is a {reply} or an {error}.
export function exchange(name, body, signal, report) {
  return new Promise((resolve, reject) => {
    const job = { name, body, signal, report, resolve, reject };
    signal.onabort = () => {
      reject(signal.reason);
      if (job === running) setTimeout(() => job === running && restart(), patience(job));
    };
    queue.push(job);
    runNext();
  });
}

// Milliseconds to wait for a job that is no longer wanted. None, if the user has cancelled one that is far from done.
function patience({ began, share, signal }) {
  const spent = performance.now() - began;
  const isLong = signal.reason === "cancelled" && spent * (1 / share - 1) > startTime;
  return isLong ? 0 : startTime - spent;
}

function runNext() {
  while (!running && queue.length) {
    const job = queue.shift();
    if (job.signal?.aborted) continue;
    worker ??= start();
    running = Object.assign(job, { began: performance.now() });
    worker.postMessage([job.name, job.body]);
  }
}

function start() {
  return Object.assign(new Worker(new URL("worker.js", import.meta.url), { type: "module" }), {
    onmessage: ({ data }) => hear(JSON.parse(data)),
    onerror: fail,
  });
}

function hear(message) {
  if ("share" in message) return running.report?.((running.share = message.share));
  startTime ??= performance.now() - running.began;
  if (running.name === "open" && message.reply) opened = { name: "open", body: running.body };
  running.resolve?.(message);
  running = undefined;
  runNext();
}

function stop() {
  worker?.terminate();
  worker = running = undefined;
}

function restart() {
  stop();
  queue.unshift(opened ?? { name: "welcome", body: "{}" });
  runNext();
}

function fail(error) {
  console.error(error.message ?? "The worker could not be loaded.");
  for (const job of [running, ...queue.splice(0)]) job?.reject?.(error);
  stop();
}
