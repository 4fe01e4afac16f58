// Each view's top left corner as it was read, and all that was set aside.

import { el } from "shared/dom.js";
import { counted, distinctly } from "shared/format.js";
import { named, table, viewTag } from "shared/widgets.js";
import { button } from "./decisions.js";
import { entriesOfView, entryOfAside } from "./plan.js";

const MOST_LISTED = 200;

/** With an `editor`, the buttons edit the plan, and the files are read again. */
export function previewSection({ previews, set_aside, plan }, recipeOf, editor) {
  const corners = previews.map((preview, v) =>
    viewPreview(preview, v, recipeOf(preview.name), entriesOfView(plan, preview.name), editor),
  );
  const rows = set_aside.slice(0, MOST_LISTED).map((aside) => {
    const { file, name, axis, reason } = aside;
    const entry = entryOfAside(plan, aside);
    const restore = () => editor.choose({ entry, option: "keep", value: name });
    return [
      named(name),
      [axis === "rows" ? "a row of " : axis ? "a column of " : "in ", named(file ?? "the data")],
      [entry?.names[name]?.basis === "guess" && [el("span.badge.caution", "guess"), " "], reason],
      editor && entry ? button("Restore", `Restore ${name}`, restore) : "",
    ];
  });
  const unlisted = set_aside.length - rows.length;
  return [
    corners.length > 0 && [el("h3", "The first values"), el("div.previews", corners)],
    rows.length > 0 && [
      el("h3", "Set aside"),
      table("Set aside", ["Name", "Where", "Why", ""], rows, "div.decisions"),
      unlisted > 0 && el("p.muted", `${counted(unlisted, "other")} not listed.`),
    ],
  ];
}

function viewPreview(preview, v, preparation, entries, editor) {
  const { name, axis, low, high, kind, recipe } = preview;
  const range = distinctly([low, high]);
  const facts = [!recipe && kind, low != null && `from ${range(low)} to ${range(high)}`, axis && `samples in ${axis}`];
  function swap() {
    for (const entry of entries) {
      const value = entry.decisions.samples_in.value === "rows" ? "columns" : "rows";
      editor.choose({ entry, option: "samples_in", value });
    }
  }
  const canSwap = Boolean(editor) && entries.length > 0;
  return el(
    "div.preview",
    el("div.row.spread", el("strong", viewTag(name, v)), canSwap && button("Swap the axes", `Swap the axes of ${name}`, swap)),
    el("p.muted", facts.filter(Boolean).join(", ")),
    preparation,
    corner(preview),
  );
}

function corner({ name, sample_ids, feature_names, values }) {
  const features = feature_names?.length ? feature_names : [...(values[0]?.keys() ?? [])];
  const cell = (value) => (value === null ? "–" : String(Number(value.toPrecision(7))));
  const rows = values.map((row, i) => [named(sample_ids?.[i] ?? i), ...row.map(cell)]);
  return table(`First values of ${name}`, ["Sample", ...features.map((feature) => named(feature))], rows);
}
