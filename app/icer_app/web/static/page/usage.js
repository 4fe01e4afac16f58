// What you run and store, beside the quotas. An operator sees every owner's, and their jobs.

import { el, fill } from "shared/dom.js";
import { whole } from "shared/format.js";
import { card, named, table } from "shared/widgets.js";
import { get, post } from "./api.js";
import {
  actionButton,
  errorBox,
  fileSize,
  heading,
  isUnfinished,
  queuePlace,
  statusBadge,
  timeOf,
  titleOf,
} from "./controls.js";

const MOST_JOBS = 200;
const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];

export async function showUsage(main, signal) {
  const { operator, owners } = await get("usage", signal);
  const [usage, jobs, errors] = [el("div.stack"), el("div.stack"), errorBox()];
  const option = (value, text = value) => el("option", { value }, text);
  const names = owners.map(({ owner }) => owner).filter(Boolean);
  const owner = el("select", option("*", "all"), names.map((name) => option(name)));
  const status = el("select", option("", "any"), STATUSES.map((name) => option(name)));
  const refresh = actionButton("button", "Refresh", errors, draw);
  let draws = 0;

  async function draw() {
    const mine = ++draws;
    const query = new URLSearchParams({ owner: owner.value, kind: "all", limit: MOST_JOBS });
    if (status.value) query.set("status", status.value);
    const [now, page] = await Promise.all([get("usage", signal), operator && get(`jobs?${query}`, signal)]);
    if (mine !== draws) return;
    fill(usage, usageTable(now));
    if (!page) return;
    const headings = ["Job", "Owner", "Status", ">Samples", "Submitted", ""];
    const more = page.next_cursor && el("p.muted", `These are the latest ${MOST_JOBS}.`);
    fill(jobs, table("Every owner's jobs", headings, page.jobs.map(jobRow)), more);
  }

  function jobRow(job) {
    const cancel = actionButton("button.small", "Cancel", errors, async () => {
      if (!confirm(`Cancel ${titleOf(job)}, a job of ${job.owner}?`)) return;
      await post(`jobs/${job.id}/cancel`);
      refresh.focus();
      await draw();
    });
    cancel.ariaLabel = `Cancel ${titleOf(job)} of ${job.owner}`;
    return [
      [el("a", { href: `#/jobs/${job.id}` }, named(titleOf(job))), job.kind !== "fit" && el("span.badge", job.kind)],
      named(job.owner),
      [statusBadge(job.status), " ", queuePlace(job)],
      whole(job.dataset.n_samples),
      timeOf(job.created_at),
      isUnfinished(job) && cancel,
    ];
  }

  await draw();
  const onchange = () => {
    fill(jobs);
    fill(errors);
    draw().catch((error) => signal.aborted || fill(errors, error.message));
  };
  const filters = el("div.row", { onchange }, el("label.inline", "Owner", owner), el("label.inline", "Status", status));
  const about = "As an operator, you can open and cancel any of them.";
  fill(
    main,
    el("header.row.spread", heading("Usage"), refresh),
    errors,
    card({ title: operator ? "Owners" : "Your use of the service" }, usage),
    operator && card({ title: "All jobs", about }, filters, jobs),
  );
}

function usageTable({ owners, limits }) {
  const outOf = (value, limit, format = whole) => format(value) + (limit === null ? "" : ` of ${format(limit)}`);
  const rows = owners.map((own) => [
    named(own.owner || "(no key)"),
    outOf(own.queued, limits.max_queued_jobs),
    outOf(own.running, limits.max_running_jobs),
    whole(own.jobs),
    whole(own.datasets),
    outOf(own.stored_bytes, limits.max_stored_bytes, fileSize),
  ]);
  return table("Usage by owner", ["Owner", ">Queued", ">Running", ">Jobs", ">Data sets", ">Stored"], rows);
}
