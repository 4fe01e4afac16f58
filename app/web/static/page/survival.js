// Asking a finished job about survival, by any of its data set's annotations.

import { survivalCard } from "findings/survival.js";
import { el, fill } from "shared/dom.js";
import { disclosure } from "shared/widgets.js";
import { get } from "./api.js";
import { columnPicker, covariatePicker, timePickers } from "./columns.js";
import { attempt, errorBox, untilChanged } from "./controls.js";

/** `onAnswer(query)` hears what the card shows, or "" for nothing. There is no form where nothing looks like survival. */
export async function survivalChooser(job, findings, signal, onAnswer) {
  const columns = findings.survival?.columns ?? findings.survival_hint;
  if (!columns || !job.dataset_id) return null;
  const { annotations } = await get(`datasets/${job.dataset_id}`, signal);
  const clusters = findings.clusters.map(({ cluster }) => String(cluster));
  const fields = [
    timePickers("Time", annotations, columns.time, { name: "time", required: true }),
    columnPicker("Event", annotations, columns.event, { name: "event", required: true }),
    columnPicker("Reference cluster", clusters, "", { name: "reference" }, "the largest"),
  ];
  const button = el("button", "Compare survival");
  const errors = errorBox();
  const covariates = covariatePicker(annotations, columns.covariates, "covariate");
  const form = el("form.stack", el("div.fields", fields), covariates, el("div.row", button), errors);
  const element = el("div.screen-only", findings.survival ? disclosure("Other columns", form) : form);

  /** The form moves into a new card. When the curves go, it keeps its place under the pointer. */
  function show(survival, query) {
    const { top } = form.getBoundingClientRect();
    const focused = document.activeElement;
    element.closest("section").replaceWith(survivalCard({ ...findings, survival }, element));
    focused.focus({ preventScroll: true });
    if (!survival) scrollBy(0, form.getBoundingClientRect().top - top);
    onAnswer(query);
  }

  const whileChosen = untilChanged(form, signal, () => {
    fill(errors);
    show(null, "");
  });
  form.onsubmit = attempt(button, errors, async () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    if (!query.has("covariate")) query.set("covariate", "");
    show(await get(`jobs/${job.id}/survival?${query}`, whileChosen()), query);
  });
  return element;
}
