// Asking a finished job about survival, by any of its data set's annotations.

import { survivalCard } from "findings/survival.js";
import { el } from "shared/dom.js";
import { disclosure } from "shared/widgets.js";
import { get } from "./api.js";
import { columnPicker, covariatePicker } from "./columns.js";
import { attempt, errorBox } from "./controls.js";

/** `onAnswer(query)` hears what was asked. There is no form where nothing looks like survival. */
export async function survivalChooser(job, findings, signal, onAnswer) {
  const columns = findings.survival?.columns ?? findings.survival_hint;
  if (!columns || !job.dataset_id) return null;
  const { annotations } = await get(`datasets/${job.dataset_id}`, signal);
  const clusters = findings.clusters.map(({ cluster }) => String(cluster));
  const fields = [
    columnPicker("Time", annotations, columns.time, { name: "time", required: true }),
    columnPicker("Event", annotations, columns.event, { name: "event", required: true }),
    columnPicker("Reference cluster", clusters, "", { name: "reference" }, "the largest"),
  ];
  const button = el("button", "Compare survival");
  const errors = errorBox();
  const covariates = covariatePicker(annotations, columns.covariates, "covariate");
  const form = el("form.stack", el("div.fields", fields), covariates, el("div.row", button), errors);
  const element = el("div.screen-only", findings.survival ? disclosure("Other columns", form) : form);
  form.onsubmit = attempt(button, errors, async () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    if (!query.has("covariate")) query.set("covariate", "");
    const survival = await get(`jobs/${job.id}/survival?${query}`, signal);
    const before = element.closest("section");
    before.replaceWith(survivalCard({ survival }, element));
    button.focus({ preventScroll: true });
    onAnswer(query);
  });
  return element;
}
