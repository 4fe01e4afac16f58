// The form that starts a job, or a group of them, on a data set.

import { optionText } from "findings/options.js";
import { el, fill, setText } from "shared/dom.js";
import { counted } from "shared/format.js";
import { card, disclosure } from "shared/widgets.js";
import { jobStarter } from "./api.js";
import { columnPicker, columnsIn, columnsPicker, timePickers } from "./columns.js";
import { attempt, errorBox } from "./controls.js";
import { takeOver } from "./earlier-settings.js";
import { filledIn, optionFields, optionSchemas } from "./fields.js";
import { keepingFocus } from "./focus.js";
import { splitList } from "./lists.js";
import { countJobs, describeGrid, sweepControls } from "./sweep.js";
import { VIEW_OPTIONS, viewOptions } from "./view-options.js";

const TIME = "survival_time_from";
const COLUMNS = {
  known_labels_from: "Known labels",
  [TIME]: "Survival time",
  survival_event_from: "Survival event",
};
const COVARIATES = "survival_covariates_from";
const SEVERAL_COLUMNS = {
  [COVARIATES]: "Adjust the hazard ratios for",
  batch_from: "Batches to correct for",
  covariates_from: "Numbers to correct for",
};

/**
 * `datasetId()` gives the data set once it has been read, and `show(dataset)` offers its views and annotations.
 * What was typed stays. `recipeOf(view)` then says, and goes on saying, how the form would have a view prepared.
 * The form begins as the `earlier` job was set, if there is one.
 */
export async function startCard(signal, datasetId, earlier) {
  const schemas = await optionSchemas("/jobs", signal);
  const counts = schemas.get("n_clusters").anyOf;
  const { minimum: min, maximum: max } = counts.find((choice) => choice.type === "integer");
  const reading = await optionSchemas("/datasets", signal);
  const ofReading = [...reading.keys()].filter((name) => !VIEW_OPTIONS.includes(name));
  for (const name of ["dataset_id", "model_from", "tags", ...ofReading]) schemas.delete(name);
  const byView = viewOptions(new Map(schemas), signal, datasetId, earlier?.options);
  const sweep = sweepControls(new Map(schemas));
  for (const name of ["n_clusters", ...Object.keys({ ...COLUMNS, ...SEVERAL_COLUMNS }), ...VIEW_OPTIONS])
    schemas.delete(name);

  const count = el("input", { name: "n_clusters", type: "number", min, max, placeholder: "auto" });
  const optional = { placeholder: "optional", autocomplete: "off" };
  const fields = [
    el("label.field", "Number of clusters", count),
    el("label.field.wide", "Name", el("input", { name: "name", maxlength: 200, ...optional })),
    el("label.field.wide", "Tags", el("input", { name: "tags", ...optional, placeholder: "optional, parted by commas" })),
  ];
  const button = el("button.primary", "Start");
  const errors = errorBox();
  const study = el("div.stack.study");
  const training = disclosure("Training options", optionFields(schemas));
  const summary = el("p.muted.also-set");
  const jobCount = el("p.job-count", { role: "status" });
  const adopted =
    (earlier?.options.alternative > 0 || earlier?.edits.length > 0) &&
    el("p.muted", "That job was edited, or took an alternative. This one is a new fit, with no edits.");
  const top = [el("div.row.start", fields, button), jobCount, summary, adopted, errors];
  const form = el("form.stack", top, sweep.element, study, byView.element, training);
  if (earlier) takeOver(form, earlier, schemas);
  training.open = Boolean(earlier);

  /** The training options lie far down or are folded away, so those that are set stand beside Start. */
  function summarise() {
    const grid = sweep.grid();
    const jobs = Object.keys(grid).length > 0 && counted(countJobs(grid), "job");
    setText(button, jobs ? `Start ${jobs}` : "Start");
    setText(jobCount, jobs ? `${jobs}: ${describeGrid(grid)}.` : "");
    for (const field of form.querySelectorAll("input[name], select[name]")) field.disabled = field.name in grid;
    const set = [...[...filledIn(form)].filter(([name]) => schemas.has(name)), ...byView.set()];
    setText(summary, `Also set: ${set.map(([name, value]) => `${name}=${optionText(value)}`).join("; ")}`);
    summary.hidden = !set.length;
  }
  summarise();
  form.oninput = () => {
    summarise();
    setText(errors, "");
  };

  const chosen = { ...earlier?.options };
  study.onchange = ({ target }) => {
    chosen[target.name] = new FormData(form).getAll(target.name).filter(Boolean);
  };
  function columnControls(annotations) {
    const own = (name) => columnsIn(chosen[name], annotations);
    const pickers = Object.entries(COLUMNS).map(([name, title]) =>
      name === TIME
        ? timePickers(title, annotations, own(name), { name })
        : columnPicker(title, annotations, own(name)[0], { name }),
    );
    const ticked = Object.entries(SEVERAL_COLUMNS).map(([name, title]) => columnsPicker(title, annotations, own(name), name));
    return [el("div.fields", pickers), ticked];
  }
  function show(dataset) {
    keepingFocus(form, () => {
      fill(study, dataset.annotations.length > 0 && columnControls(dataset.annotations));
      byView.show(dataset);
    });
    summarise();
  }

  /** All that is set and not swept. */
  function fixedFields(grid) {
    const typed = filledIn(form);
    const body = { ...Object.fromEntries(typed), ...Object.fromEntries(byView.set()) };
    for (const name of [TIME, ...Object.keys(SEVERAL_COLUMNS)]) if (typed.has(name)) body[name] = typed.getAll(name);
    if (![TIME, "survival_event_from"].some((name) => name in body || name in grid)) delete body[COVARIATES];
    if (!grid.n_clusters) body.n_clusters ??= "auto";
    return { ...body, tags: splitList(body.tags ?? "") };
  }

  const [startJob, startGroup] = [jobStarter(signal), jobStarter(signal, "groups")];
  form.onsubmit = attempt(button, errors, async () => {
    const grid = sweep.grid();
    const body = { ...fixedFields(grid), dataset_id: await datasetId() };
    await (Object.keys(grid).length ? startGroup({ ...body, grid }) : startJob(body));
  });
  const about = "Leave the number blank, and ICER chooses it from the data and shows the evidence.";
  return { element: card({ title: "Find the clusters", about }, form), show, recipeOf: byView.recipeOf };
}
