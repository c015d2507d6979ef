// The page's words, which come from the catalogue in mdpkit/words/workbench/, and numbers as each language writes them.

const LANGUAGES = ["en", "fr", "zh", "ja"];

const catalogues = {};
const formats = new Map();
let lang = "en";

export async function loadWords() {
  const load = async (name) => (catalogues[name] = await (await fetch(`words/${name}.json`)).json());
  await Promise.all(LANGUAGES.map(load));
}

// The language asked for if there is such a one, or else the browser's.
export const spoken = (asked) =>
  [asked, ...navigator.languages.map((tag) => tag.split("-")[0]), "en"].find((name) => LANGUAGES.includes(name));

export function setLanguage(name) {
  document.documentElement.lang = lang = name;
  formats.clear();
  for (const node of document.querySelectorAll("[data-say]")) node.textContent = say(node.dataset.say);
  for (const node of document.querySelectorAll("[data-label]")) node.ariaLabel = say(node.dataset.label);
  for (const node of document.querySelectorAll("[data-hint]")) node[node.dataset.hint] = node.ariaLabel;
}

export const language = () => lang;

export const knows = (key) => Object.hasOwn(catalogues[lang], key);

export const say = (key, fields = {}) => catalogues[lang][key].replace(/\{(\w+)\}/g, (_, name) => fields[name]);

// A learner that the catalogues do not know goes by its name in the library.
export const learnerName = (name) => (knows(`algorithm.${name}`) ? say(`algorithm.${name}`) : name);

function written(value, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat(lang, { signDisplay: "negative", ...options }));
  return Number.isNaN(Number(value)) ? "–" : formats.get(key).format(value).replaceAll("-", "−").replace("E", "e");
}

// Shows other words in an element, which then follow the language.
export function relabel(node, key) {
  node.textContent = say((node.dataset.say = key));
}

export const count = (value) => written(value, {});

// A few significant figures, with a power of ten if the number is very large or small.
export function brief(value, digits = 3, options = {}) {
  const size = Math.abs(value);
  const notation = size && (size < 1e-3 || size >= 1e6) ? "scientific" : "standard";
  return written(value, { maximumSignificantDigits: digits, notation, ...options });
}

export const signed = (value) => brief(value, 4, { signDisplay: "exceptZero" });

export function decimal(value, places = 4) {
  if (Math.abs(value) >= 1e9) return brief(value, 5);
  return written(value, { minimumFractionDigits: places, maximumFractionDigits: places, useGrouping: false });
}

// Writes numbers of up to this size alike, in about so many digits.
export function writerFor(size, digits) {
  if (size >= 1e5 || (size > 0 && size < 0.01)) return (value) => brief(value, digits - 1);
  const places = Math.max(0, digits - Math.max(1, Math.floor(Math.log10(size)) + 1));
  return (value) => decimal(value, places);
}

// Between a number as the library reads it, and as it is typed in this language.
export const toTyped = (text) => (lang === "fr" ? text.replaceAll(".", ",") : text);
export const fromTyped = (text) => {
  const plain = text.normalize("NFKC").trim();
  return lang !== "fr" && /^[-+]?[1-9]\d{0,2},\d{3}$/.test(plain) ? plain : plain.replaceAll(",", "."); // 1,000 is not 1
};
