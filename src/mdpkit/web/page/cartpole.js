// CartPole: play it, train a learner, and watch that balance. Every state comes from the library's simulator.

import { drawCart } from "./boards/cart.js";
import { Pen } from "./boards/pen.js";
import { find, listFigures } from "./dom.js";
import { hideError, showError } from "./notices.js";
import { ask, Channel } from "./asking/ask.js";
import { settings, update } from "./settings.js";
import { Timeline } from "./timeline.js";
import { TrainingFields } from "./panel/training.js";
import { count, decimal, say } from "./words.js";

const PUSHES = { ArrowLeft: 0, ArrowRight: 1 };
const READINGS = { position: "m", velocity: "m/s", angle: "rad", spin: "rad/s" };
const REST = 1200; // milliseconds after an episode in which a push is taken as a late one, and starts no other

const canvas = find("#cart");
const held = new Set(); // the pushes whose keys are down
let tapped; // a push whose key may have come up again before the next step
let first; // the first reply: the rules, the learners on offer, and a state
let shown; // { observation, action, fallen, score, message }
let learned; // the last reply about a learner
let turn = 0; // whoever began an episode last has the stage
let playing = false;
let ended = -Infinity; // when the player's last episode did
let best = 0;
let open = false; // whether this is the view on show
let chosen = {}; // a learner's settings, before it is trained

const channel = new Channel("cartpole-learn", {
  onReply(reply) {
    hideError("cartpole-learn");
    learned = reply;
    showTimeline();
    watch(reply.episode);
  },
  onError(message) {
    chosen = training();
    forget();
    showError(message, "cartpole-learn");
  },
  onCancel: forget,
});
const timeline = new Timeline(find("#cart-timeline"), (step) => update({ cart_step: step }), channel, 2500);
const fields = new TrainingFields(find("#cart-learner"), choose, []);

const isTrained = () => settings.cart_algorithm !== undefined;
const training = () => ({ algorithm: settings.cart_algorithm, steps: settings.cart_steps, seed: settings.cart_seed });

export async function refreshCartPole() {
  const opening = !open;
  open = settings.view === "cartpole";
  if (!open) {
    takeStage();
    timeline.pause();
    return channel.reset();
  }
  if (opening) canvas.focus({ preventScroll: true }); // or an arrow key would go on to the next tab
  first ??= await ask("cartpole-step", {});
  if (!first || !open) return;
  if (isTrained()) chosen = training();
  fields.show(first.training, chosen);
  showTimeline();
  show(shown ?? { ...first, score: 0, message: "cart.ready" });
  if (isTrained()) channel.request({ ...training(), step: settings.cart_step });
}

function choose(changes) {
  Object.assign(chosen, changes);
  hideError("cartpole-learn");
  if (isTrained()) train();
}

function train() {
  const { algorithm = first.training.usual.algorithm, steps, seed } = chosen;
  channel.reset();
  update({ cart_algorithm: algorithm, cart_steps: steps, cart_seed: seed, cart_step: undefined });
}

function forget() {
  learned = undefined;
  update({ cart_algorithm: undefined, cart_steps: undefined, cart_seed: undefined, cart_step: undefined });
}

function showTimeline() {
  const data = isTrained() ? learned?.timeline : undefined;
  timeline.show(data, data && say("step.learning", { number: count(data.numbers[data.step]) }));
}

function takeStage() {
  playing = false;
  return ++turn;
}

function show(moment) {
  shown = moment;
  if (!canvas.offsetParent) return;
  drawCart(new Pen(canvas).clear(), first.rules, moment);
  const message = say(moment.message, { number: count(moment.score) });
  if (find("#cart-message").textContent !== message) find("#cart-message").textContent = message;
  const reading = ([name, unit], axis) => [say(`cart.${name}`), `${decimal(moment.observation[axis], 2)} ${unit}`];
  const scores = [
    [say("cart.score"), count(moment.score)],
    [say("cart.best"), count(best)],
  ];
  listFigures(find("#cart-readings"), [...scores, ...Object.entries(READINGS).map(reading)]);
}

// Shows a learner's episode in real time.
async function watch({ observations, actions, fallen }) {
  const [mine, began] = [takeStage(), performance.now()];
  for (let score = 0; mine === turn; await new Promise(requestAnimationFrame)) {
    score = Math.min(Math.floor((performance.now() - began) / (1000 * first.rules.tick)), actions.length);
    const over = score === actions.length;
    const message = over ? `cart.learner.${fallen ? "fell" : "won"}` : "cart.learner.playing";
    show({ observation: observations[score], action: actions[score], fallen: over && fallen, score, message });
    if (over) return;
  }
}

// CartPole has no action that does nothing, so while no key is down the pushes alternate.
async function play() {
  const mine = takeStage();
  timeline.pause();
  canvas.focus({ preventScroll: true });
  playing = true;
  let [state, action, score] = [await ask("cartpole-step", {}), 0, 0];
  while (state && mine === turn) {
    const over = state.fallen || score === first.rules.limit;
    best = over ? Math.max(best, score) : best;
    show({ ...state, action, score, message: over ? `cart.you.${state.fallen ? "fell" : "won"}` : "cart.you.playing" });
    if (over) break;
    const tick = new Promise((wake) => setTimeout(wake, (1000 * first.rules.tick) / find("#cart-speed").value));
    [action, tapped] = [tapped ?? [...held].at(-1) ?? 1 - action, undefined];
    [state] = await Promise.all([ask("cartpole-step", { observation: state.observation, action }), tick]);
    score += 1;
  }
  if (mine === turn) [playing, ended] = [false, performance.now()];
}

// While the player keeps pushing after a fall, the score stays.
function push(action, repeated) {
  held.add((tapped = action));
  if (playing || repeated) return;
  if (performance.now() - ended > REST) play();
  else [tapped, ended] = [undefined, performance.now()];
}

document.addEventListener("keydown", (event) => {
  const free = (playing || event.target.matches("body, canvas, button")) && !event.altKey && !event.metaKey;
  if (!open || !(event.key in PUSHES) || !free) return;
  event.preventDefault();
  if (first) push(PUSHES[event.key], event.repeat);
});
document.querySelectorAll("#pushes button").forEach((button, action) => {
  button.onpointerdown = () => first && push(action);
  button.onpointerup = button.onpointerleave = () => held.delete(action);
});
// After the mouse has used these, the arrow keys are for the cart again.
find("#cart-speed").onpointerup = () => canvas.focus({ preventScroll: true });
find("#view [value=cartpole]").onclick = () => canvas.focus({ preventScroll: true });
document.addEventListener("keyup", ({ key }) => held.delete(PUSHES[key]));
window.addEventListener("blur", () => held.clear());
find("#cart-play").onclick = () => first && play();
find("#cart-train").onclick = () => first && train();
new ResizeObserver(() => shown && show(shown)).observe(canvas.parentElement);
