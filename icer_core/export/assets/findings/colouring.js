// The ways to colour the map. Each gives a colour and a text for a sample, and a legend.

import { clusterColour, viewColour } from "shared/colours.js";
import { el } from "shared/dom.js";
import { fixed, rounded } from "shared/format.js";
import { named, swatch } from "shared/widgets.js";

const UNKNOWN = "#d3d7de";
const MOST_LEVELS = 12;

/** As `[title, make]` pairs. Findings of format 1 have neither `missing` nor `annotations`. */
export function colourings({ labels, confidence, missing, annotations = {} }, views) {
  const lacks = (lacking) =>
    lacking.length ? `lacks ${lacking.map((v) => views[v]).join(", ")}` : "has all views";
  const byCluster = () => ({ colour: (i) => clusterColour(labels[i]) });
  return [
    ["Cluster", byCluster],
    ["Confidence", () => ({ ...byNumber(confidence, fixed), text: undefined })],
    missing && ["Missing views", () => byLevel(missing.map(lacks))],
    ...Object.entries(annotations).map(([name, values]) => [name, () => byAnnotation(values)]),
  ].filter(Boolean);
}

function byAnnotation(values) {
  const known = values.filter((value) => value !== null);
  const areCodes = known.every(Number.isInteger) && new Set(known).size <= MOST_LEVELS;
  return typeof known[0] === "number" && !areCodes ? byNumber(values, rounded) : byLevel(values);
}

/** The most common levels get a colour each. */
function byLevel(values) {
  const counts = new Map();
  for (const value of values) if (value !== null) counts.set(value, (counts.get(value) ?? 0) + 1);
  const common = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
  const colours = new Map(common.slice(0, MOST_LEVELS).map((level, i) => [level, viewColour(i)]));
  const keys = [...colours].map(([level, colour]) => [colour, String(level)]);
  if (common.length > MOST_LEVELS) keys.push([UNKNOWN, "(rarer values)"]);
  if (values.includes(null)) keys.push([UNKNOWN, "unknown"]);
  return {
    colour: (i) => colours.get(values[i]) ?? UNKNOWN,
    text: (i) => String(values[i] ?? "unknown"),
    legend: legendOf(keys),
  };
}

/** By rank, so that a few extreme values do not leave all others one colour. */
function byNumber(values, format) {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  const ranks = new Map(sorted.map((value, i) => [value, i / (sorted.length - 1 || 1)]));
  const shade = (value) => {
    const rank = ranks.get(value);
    return `hsl(${Math.round(45 + 215 * rank)}, 70%, ${Math.round(58 - 28 * rank)}%)`;
  };
  const marks = new Set([0, 1, 2, 3, 4].map((i) => sorted[((sorted.length - 1) * i) >> 2]));
  const keys = [...marks].map((value) => [shade(value), format(value)]);
  if (values.includes(null)) keys.push([UNKNOWN, "unknown"]);
  return {
    colour: (i) => (values[i] === null ? UNKNOWN : shade(values[i])),
    text: (i) => (values[i] === null ? "unknown" : format(values[i])),
    legend: legendOf(keys),
  };
}

const legendOf = (keys) => keys.map(([colour, text]) => el("li.tag", swatch(colour), named(text)));
