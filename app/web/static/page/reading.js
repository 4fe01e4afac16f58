// How a data set was read, and where its gaps are.

import { viewColour } from "shared/colours.js";
import { el } from "shared/dom.js";
import { percent, whole } from "shared/format.js";
import {
  bar,
  card,
  disclosure,
  named,
  shadedTable,
  table,
  viewTag,
  warningList,
} from "shared/widgets.js";

export function readingCard(dataset) {
  const { n_samples, views, first_feature_names, notes, warnings } = dataset;
  const rows = views.map(({ name, n_features, n_observed }, v) => [
    viewTag(name, v),
    whole(n_features),
    whole(n_observed),
    bar(n_observed / n_samples, percent(n_observed / n_samples), { colour: viewColour(v) }),
    el("span.muted", firstNames(first_feature_names[v], n_features) ?? "unnamed"),
  ]);
  const facts = [
    ["Samples", whole(n_samples)],
    [
      "Sample IDs",
      firstNames(dataset.first_sample_ids, n_samples) ?? "none, so the rows go by their number",
    ],
    dataset.n_classes !== null && [
      "True labels",
      `${whole(dataset.n_classes)} classes, which only score the result`,
    ],
    dataset.annotations.length > 0 && ["Annotations", firstNames(dataset.annotations, 0)],
  ].filter(Boolean);
  const summary = table(
    "Views",
    ["View", ">Features", ">Samples", "Observed", "First features"],
    rows,
  );
  summary.classList.add("views");
  return card(
    { title: "How the files were read" },
    warningList(warnings),
    el(
      "dl.read",
      facts.map(([name, value]) => [el("dt.muted", name), el("dd", value)]),
    ),
    summary,
    gaps(dataset),
    notes.length > 0 &&
      el(
        "ul.notes.muted",
        notes.map((note) => el("li", note)),
      ),
  );
}

function firstNames(names, total) {
  if (!names?.length) return null;
  return [names.map((name, i) => [i ? ", " : "", named(name)]), total > names.length && ", …"];
}

function gaps({ n_samples, views, patterns, n_patterns, overlap }) {
  if (views.every((view) => view.n_observed === n_samples))
    return el("p", "No gaps: every sample has every view.");
  const mark = (has, v) =>
    el(has ? "span.mark" : "span.mark.gap", {
      role: "img",
      "aria-label": has ? "has" : "lacks",
      style: { "--colour": viewColour(v) },
    });
  const rows = patterns.map((pattern) => [
    whole(pattern.n_samples),
    ...views.map((view, v) => mark(pattern.views.includes(view.name), v)),
    bar(pattern.n_samples / n_samples, percent(pattern.n_samples / n_samples, 1)),
  ]);
  const names = () => views.map((view) => named(view.name));
  const combinations = table(
    "Combinations of views",
    [">Samples", ...names(), "Of all samples"],
    rows,
  );
  combinations.classList.add("patterns");
  const pairs = overlap.map((counts, v) => [
    viewTag(views[v].name, v),
    counts.map((count) => [whole(count), count / n_samples]),
  ]);
  const shown =
    n_patterns > patterns.length
      ? ` These are the commonest ${patterns.length} of ${whole(n_patterns)}.`
      : "";
  return [
    el(
      "div",
      el("h3", "Where the gaps are"),
      el("p.muted", `Each row is a combination of views; a hollow mark is a gap.${shown}`),
    ),
    combinations,
    disclosure(
      "Samples that each pair of views has in common",
      shadedTable("Overlap", "View", names(), pairs),
    ),
  ];
}
