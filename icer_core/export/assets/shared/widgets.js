// The pieces that every view is made of.

import { ACCENT, clusterColour, viewColour } from "shared/colours.js";
import { el } from "shared/dom.js";
import { fixed } from "shared/format.js";
import { csvButton } from "shared/saving.js";

export function card({ title, about, actions }, ...body) {
  return el(
    "section.card.stack",
    { "aria-label": title },
    el(
      "header",
      el("h2", title),
      actions && el("div.row.actions", actions),
      about && el("p.muted", about),
    ),
    body,
  );
}

/** `columns` are headings; one that starts with ">" holds numbers. A row's first cell heads it. */
export function table(label, columns, rows) {
  const numeric = columns.map((name) => typeof name === "string" && name.startsWith(">"));
  const cell = (tag, i, ...content) => el(numeric[i] ? `${tag}.number` : tag, ...content);
  const head = columns.map((name, i) =>
    cell("th", i, { scope: "col" }, numeric[i] ? name.slice(1) : name),
  );
  const body = rows.map(([first, ...rest]) =>
    el(
      "tr",
      cell("th", 0, { scope: "row" }, first),
      rest.map((value, i) => cell("td", i + 1, value)),
    ),
  );
  return el(
    "div.scroll",
    { tabindex: 0, role: "group", "aria-label": label },
    el("table", el("thead", el("tr", head)), el("tbody", body)),
  );
}

/** A table of `[text, fraction]` cells, each shaded by its fraction. */
export function shadedTable(label, corner, columns, rows) {
  const shaded = ([text, fraction]) => el("span.shade", { style: { "--level": fraction } }, text);
  const element = table(
    label,
    [corner, ...columns],
    rows.map(([head, cells]) => [head, ...cells.map(shaded)]),
  );
  element.classList.add("shaded");
  return element;
}

/** A bar for a fraction, beside its text. `interval` adds a whisker. */
export function bar(fraction, text = fixed(fraction), { colour = ACCENT, interval } = {}) {
  const span = (from, to) => ({ left: `${100 * from}%`, width: `${100 * (to - from)}%` });
  return el(
    "span.bar",
    el("span.value", text),
    el(
      "span.track",
      el("span.filled", { style: { ...span(0, fraction), background: colour } }),
      interval && el("span.whisker", { style: span(...interval) }),
    ),
  );
}

/** A user's own name for something, which may be long or run right to left. */
export const named = (text) => el("bdi.name", text);

export const swatch = (colour) => el("span.swatch", { style: { background: colour } });
export const viewTag = (name, index) => el("span.tag", swatch(viewColour(index)), named(name));
export const clusterTag = (cluster) =>
  el("span.tag.cluster", swatch(clusterColour(cluster)), cluster);
export const imbalanceSymbol = () => el("span", "I", el("sub", "ψ"));

/** Each figure is `[name, value]`. */
export function tiles(figures) {
  return el(
    "dl.tiles",
    figures.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

export function warningList(warnings) {
  if (!warnings.length) return null;
  return el(
    "section.notice",
    { "aria-label": "Warnings" },
    el(
      "div.row.spread",
      el("strong", warnings.length === 1 ? "Warning" : "Warnings"),
      csvButton("warnings", () => [["warning"], ...warnings.map((warning) => [warning])]),
    ),
    el(
      "ul",
      warnings.map((warning) => el("li", warning)),
    ),
  );
}

export const disclosure = (summary, ...body) =>
  el("details", el("summary", summary), el("div.stack", body));
