// A stored data set, with its jobs, on which more jobs can start.

import { el, fill } from "shared/dom.js";
import { card, named, table } from "shared/widgets.js";
import { get, patch } from "./api.js";
import { attempt, deleteButton, errorBox, heading, statusBadge, timeOf, titleOf } from "./controls.js";
import { readingCard } from "./reading.js";
import { refreshSidebar } from "./sidebar.js";
import { startCard } from "./start.js";

const MOST_JOBS = 200;

/** `again` is the ID of a job whose settings the form begins with. */
export async function showDataset(main, signal, address, again) {
  const dataset = await get(address, signal);
  const page = await get(`jobs?dataset_id=${dataset.id}&limit=${MOST_JOBS}`, signal);
  const earlier = again && (await get(`jobs/${again}`, signal).catch(unlessGone));
  const start = await startCard(signal, () => dataset.id, earlier);
  start.show(dataset);
  const errors = errorBox();
  const question = "Delete this data set for good? Its finished jobs keep their results.";
  const remove = deleteButton("Delete data", question, address, errors);
  const facts = el("p.muted", `Data set · ${timeOf(dataset.created_at)}`);
  const title = heading(titleOf(dataset));

  const name = el("input", { value: dataset.name, maxlength: 200, "aria-label": "Name of the data set" });
  const rename = el("button", "Rename");
  const onsubmit = attempt(rename, errors, async () => {
    const text = titleOf(await patch(address, { name: name.value.trim() }));
    fill(title, named(text));
    document.title = `${text} · ICER`;
    refreshSidebar();
  });
  const actions = el("div.row", el("form.row", { onsubmit }, name, rename), remove);
  const header = el("header.row.spread", el("div", title, facts), actions);
  const cards = [readingCard(dataset), start.element];
  fill(main, header, errors, earlier ? cards.reverse() : cards, jobsCard(page));
}

function jobsCard({ jobs, next_cursor }) {
  if (!jobs.length) return null;
  const rows = jobs.map((job) => [
    el("a", { href: `#/jobs/${job.id}` }, named(titleOf(job))),
    statusBadge(job.status),
    job.n_clusters ?? job.options.n_clusters,
    job.options.seed,
    timeOf(job.created_at),
  ]);
  const about = next_cursor && `These are the latest ${MOST_JOBS}.`;
  const headings = ["Job", "Status", ">Clusters", ">Seed", "Submitted"];
  return card({ title: "Jobs on this data set", about }, table("Its jobs", headings, rows));
}

function unlessGone(error) {
  if (error.status !== 404) throw error;
}
