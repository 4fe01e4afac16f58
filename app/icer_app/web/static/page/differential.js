// Every feature's effect and p-value, for a cluster against the rest or against another.

import { el, fill } from "shared/dom.js";
import { distinctly, percent, rounded, smallP } from "shared/format.js";
import { save } from "shared/saving.js";
import { clusterTitle } from "shared/subject.js";
import { card, listItems, named, table } from "shared/widgets.js";
import { analysisRunner } from "./analysis.js";
import { parse } from "./api.js";
import { actionButton, untilChanged } from "./controls.js";

const MOST_LISTED = 50;

/** `earlier` is the job that last answered it, or still does. One job answers for all clusters and views. */
export function differentialCard(job, { clusters, dataset }, earlier, signal) {
  const titles = () => clusters.map(({ cluster }) => el("option", { value: cluster }, clusterTitle(cluster)));
  const against = el("select", el("option", { value: "" }, "the rest"), titles());
  const form = el("form.row", el("label.inline", "Each cluster against", against), el("button", "Test every feature"));
  const cluster = el("select", { onchange: show }, titles());
  const view = el("select", { onchange: show }, dataset.views.map(({ name }) => el("option", { value: name }, name)));
  const [outcome, listing] = [el("div.stack"), el("div.stack")];
  const whileChosen = untilChanged(form, signal, () => fill(outcome));
  const route = (query) => `differential?${new URLSearchParams({ ...query, ...(against.value && { against: against.value }) })}`;
  let records;

  const runner = analysisRunner(job, form, async (answer) => {
    const found = await parse(await answer(route({ limit: MOST_LISTED }), whileChosen()));
    records = found.differential;
    for (const option of cluster.options) option.disabled = option.value === against.value;
    if (cluster.value === against.value) cluster.value = records[0]?.cluster;
    const choices = el("div.row", el("label.inline", "Cluster", cluster), el("label.inline", "View", view));
    const notes = found.notes.length > 0 && el("div.notice", el("ul", listItems(found.notes)));
    fill(outcome, notes, el("div.row.spread", choices, el("div.row", everything, ranked)), listing);
    show();
  });

  function downloadButton(label, about, query, name) {
    const button = actionButton("button.small.download", label, runner.errors, async () => {
      const fileName = name();
      save(await runner.answer(route(query()), whileChosen()), fileName, job.name);
    });
    return Object.assign(button, { title: about, ariaLabel: about });
  }
  const versus = () => (against.value ? `-against-${against.value}` : "");
  const everything = downloadButton("CSV", "Download differential.csv", () => ({ format: "csv" }), () => `differential${versus()}.csv`);
  const ranked = downloadButton(
    ".rnk",
    "Download this cluster's ranked list for GSEA",
    () => ({ format: "rnk", cluster: cluster.value, view: view.value }),
    () => `cluster-${cluster.value}${versus()}-${view.value.replace(/[^\p{L}\p{N}]+/gu, "-")}.rnk`,
  );

  function show() {
    const own = records.filter((record) => String(record.cluster) === cluster.value && record.view === view.value);
    fill(listing, own.length ? featureTable(own) : el("p.muted", "No sample of this cluster has this view."));
  }

  if (earlier) {
    against.value = earlier.question.against ?? "";
    if (earlier.question.cluster == null) runner.start();
  }
  const about =
    "Every feature's effect in the view's own units. Features that formed the clusters always look significant, " +
    "so a view's p-values also take a refit that never saw that view.";
  const element = card({ title: "Differential features", about }, runner.element, outcome);
  element.classList.add("screen-only");
  return element;
}

function featureTable(records) {
  const rows = records.map(({ feature, effect, mean, others_mean, detected, others_detected, p_value, q_value }) => [
    named(feature),
    rounded(effect),
    ...[mean, others_mean].map(distinctly([mean, others_mean])),
    `${percent(detected)}\u00a0/\u00a0${percent(others_detected)}`,
    smallP(p_value),
    smallP(q_value),
  ]);
  const effect = records[0].effect_kind.replace(/^./, (first) => first.toUpperCase());
  const headings = ["Feature", `>${effect}`, ">Mean", ">Others", ">Detected", ">p", ">q"];
  const reasons = [...new Set(records.map(({ note }) => note).filter(Boolean))];
  return [
    table("Differential features by rank", headings, rows, "div.listed"),
    reasons.map((reason) => el("p.muted", "Where there is no p-value: ", reason)),
    records.length === MOST_LISTED && el("p.muted", `These are the ${MOST_LISTED} most raised. The downloads have every feature.`),
  ];
}
