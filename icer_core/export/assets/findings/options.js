// What it takes to get the same result again.

import { el } from "shared/dom.js";
import { card } from "shared/widgets.js";

export function optionsCard({ options, version, device }) {
  const entries = Object.entries(options).map(([name, value]) =>
    el("div", el("dt", el("code", name)), el("dd", optionText(value) || "–")),
  );
  const where = device ? ` on ${device}` : "";
  const about = `ICER ${version}${where}. On one CPU, the same files, version and options give the same labels.`;
  return card({ title: "Options", about }, el("dl.options", entries));
}

/** As a form field or a flag takes it. */
export function optionText(value) {
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value)) return value.join(",");
  const pairs = Object.entries(value ?? {}).map((pair) => pair.join("="));
  return pairs.join(",");
}
