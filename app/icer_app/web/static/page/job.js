// One job: its progress while it runs, and then its findings.

import { historyCard } from "findings/history.js";
import { optionsCard } from "findings/options.js";
import { destroyCharts } from "shared/charts.js";
import { el, fill } from "shared/dom.js";
import { setSubject } from "shared/subject.js";
import { named, warningList } from "shared/widgets.js";
import { isAnalysis } from "./analysis.js";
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
import { followJob } from "./progress.js";
import { resultsView } from "./results.js";
import { refreshSidebar, tagButtons } from "./sidebar.js";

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
  fill(main, el("header.row.spread", el("div", title, facts, tagButtons(job.tags)), actions), errors, body);

  const cancel = actionButton("button", "Cancel job", errors, () => post(`${address}/cancel`));
  const question = "Delete this job and its results for good? Its edits, and a data set that is listed, stay.";
  const remove = deleteButton("Delete job", question, address, errors);

  const origin = job.parent && [
    job.kind === "apply" ? " · a model applied to new samples" : job.edits.length > 0 && [" · ", named(job.edits.at(-1).words)],
    [" · ", el("a", { href: `#/jobs/${job.parent}` }, "Back to its parent")],
  ];
  const group = isOwn && job.group && [" · ", el("a", { href: `#/groups/${job.group}` }, "Its group")];
  let described;
  function describe() {
    if (described === job.status) return;
    described = job.status;
    const { started_at: start, finished_at: end } = job;
    const seconds = start && end && (new Date(end) - new Date(start)) / 1000;
    const took = seconds ? ` · took ${duration(seconds)}` : "";
    fill(facts, statusBadge(job.status), timeOf(job.created_at), took, !isOwn && ` · by ${job.owner}`, origin, group);
    if (isUnfinished(job) && cancel.isConnected) return;
    if (document.activeElement === cancel) title.focus();
    const again =
      job.dataset_id && !isAnalysis(job) && job.kind !== "apply" && el("a.button", { href: `#/datasets/${job.dataset_id}?again=${job.id}` }, "Run again");
    fill(actions, isUnfinished(job) ? cancel : isOwn && [again, remove]);
  }

  describe();
  if (isUnfinished(job)) {
    for await (job of followJob(body, job, signal)) describe();
    refreshSidebar();
  }
  const shown = await outcome(job, isOwn, signal);
  destroyCharts(body);
  fill(body, shown);
}

function outcome(job, isOwn, signal) {
  if (job.status !== "succeeded") return remains(job, signal);
  if (isAnalysis(job)) return el("p", `This job worked out the ${job.kind} of its parent, whose page shows it.`);
  return resultsView(job, isOwn, signal);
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
