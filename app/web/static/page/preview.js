// Each view's top left corner as it was read, and all that was set aside.

import { el } from "shared/dom.js";
import { counted, distinctly } from "shared/format.js";
import { named, table, viewTag } from "shared/widgets.js";

const MOST_LISTED = 200;

/** With `choose({ file, option, value })`, the files are read again. */
export function previewSection({ previews, set_aside }, choose) {
  const action = (text, label, choice) => {
    const attributes = { type: "button", "aria-label": label, onclick: () => choose(choice) };
    return choose && choice.file && el("button.small", attributes, text);
  };
  const corners = previews.map((preview, v) => {
    const { name, file, axis, low, high, kind, recipe } = preview;
    const range = distinctly([low, high]);
    const facts = [!recipe && kind, low != null && `from ${range(low)} to ${range(high)}`, axis && `samples in ${axis}`];
    const swap = { file, option: "samples_in", value: axis === "rows" ? "columns" : "rows" };
    const header = el(
      "div.row.spread",
      el("strong", viewTag(name, v)),
      axis && action("Swap the axes", `Swap the axes of ${name}`, swap),
    );
    const texts = [facts.filter(Boolean).join(", "), recipe && `Preparation: ${recipe.words}`].filter(Boolean);
    return el("div.preview", { "data-view": v, tabindex: -1 }, header, texts.map((text) => el("p.muted", text)), corner(preview));
  });
  const rows = set_aside.slice(0, MOST_LISTED).map(({ file, name, axis, reason }) => [
    named(name),
    [axis === "rows" ? "a row of " : axis ? "a column of " : "in ", named(file ?? "the data")],
    reason,
    action("Restore", `Restore ${name}`, { file, option: "keep", value: name }),
  ]);
  const unlisted = set_aside.length - rows.length;
  return [
    corners.length > 0 && [el("h3", "The first values"), el("div.previews", corners)],
    rows.length > 0 && [
      el("h3", "Set aside"),
      el("div", { "data-view": "aside", tabindex: -1 }, table("Set aside", ["Name", "Where", "Why", ""], rows)),
      unlisted > 0 && el("p.muted", `${counted(unlisted, "other")} not listed.`),
    ],
  ];
}

function corner({ name, sample_ids, feature_names, values }) {
  const features = feature_names?.length ? feature_names : [...(values[0]?.keys() ?? [])];
  const cell = (value) => (value === null ? "–" : String(Number(value.toPrecision(7))));
  const rows = values.map((row, i) => [named(sample_ids?.[i] ?? i), ...row.map(cell)]);
  return table(`First values of ${name}`, ["Sample", ...features.map((feature) => named(feature))], rows);
}
