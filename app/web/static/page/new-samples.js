// Labelling samples that the job has not seen, and estimating the views that they lack.

import { el, fill, setText } from "shared/dom.js";
import { counted, fixed, whole } from "shared/format.js";
import { csvButton, saveCsv } from "shared/saving.js";
import { bar, card, clusterTag, named, table, warningList } from "shared/widgets.js";
import { post } from "./api.js";
import { actionButton, errorBox } from "./controls.js";
import { readingOptions } from "./fields.js";
import { filePicker, uploadStatus } from "./files.js";

const MOST_LISTED = 200;
const WAITING = "Labelling… The first answer takes some seconds, while the model loads.";

/** `canFlag` says whether the job's model can tell which samples lie outside every cluster. */
export async function newSamplesCard(job, canFlag, signal) {
  const options = await readingOptions(label, signal);
  const status = el("p.muted", { role: "status" });
  const errors = errorBox();
  const outcome = el("div.stack");
  const files = filePicker({
    prompt: "Drop new samples here",
    hint: "Any of the job's views will do. Views and features are matched by name.",
    roles: [["file", "Data"]],
    onChange: label,
  });
  const ask = (route, more) =>
    post(`jobs/${job.id}/${route}`, { body: files.appendTo(options.filledIn()), signal, ...more });
  let latest = new AbortController();

  async function label() {
    latest.abort();
    latest = new AbortController();
    const own = AbortSignal.any([signal, latest.signal]);
    for (const element of [outcome, errors, status]) fill(element);
    if (!files.has("file")) return;
    try {
      const onProgress = (sent) => setText(status, uploadStatus(sent, WAITING));
      const answer = await ask("predict", { signal: own, onProgress });
      const { outliers } = canFlag ? await ask("outliers", { signal: own }) : {};
      const count = answer.labels.length;
      const listed = count > MOST_LISTED ? ` The first ${whole(MOST_LISTED)} are listed.` : "";
      const far = outliers?.filter(Boolean).length;
      const flagged = far ? `, ${whole(far)} of them outside every cluster` : "";
      setText(status, `${counted(count, "sample")} labelled${flagged}.${listed}`);
      const { views } = job.dataset;
      fill(outcome, predictionView(answer, outliers), views.length > 1 && imputeControls(views, ask));
    } catch (error) {
      if (own.aborted) return;
      setText(status, "");
      setText(errors, error.message);
      options.openFor(error);
    }
  }

  const about = "They go to the clusters above, with no new training.";
  const body = [files.element, status, errors, outcome, options.element];
  const element = card({ title: "Label new samples", about }, body);
  element.classList.add("new-samples");
  return element;
}

function predictionView({ sample_ids, labels, confidence, warnings }, outliers) {
  const flag = (i) => outliers?.[i] && el("span.badge.caution", "outlier");
  const rows = sample_ids
    .slice(0, MOST_LISTED)
    .map((id, i) =>
      labels[i] < 0
        ? [named(id), "none: it has no view", ""]
        : [named(id), [clusterTag(labels[i]), flag(i)], bar(confidence[i], fixed(confidence[i]))],
    );
  const csv = () => [
    ["sample_id", "label", "confidence", ...(outliers ? ["outlier"] : [])],
    ...sample_ids.map((id, i) => [id, labels[i], confidence[i], ...(outliers ? [outliers[i]] : [])]),
  ];
  const listed = table("New samples' labels", ["Sample", "Cluster", "Confidence"], rows);
  return [warningList(warnings), el("div.predicted", listed, csvButton("new-labels", csv))];
}

function imputeControls(views, ask) {
  const rarest = views.reduce((a, b) => (b.n_observed < a.n_observed ? b : a));
  const choices = views.map((view) => el("option", { selected: view === rarest }, view.name));
  const choice = el("select", choices);
  const errors = errorBox();
  const warningBox = el("div.stack", { role: "status" });
  const button = actionButton("button.download", "Imputed values", errors, async () => {
    const query = new URLSearchParams({ view: views[choice.selectedIndex].name });
    const answer = await ask(`impute?${query}`);
    const [{ feature_names, values }] = answer.views;
    fill(warningBox, warningList(answer.warnings));
    const header = ["sample_id", ...(feature_names ?? values[0].keys())];
    saveCsv("imputed", [header, ...values.map((row, i) => [answer.sample_ids[i], ...row])]);
  });
  const field = el("label.inline.impute", "Estimate a missing view", choice);
  return [el("div.row", field, button), errors, warningBox];
}
