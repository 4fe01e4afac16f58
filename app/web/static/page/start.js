// The form that starts a job on a data set.

import { optionText } from "findings/options.js";
import { el, fill } from "shared/dom.js";
import { card, disclosure } from "shared/widgets.js";
import { jobStarter } from "./api.js";
import { columnPicker, covariatePicker } from "./columns.js";
import { attempt, errorBox } from "./controls.js";
import { filledIn, optionFields, optionSchemas } from "./fields.js";

const COLUMNS = {
  batch_from: "Batch to correct for",
  known_labels_from: "Known labels",
  survival_time_from: "Survival time",
  survival_event_from: "Survival event",
};
const COVARIATES = "survival_covariates_from";

/**
 * `datasetId()` gives the data set once it has been read, and `show(dataset)` offers its
 * annotations. What was typed stays. The form begins as the `earlier` job was set, if there is one.
 */
export async function startCard(signal, datasetId, earlier) {
  const schemas = await optionSchemas("/jobs", signal);
  const counts = schemas.get("n_clusters").anyOf;
  const { minimum: min, maximum: max } = counts.find((choice) => choice.type === "integer");
  const reading = await optionSchemas("/datasets", signal);
  reading.delete("view_kinds"); // it is a training option too
  for (const name of ["n_clusters", "dataset_id", COVARIATES, ...Object.keys(COLUMNS), ...reading.keys()])
    schemas.delete(name);

  const count = el("input", { name: "n_clusters", type: "number", min, max, placeholder: "auto" });
  const optional = { placeholder: "optional", autocomplete: "off" };
  const fields = [
    el("label.field", "Number of clusters", count),
    el("label.field.wide", "Name", el("input", { name: "name", maxlength: 200, ...optional })),
  ];
  const button = el("button.primary", "Start");
  const errors = errorBox();
  const study = el("div.stack.study");
  const training = disclosure("Training options", optionFields(schemas));
  const form = el("form.stack", el("div.row.start", fields, button), errors, study, training);
  if (earlier) takeOver(form, { ...earlier.options, name: earlier.name }, schemas);
  training.open = Boolean(earlier);

  const chosen = { [COVARIATES]: [], ...earlier?.options };
  study.onchange = ({ target }) => {
    chosen[target.name] = target.name === COVARIATES ? new FormData(form).getAll(COVARIATES) : target.value;
  };
  function show({ annotations }) {
    const pickers = Object.entries(COLUMNS).map(([name, title]) => {
      if (name !== "batch_from") return columnPicker(title, annotations, chosen[name], { name });
      const choices = new Set([...annotations, "none"]);
      return columnPicker(title, choices, chosen[name], { name }, "none, or each stacked file");
    });
    const covariates = covariatePicker(annotations, chosen[COVARIATES], COVARIATES);
    fill(study, annotations.length > 0 && [el("div.fields", pickers), covariates]);
  }

  const start = jobStarter(signal);
  form.onsubmit = attempt(button, errors, async () => {
    const body = filledIn(form);
    if (body.has(COVARIATES)) body.set(COVARIATES, optionText(body.getAll(COVARIATES)));
    if (!body.has("survival_time_from") && !body.has("survival_event_from")) body.delete(COVARIATES);
    body.set("n_clusters", count.value || "auto");
    body.set("dataset_id", await datasetId());
    await start(body);
  });
  const about = "Leave the number blank, and ICER chooses it from the data and shows the evidence.";
  return { element: card({ title: "Find the clusters", about }, form), show };
}

/** A job holds its preset's values too. They go if another preset is chosen, unless they were edited. */
function takeOver(form, options, schemas) {
  for (const [name, value] of Object.entries(options)) {
    const [control, text] = [form.elements.namedItem(name), optionText(value)];
    if (control && text !== "auto") control.value = text;
    if (control?.selectedIndex < 0) control.value = ""; // the default's choice has no value
  }
  const byPreset = [...schemas].filter(([, { description }]) => description.includes("with preset"));
  form.elements.preset.onchange = () => {
    for (const name of ["early_stopping", ...byPreset.map(([name]) => name)])
      if (form.elements[name].value === optionText(options[name])) form.elements[name].value = "";
  };
}
