// Colours for the points on the map, as its printed figure has them.
// A scale has a `colour` and a `text` for each index, and a legend's `keys`.

import { levelColour } from "shared/colours.js";
import { distinctly, rounded } from "shared/format.js";

const UNKNOWN = "#c9cdd4";
const AMOUNTS = ["#f3e9c6", "#f0883e", "#67001f"];
const NUMBERS = ["#fde725", "#5ec962", "#21918c", "#3b528b", "#440154"];
const [RARER, RARER_COLOUR] = ["(rarer values)", "#7b8494"];
const MOST_CODES = 12; // the colours of the palette
const MOST_STEPS = 24; // one column of a legend
const MOST_LEVELS = 48; // as many as a legend can list beside the map

/** Null is unknown. */
export function scaleFor(values) {
  const known = values.filter((value) => value !== null);
  const areCodes = known.every(Number.isInteger) && new Set(known).size <= MOST_CODES;
  const { colours, keys, format } =
    typeof known[0] === "number" && !areCodes ? byNumber(known) : byLevel(known);
  if (known.length < values.length) keys.push([UNKNOWN, "unknown"]);
  return {
    colour: (i) => (values[i] === null ? UNKNOWN : (colours.get(values[i]) ?? RARER_COLOUR)),
    text: (i) => (values[i] === null ? "unknown" : format(values[i])),
    keys,
  };
}

/** Linear between the outer hundredths, so that the zeros of a count stay pale. High points lie on top. */
export function featureScale(values) {
  const known = values.filter((value) => value !== null).sort((a, b) => a - b);
  const trimmed = Math.floor(known.length / 100);
  let [low, high] = [known[trimmed], known.at(-1 - trimmed)];
  if (low === high) [low, high] = [known[0], known.at(-1)];
  const colourOf = (value) => between(AMOUNTS, Math.min(Math.max((value - low) / (high - low || 1), 0), 1));
  const marks = known.length ? [...new Set([0, 1, 2, 3, 4].map((i) => low + ((high - low) * i) / 4))] : [];
  const format = distinctly(marks);
  const keys = marks.map((mark) => [colourOf(mark), format(mark)]);
  if (known.length < values.length) keys.push([UNKNOWN, "not measured"]);
  return {
    colour: (i) => (values[i] === null ? UNKNOWN : colourOf(values[i])),
    text: (i) => (values[i] === null ? "not measured" : rounded(values[i], 4)),
    height: (i) => values[i] ?? -Number.MAX_VALUE,
    keys,
  };
}

/** The most common levels get a colour each. */
function byLevel(known) {
  const counts = new Map();
  for (const value of known) counts.set(value, (counts.get(value) ?? 0) + 1);
  const levels = [...counts.keys()]
    .filter((level) => level !== RARER)
    .sort((a, b) => counts.get(b) - counts.get(a))
    .slice(0, MOST_LEVELS)
    .sort((a, b) => (typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true })));
  const colours = new Map(levels.map((level, i) => [level, levelColour(i)]));
  const keys = [...colours].map(([level, colour]) => [colour, String(level)]);
  if (counts.size > levels.length) keys.push([RARER_COLOUR, RARER]);
  return { colours, keys, format: String };
}

/** By rank, so that a few extreme values do not leave all others one colour. */
function byNumber(known) {
  const sorted = known.sort((a, b) => a - b);
  const distinct = [...new Set(sorted)];
  const areWhole = distinct.every(Number.isInteger);
  if (distinct.length <= MOST_STEPS && (areWhole || 2 * distinct.length <= known.length)) return byStep(distinct);
  const last = sorted.length - 1;
  const colours = new Map(sorted.map((value, i) => [value, between(NUMBERS, i / (last || 1))]));
  const marks = [...new Set([0, 1, 2, 3, 4].map((i) => sorted[(last * i) >> 2]))];
  const format = areWhole ? String : distinctly(marks);
  return { colours, keys: marks.map((value) => [colours.get(value), format(value)]), format };
}

/** A few numbers that are whole or that repeat may be codes, so each has its own colour and key. */
function byStep(distinct) {
  const last = distinct.length - 1;
  const colours = new Map(distinct.map((value, i) => [value, between(NUMBERS, i / (last || 1))]));
  return { colours, keys: [...colours].map(([value, colour]) => [colour, String(value)]), format: String };
}

function between(stops, fraction) {
  const place = fraction * (stops.length - 1);
  const i = Math.min(Math.floor(place), stops.length - 2);
  const channels = [1, 3, 5].map((at) => {
    const [from, to] = [stops[i], stops[i + 1]].map((hex) => parseInt(hex.slice(at, at + 2), 16));
    return Math.round(from + (to - from) * (place - i));
  });
  return `#${channels.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
}
