// A stored data set, with its jobs, on which more jobs can start.

import { el, fill, setText } from "shared/dom.js";
import { card, named, table } from "shared/widgets.js";
import { get, unlessGone } from "./api.js";
import { deleteButton, errorBox, heading, statusBadge, timeOf, titleOf } from "./controls.js";
import { addressOf, describeCounts, isGroup, jobsAndGroups } from "./listing.js";
import { nameIn, saveName } from "./naming.js";
import { readingCard } from "./reading.js";
import { tagButtons } from "./sidebar.js";
import { startCard } from "./start.js";

const MOST_JOBS = 200;

/** `again` is the ID of a job whose settings the form begins with. */
export async function showDataset(main, signal, address, again) {
  const dataset = await get(address, signal);
  const page = await jobsAndGroups({ dataset_id: dataset.id }, MOST_JOBS, signal);
  const earlier = again && (await earlierJob(again, signal).catch(unlessGone));
  const start = await startCard(signal, () => dataset.id, earlier);
  start.show(dataset);
  const errors = errorBox();
  const question = "Delete this data set for good? Its finished jobs keep their results.";
  const remove = deleteButton("Delete data", question, address, errors);
  const facts = el("p.muted", `Data set · ${timeOf(dataset.created_at)}`);
  const title = heading(titleOf(dataset));

  const name = el("input", { value: dataset.name, maxlength: 200, "aria-label": "Name of the data set" });
  async function rename(event) {
    event.preventDefault();
    const typed = nameIn(name);
    try {
      await saveName(dataset.id, typed);
    } catch (error) {
      return setText(errors, `The name is not saved. ${error.message}`);
    }
    if (signal.aborted || typed !== nameIn(name)) return;
    const text = titleOf({ ...dataset, name: typed || null });
    setText(errors, "");
    fill(title, named(text));
    document.title = `${text} · ICER`;
  }
  // The button sends the name again, in case that has failed.
  const naming = el("form.row", { oninput: rename, onsubmit: rename }, name, el("button", "Rename"));
  const actions = el("div.row", naming, remove);
  const header = el("header.row.spread", el("div", title, facts), actions);
  const cards = [readingCard(dataset, start.recipeOf), start.element];
  fill(main, header, errors, earlier ? cards.reverse() : cards, jobsCard(page));
}

/** The findings name the batch that was removed, also where no option did. */
async function earlierJob(id, signal) {
  const job = await get(`jobs/${id}`, signal);
  if (job.status !== "succeeded" || job.options.batch_from) return job;
  const { batch_from } = await get(`jobs/${id}/findings`, signal);
  return { ...job, options: { ...job.options, batch_from } };
}

function jobsCard({ items, more }) {
  if (!items.length) return null;
  const rows = items.map((item) => {
    const about = isGroup(item) ? describeCounts(item) : item.edits.at(-1)?.words;
    const link = el("a", { href: `#/${addressOf(item)}` }, named(titleOf(item)));
    return [
      [link, about && el("p.muted", named(about)), tagButtons(item.tags)],
      statusBadge(item.status),
      ...(isGroup(item) ? ["", ""] : [item.n_clusters ?? item.options.n_clusters, item.options.seed]),
      timeOf(item.created_at),
    ];
  });
  const about = more && `These are the latest ${MOST_JOBS}.`;
  const headings = ["Job", "Status", ">Clusters", ">Seed", "Submitted"];
  return card({ title: "Jobs on this data set", about }, table("Its jobs", headings, rows));
}
