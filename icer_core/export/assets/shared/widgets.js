// The pieces that every view is made of.

import { ACCENT, clusterColour, viewColour } from "shared/colours.js";
import { el } from "shared/dom.js";
import { fixed } from "shared/format.js";
import { csvButton } from "shared/saving.js";
import { clusterName } from "shared/subject.js";

export function card({ title, about, actions }, ...body) {
  const buttons = actions && el("div.row.actions", actions);
  const header = el("header", el("h2", title), buttons, about && el("p.muted", about));
  return el("section.card.stack", { "aria-label": title }, header, body);
}

/** `columns` are headings; one that starts with ">" holds numbers. A row's first cell heads it. */
export function table(label, columns, rows, selector = "div") {
  const numeric = columns.map((name) => typeof name === "string" && name.startsWith(">"));
  const cell = (tag, i, ...content) => el(numeric[i] ? `${tag}.number` : tag, ...content);
  const head = columns.map((name, i) =>
    cell("th", i, { scope: "col" }, numeric[i] ? name.slice(1) : name),
  );
  const body = rows.map(([first, ...rest]) => {
    const cells = rest.map((value, i) => cell("td", i + 1, value));
    return el("tr", cell("th", 0, { scope: "row" }, first), cells);
  });
  const content = el("table", el("thead", el("tr", head)), el("tbody", body));
  return el(`${selector}.scroll`, { tabindex: 0, role: "group", "aria-label": label }, content);
}

/** A table of `[text, fraction]` cells, each shaded by its fraction. */
export function shadedTable(label, corner, columns, rows) {
  const shaded = ([text, fraction]) => el("span.shade", { style: { "--level": fraction } }, text);
  const body = rows.map(([head, cells]) => [head, ...cells.map(shaded)]);
  return table(label, [corner, ...columns], body, "div.shaded");
}

/** A bar for a fraction, beside its text. */
export function bar(fraction, text = fixed(fraction), { colour = ACCENT } = {}) {
  const filled = el("span.filled", { style: { width: `${100 * fraction}%`, background: colour } });
  return el("span.bar", el("span.value", text), el("span.track", filled));
}

/** A user's own name for something, which may be long or run right to left. */
export const named = (text) => el("bdi.name", text);

export const swatch = (colour) => el("span.swatch", { style: { background: colour } });
export const viewTag = (name, index) => el("span.tag", swatch(viewColour(index)), named(name));
export function clusterTag(cluster) {
  const title = clusterName(cluster);
  return el("span.tag.cluster", { title }, swatch(clusterColour(cluster)), cluster, title && [" ", named(title)]);
}
export const imbalanceSymbol = () => el("span", "I", el("sub", "ψ"));

export const listItems = (texts) => texts.map((text) => el("li", text));

export function warningList(warnings) {
  if (!warnings.length) return null;
  const title = el("strong", warnings.length === 1 ? "Warning" : "Warnings");
  const button = csvButton("warnings", () => [["warning"], ...warnings.map((text) => [text])]);
  const body = [el("div.row.spread", title, button), el("ul", listItems(warnings))];
  return el("section.notice", { "aria-label": "Warnings" }, body);
}

export const disclosure = (summary, ...body) =>
  el("details", el("summary", summary), el("div.stack", body));
