// The form that starts a job on a data set.

import { el } from "shared/dom.js";
import { card, disclosure } from "shared/widgets.js";
import { post } from "./api.js";
import { attempt, errorBox } from "./controls.js";
import { filledIn, optionFields, optionSchemas } from "./fields.js";

/** `on(dataset)` gives the card, which keeps what was typed when the data set changes. */
export async function startCard(signal) {
  const schemas = await optionSchemas("/jobs", signal);
  const counts = schemas.get("n_clusters").anyOf;
  const { minimum: min, maximum: max } = counts.find((choice) => choice.type === "integer");
  const reading = await optionSchemas("/datasets", signal);
  for (const name of ["n_clusters", "dataset_id", ...reading.keys()]) schemas.delete(name);
  let datasetId;

  const count = el("input", { name: "n_clusters", type: "number", min, max, placeholder: "auto" });
  const optional = { placeholder: "optional", autocomplete: "off" };
  const fields = [
    el("label.field", "Number of clusters", count),
    el("label.field.wide", "Name", el("input", { name: "name", maxlength: 200, ...optional })),
  ];
  const button = el("button.primary", "Start");
  const errors = errorBox();
  const training = disclosure("Training options", optionFields(schemas));
  const form = el("form.stack", el("div.row.start", fields, button), errors, training);
  form.onsubmit = attempt(button, errors, async () => {
    const body = filledIn(form);
    body.set("dataset_id", datasetId);
    body.set("n_clusters", count.value || "auto");
    const job = await post("jobs", { body, signal });
    location.hash = `/jobs/${job.id}`;
  });
  const about = "Leave the number blank, and ICER chooses it from the data and shows the evidence.";
  const element = card({ title: "Find the clusters", about }, form);
  return {
    on(dataset) {
      datasetId = dataset.id;
      return element;
    },
  };
}
