// Tells the user what has gone wrong, what is taking long, and what has been done.

import { find } from "./dom.js";

const PATIENCE = 400; // milliseconds before a job is shown

const jobs = new Set();
let doneTimer;
let errorCause;

export function showError(message, cause) {
  errorCause = cause;
  find("#error p").textContent = message;
  find("#error").hidden = false;
}

// Hides the error that has this cause, or any error if none is given.
export function hideError(cause) {
  if (cause === undefined || cause === errorCause) find("#error").hidden = true;
}

export function showDone(message) {
  Object.assign(find("#done"), { textContent: message, hidden: false });
  clearTimeout(doneTimer);
  doneTimer = setTimeout(() => (find("#done").hidden = true), 2000);
}

// Follows a job from its start. Gives the functions by which it reports its share done, and its end.
export function watch(cancel) {
  const job = { cancel, began: performance.now() };
  jobs.add(job);
  showJobs();
  setTimeout(showJobs, PATIENCE + 10);
  return {
    report(share) {
      job.share = share;
      showJobs();
    },
    end() {
      jobs.delete(job);
      setTimeout(showJobs); // by then the reply has been drawn, and any job that follows from it has begun
    },
  };
}

const slowJobs = () => [...jobs].filter((job) => job.cancel && performance.now() - job.began >= PATIENCE);

function showJobs() {
  const [slow] = slowJobs();
  document.body.ariaBusy = jobs.size > 0;
  find("#working").hidden = !slow;
  if (slow?.share) find("#working progress").value = slow.share;
  else find("#working progress").removeAttribute("value");
}

function cancelSlowJobs() {
  for (const job of slowJobs()) job.cancel();
}

find("#working button").onclick = cancelSlowJobs;
find("#error button").onclick = () => hideError();
document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  cancelSlowJobs();
  hideError();
});
