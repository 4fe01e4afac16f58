// Asking a finished job about survival, by any of its data set's annotations.

import { survivalCard } from "findings/survival.js";
import { el, fill } from "shared/dom.js";
import { disclosure } from "shared/widgets.js";
import { get } from "./api.js";
import { columnPicker, columnsPicker, timePickers } from "./columns.js";
import { attempt, errorBox, untilChanged } from "./controls.js";

/**
 * Gives the `survival` to show, with its `query`, which is "" for the job's own and stays current. The `chooser`
 * is the form, and there is none where nothing looks like survival.
 */
export async function survivalControls(job, findings, figures, signal) {
  const controls = { survival: findings.survival, query: "" };
  if (!(findings.survival || findings.survival_hint) || !job.dataset_id) return controls;
  const { annotations } = await get(`datasets/${job.dataset_id}`, signal);
  const ask = (query, own) => get(`jobs/${job.id}/survival?${query}`, own);
  const errors = errorBox();
  const earlier = recall(job);
  try {
    if (earlier) Object.assign(controls, { survival: await ask(earlier, signal), query: earlier });
  } catch (error) {
    fill(errors, `The survival that you chose earlier cannot be shown. ${error.message}`);
  }

  const columns = controls.survival?.columns ?? findings.survival_hint;
  const clusters = findings.clusters.map(({ cluster }) => String(cluster));
  const fields = [
    timePickers("Time", annotations, columns.times, { name: "time", required: true }),
    columnPicker("Event", annotations, columns.event, { name: "event", required: true }),
    columnPicker("Reference cluster", clusters, earlier?.get("reference"), { name: "reference" }, "the largest"),
  ];
  const button = el("button", "Compare survival");
  const covariates = columnsPicker("Adjust the hazard ratios for", annotations, columns.covariates, "covariate");
  const form = el("form.stack", el("div.fields", fields), covariates, el("div.row", button));
  const chooser = el("div.stack.screen-only", controls.survival ? disclosure("Other columns", form) : form, errors);

  /** The form moves into a new card. When the curves go, it keeps its place under the pointer. */
  function show(survival, query) {
    const { top } = form.getBoundingClientRect();
    const focused = document.activeElement;
    Object.assign(controls, { survival, query });
    chooser.closest("section").replaceWith(survivalCard({ survival }, figures, controls));
    focused.focus({ preventScroll: true });
    if (!survival) scrollBy(0, form.getBoundingClientRect().top - top);
  }

  const whileChosen = untilChanged(form, signal, () => {
    fill(errors);
    show(null, "");
  });
  form.onsubmit = attempt(button, errors, async () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    if (!query.has("covariate")) query.set("covariate", "");
    show(await ask(query, whileChosen()), query);
    remember(job, query);
  });
  return Object.assign(controls, { chooser });
}

// The tab keeps the choice for the job, and its columns for the job's family, whose clusters have other numbers.

function remember(job, query) {
  const columns = new URLSearchParams(query);
  columns.delete("reference");
  sessionStorage.setItem(`icer-survival-family-${job.family}`, columns);
  sessionStorage.setItem(`icer-survival-job-${job.id}`, query);
}

function recall(job) {
  const query = sessionStorage.getItem(`icer-survival-job-${job.id}`) ?? sessionStorage.getItem(`icer-survival-family-${job.family}`);
  return query ? new URLSearchParams(query) : null;
}
