// One job: its progress while it runs, and then its findings.

import { ablationCard } from "findings/ablation.js";
import { findingsView } from "findings/findings.js";
import { historyCard } from "findings/history.js";
import { optionsCard } from "findings/options.js";
import { destroyCharts } from "shared/charts.js";
import { el, fill, setText } from "shared/dom.js";
import { setSubject } from "shared/subject.js";
import { warningList } from "shared/widgets.js";
import { get, post } from "./api.js";
import {
  actionButton,
  deleteButton,
  duration,
  errorBox,
  heading,
  isUnfinished,
  statusBadge,
  timeOf,
  titleOf,
} from "./controls.js";
import { downloadButtons } from "./downloads.js";
import { newSamplesCard } from "./new-samples.js";
import { followJob } from "./progress.js";
import { ablationStarter, alternativeControls, compareCard, sampleService } from "./second-look.js";
import { refreshSidebar } from "./sidebar.js";
import { survivalChooser } from "./survival.js";

export async function showJob(main, signal, address) {
  let job = await get(address, signal);
  // An operator can open another owner's job, but can only read it and cancel it.
  const isOwn = (await get("jobs?limit=1", signal)).jobs[0]?.owner === job.owner;
  setSubject(job);
  const facts = el("p.muted.facts", { role: "status" });
  const actions = el("div.row");
  const errors = errorBox();
  const body = el("div.stack");
  const title = heading(titleOf(job));
  fill(main, el("header.row.spread", el("div", title, facts), actions), errors, body);

  const cancel = actionButton("button", "Cancel job", errors, () => post(`${address}/cancel`));
  const question = "Delete this job and its results for good? A data set that is listed stays.";
  const remove = deleteButton("Delete job", question, address, errors);

  let described;
  function describe() {
    if (described === job.status) return;
    described = job.status;
    const { started_at: start, finished_at: end } = job;
    const seconds = start && end && (new Date(end) - new Date(start)) / 1000;
    const took = seconds ? ` · took ${duration(seconds)}` : "";
    fill(facts, statusBadge(job.status), timeOf(job.created_at), took, !isOwn && ` · by ${job.owner}`);
    if (isUnfinished(job) && cancel.isConnected) return;
    if (document.activeElement === cancel) title.focus();
    const again =
      job.dataset_id && el("a.button", { href: `#/datasets/${job.dataset_id}?again=${job.id}` }, "Run again");
    fill(actions, isUnfinished(job) ? cancel : isOwn && [again, remove]);
  }

  describe();
  if (isUnfinished(job)) {
    for await (job of followJob(body, job, signal)) describe();
    refreshSidebar();
  }
  const shown =
    job.status === "succeeded" ? await results(job, isOwn, signal) : await remains(job, signal);
  destroyCharts(body);
  fill(body, shown);
}

async function results(job, isOwn, signal) {
  if (!isOwn) job = { ...job, dataset_id: null };
  const read = () => get(`jobs/${job.id}/findings`, signal);
  const findings = await read();
  const warnings = [...new Set([...job.warnings, ...findings.warnings])];
  const newSamples = isOwn && (await newSamplesCard(job, findings, signal));
  const errors = errorBox();
  const onclick = () => {
    newSamples.scrollIntoView();
    newSamples.querySelector("input").focus({ preventScroll: true });
  };
  const toNewSamples = el("button", { type: "button", onclick }, "Label new samples");
  const ablation = ablationStarter(job, signal, async () => {
    const now = await read();
    const card = ablationCard(now);
    ablation.closest("section").replaceWith(card);
    setText(document.querySelector(".verdict"), now.verdict);
    card.querySelector(".scroll").focus({ preventScroll: true });
  });
  const alternatives = alternativeControls(job, findings, signal);
  let survivalQuery = "";
  const survival = await survivalChooser(job, findings, signal, (query) => (survivalQuery = query));
  const samples = sampleService(job, signal);
  const cards = [await compareCard(job, signal), newSamples];
  return [
    el("div.row.spread.screen-only", downloadButtons(job, errors, () => survivalQuery), isOwn && toNewSamples),
    errors,
    findingsView({ ...findings, name: job.name, warnings }, { samples, survival, ablation, alternatives, cards }),
  ];
}

/** What a failed or cancelled job leaves. */
async function remains(job, signal) {
  const { views, points } = await get(`jobs/${job.id}/history`, signal);
  const history = points.length > 0 && historyCard(views, job.options);
  if (history) history.add(points);
  return [
    job.error ? errorBox(job.error) : el("p", "The job was cancelled, so it has no result."),
    warningList(job.warnings),
    history && history.element,
    optionsCard(job),
  ];
}
