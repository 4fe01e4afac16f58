// How a data set was read, and where its gaps are.

import { viewColour } from "shared/colours.js";
import { el } from "shared/dom.js";
import { percent, whole } from "shared/format.js";
import {
  bar,
  card,
  disclosure,
  listItems,
  named,
  shadedTable,
  table,
  viewTag,
  warningList,
} from "shared/widgets.js";
import { decisionTable, guessesIn, guessList, savePlanButton } from "./decisions.js";
import { previewSection } from "./preview.js";

/** `recipeOf(view)` is the start form's. With an `editor`, as `fileSender` has one, the card's controls edit the plan. */
export function readingCard(dataset, recipeOf, editor) {
  const { n_samples, views, first_feature_names, notes, warnings, plan } = dataset;
  const guesses = guessesIn(plan);
  const rows = views.map(({ name, n_features, n_observed }, v) => [
    viewTag(name, v),
    whole(n_features),
    whole(n_observed),
    bar(n_observed / n_samples, percent(n_observed / n_samples), { colour: viewColour(v) }),
    el("span.muted", firstNames(first_feature_names[v], n_features) ?? "unnamed"),
  ]);
  const ids = firstNames(dataset.first_sample_ids, n_samples);
  const classes = `${whole(dataset.n_classes)} classes, which only score the result`;
  const fact = (name, value) => [el("dt.muted", name), el("dd", value)];
  const facts = el(
    "dl.read",
    fact("Samples", whole(n_samples)),
    fact("Sample IDs", ids ?? "none, so the rows go by their number"),
    dataset.n_classes !== null && fact("True labels", classes),
    dataset.annotations.length > 0 && fact("Annotations", firstNames(dataset.annotations, 0)),
  );
  const headings = ["View", ">Features", ">Samples", "Observed", "First features"];
  return card(
    { title: "How the files were read", actions: savePlanButton(dataset) },
    guessList(guesses, editor),
    warningList(warnings.filter((text) => !guesses.some(({ reason }) => text.includes(reason)))),
    facts,
    table("Views", headings, rows, "div.views"),
    previewSection(dataset, recipeOf, editor),
    gaps(dataset),
    decisionTable(plan, editor),
    notes.length > 0 && el("ul.notes.muted", listItems(notes)),
  );
}

function firstNames(names, total) {
  if (!names?.length) return null;
  return [names.map((name, i) => [i ? ", " : "", named(name)]), total > names.length && ", …"];
}

function gaps({ n_samples, views, patterns, n_patterns, overlap }) {
  if (views.every((view) => view.n_observed === n_samples))
    return el("p", "Every sample has every view.");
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
  const headings = [">Samples", ...names(), "Of all samples"];
  const pairs = overlap.map((counts, v) => [
    viewTag(views[v].name, v),
    counts.map((count) => [whole(count), count / n_samples]),
  ]);
  let about = "Each row is a combination of views; a hollow mark is a gap.";
  if (n_patterns > patterns.length)
    about += ` These are the commonest ${patterns.length} of ${whole(n_patterns)}.`;
  const byPair = shadedTable("Overlap", "View", names(), pairs);
  return [
    el("div", el("h3", "Where the gaps are"), el("p.muted", about)),
    table("Combinations of views", headings, rows, "div.patterns"),
    disclosure("Samples that each pair of views has in common", byPair),
  ];
}
