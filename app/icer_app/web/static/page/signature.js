// A small panel of one view's features that gives the clusters' labels.

import { el, fill } from "shared/dom.js";
import { counted, percent } from "shared/format.js";
import { save } from "shared/saving.js";
import { bar, card, listItems, named, table } from "shared/widgets.js";
import { analysisRunner } from "./analysis.js";
import { parse } from "./api.js";
import { actionButton, untilChanged } from "./controls.js";

const [PANEL_SIZE, LARGEST_PANEL] = [20, 500]; // as the service has them

/** `earlier` is the job that last answered it, or still does. It begins at the view with the largest share. */
export function signatureCard(job, findings, earlier, signal) {
  const contributions = findings.contributions.filter((view) => view.observed_fraction > 0); // a cohort may lack some
  const view = el("select", contributions.map(({ name }) => el("option", { value: name }, name)));
  view.value = earlier?.question.view ?? contributions.toSorted((a, b) => b.share - a.share)[0].name;
  const value = earlier?.question.n_features ?? PANEL_SIZE;
  const size = el("input", { type: "number", required: true, min: 1, max: LARGEST_PANEL, value });
  const fields = [el("label.inline", "From the view", view), el("label.inline", "Features", size)];
  const form = el("form.row", fields, el("button", "Find a signature"));
  const outcome = el("div.stack");
  const whileChosen = untilChanged(form, signal, () => fill(outcome));

  const runner = analysisRunner(job, form, async (answer) => {
    const route = `signature?${new URLSearchParams({ view: view.value, n_features: size.value })}`;
    const signature = await parse(await answer(route, whileChosen()));
    const buttons = ["csv", "json"].map((format) => {
      const button = actionButton("button.small.download", format.toUpperCase(), runner.errors, async () =>
        save(await answer(`${route}&format=${format}`, whileChosen()), `signature.${format}`, job.name),
      );
      return Object.assign(button, { ariaLabel: `Download signature.${format}` });
    });
    fill(outcome, signatureView(signature, buttons));
  });
  if (earlier) runner.start();
  const about = "A small panel of one view's features, and how often it gives a held-out sample the label of the full model.";
  const element = card({ title: "Signature", about }, runner.element, outcome);
  element.classList.add("screen-only");
  return element;
}

function signatureView({ features, accuracy, baseline, n_samples, sizes, classifier, notes }, buttons) {
  const facts =
    `With ${counted(features.length, "feature")}, ${percent(accuracy)} of ${counted(n_samples, "held-out sample")} get ` +
    `their label. Always naming the largest cluster gets ${percent(baseline)}.`;
  const rows = sizes.map(({ n_features, accuracy, low, high, balanced_accuracy }) => [
    n_features,
    bar(accuracy, percent(accuracy)),
    `${percent(low)} to ${percent(high)}`,
    percent(balanced_accuracy),
  ]);
  return [
    el("div.row.spread", el("p", facts), el("div.row", buttons)),
    el("ol.panel", { "aria-label": "The panel, in the order of its choice" }, features.map((name) => el("li", named(name)))),
    table("Accuracy by the size of the panel", ["Features", "Accuracy", ">95% interval", ">Balanced"], rows, "div.listed"),
    el("p.muted", classifier),
    notes.length > 0 && el("div.notice", el("ul", listItems(notes))),
  ];
}
