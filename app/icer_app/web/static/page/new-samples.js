// Labelling samples that the job has not seen, and estimating the views that they lack.

import { el, fill } from "shared/dom.js";
import { counted, fixed, listed, whole } from "shared/format.js";
import { csvButton, saveCsv } from "shared/saving.js";
import { bar, card, clusterTag, named, table, warningList } from "shared/widgets.js";
import { jobStarter, post } from "./api.js";
import { actionButton, errorBox, untilChanged } from "./controls.js";
import { uploadStatus } from "./files.js";
import { fileSender } from "./sending.js";

const MOST_LISTED = 200;
const WAITING = "Labelling… The first answer takes some seconds, while the model loads.";

export async function newSamplesCard(job, findings, signal) {
  const { corrected_for, contributions, needs_new_fit } = findings;
  const columns = listed(corrected_for.map((name) => `'${name}'`));
  const batches = columns && ` The job corrected for ${columns}, so give the same for these samples as annotations.`;
  const sender = await fileSender("/jobs/{job_id}/predict", signal, {
    prompt: "Drop new samples here",
    hint: `Any of the job's views will do. Views and features are matched by name.${batches}`,
    roles: [["file", "Data"], ["annotations", "Annotations"]],
    onChange: label,
  });
  const outcome = el("div.stack");
  const ask = async (route, more) =>
    post(`jobs/${job.id}/${route}`, { body: await sender.body(), ...more });
  let latest = new AbortController();

  async function label() {
    latest.abort();
    latest = new AbortController();
    const own = AbortSignal.any([signal, latest.signal]);
    fill(outcome);
    sender.say("");
    await sender.ready();
    if (own.aborted || !sender.files.has("file")) return;
    try {
      const onProgress = (sent) => sender.say(uploadStatus(sent, WAITING));
      const answer = await ask("predict", { signal: own, onProgress });
      const { outliers } = needs_new_fit.includes("outliers") ? {} : await ask("outliers", { signal: own });
      const count = answer.labels.length;
      const cut = count > MOST_LISTED ? ` The first ${whole(MOST_LISTED)} are listed.` : "";
      const far = outliers?.filter(Boolean).length;
      const flagged = far ? `, ${whole(far)} of them outside every cluster` : "";
      sender.say(`${counted(count, "sample")} labelled${flagged}.${cut}`);
      fill(outcome, predictionView(answer, outliers), cohortControls(job, sender, own));
      if (contributions.length < 2) return;
      const { shares } = await ask("sample-contributions", { signal: own });
      outcome.append(...imputeControls(contributions, shares, ask, own));
    } catch (error) {
      if (!own.aborted) sender.fail(error);
    }
  }

  const about = "They go to the clusters above, with no new training.";
  const body = sender.elements.toSpliced(-1, 0, outcome);
  const element = card({ title: "Label new samples", about }, body);
  element.classList.add("new-samples");
  return element;
}

function cohortControls(job, sender, signal) {
  const [errors, start] = [errorBox(), jobStarter(signal)];
  const button = actionButton("button.primary", "Make a result of this cohort", errors, async () => {
    const body = await sender.body();
    body.set("model_from", job.id);
    await start(body);
  });
  const hint = "It gets a report of its own, which says whether each cluster reproduces. Add its clinical table as annotations.";
  return [el("div.row", button, el("span.muted", hint)), errors];
}

function predictionView({ sample_ids, labels, confidence, dropped, warnings }, outliers) {
  const flag = (i) => outliers?.[i] && el("span.badge.caution", "outlier");
  const rows = sample_ids
    .slice(0, MOST_LISTED)
    .map((id, i) =>
      labels[i] < 0
        ? [named(id), dropped?.[i] ? "none: its cluster was dropped" : "none: it has no view", ""]
        : [named(id), [clusterTag(labels[i]), flag(i)], bar(confidence[i], fixed(confidence[i]))],
    );
  const csv = () => [
    ["sample_id", "label", "confidence", ...(outliers ? ["outlier"] : []), ...(dropped ? ["dropped"] : [])],
    ...sample_ids.map((id, i) => [id, labels[i], confidence[i], ...(outliers ? [outliers[i]] : []), ...(dropped ? [dropped[i]] : [])]),
  ];
  const listing = table("New samples' labels", ["Sample", "Cluster", "Confidence"], rows);
  return [warningList(warnings), el("div.predicted", listing, csvButton("new-labels", csv))];
}

/** It begins at the view that most of the samples lack, which has no share in their labels. */
function imputeControls(views, shares, ask, signal) {
  const lacking = views.map((view, v) => (view.share ? shares.filter((row) => !row[v]).length : 0.5));
  const wanted = lacking.indexOf(Math.max(...lacking));
  const choices = views.map((view, v) => el("option", { selected: v === wanted }, view.name));
  const choice = el("select", choices);
  const errors = errorBox();
  const warningBox = el("div.stack", { role: "status" });
  const whileChosen = untilChanged(choice, signal, () => [warningBox, errors].forEach((box) => fill(box)));
  const button = actionButton("button.download", "Imputed values", errors, async () => {
    const query = new URLSearchParams({ view: views[choice.selectedIndex].name });
    const answer = await ask(`impute?${query}`, { signal: whileChosen() });
    const [{ feature_names, values }] = answer.views;
    fill(warningBox, warningList(answer.warnings));
    const header = ["sample_id", ...(feature_names ?? values[0].keys())];
    saveCsv("imputed", [header, ...values.map((row, i) => [answer.sample_ids[i], ...row])]);
  });
  const field = el("label.inline.impute", "Estimate a missing view", choice);
  return [el("div.row", field, button), errors, warningBox];
}
