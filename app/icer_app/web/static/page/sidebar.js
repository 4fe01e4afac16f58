// The lists of jobs and data sets, which keep themselves up to date.

import { el, fill, setText } from "shared/dom.js";
import { counted, percent } from "shared/format.js";
import { named } from "shared/widgets.js";
import { get, post } from "./api.js";
import {
  actionButton,
  briefTimeOf,
  errorBox,
  isUnfinished,
  queuePlace,
  statusBadge,
  titleOf,
} from "./controls.js";
import { addressOf, describeCounts, isGroup, jobsAndGroups } from "./listing.js";

const [BUSY_MS, IDLE_MS] = [1500, 10_000];
const [FIRST_ROWS, MOST_ROWS] = [10, 1000];

const errors = errorBox();
const tagsSeen = new Set();
const tagChoices = el("datalist", { id: "tags-seen" });
const tagFilter = el("input", {
  type: "search",
  list: tagChoices.id,
  maxlength: 100,
  placeholder: "Filter by tag",
  "aria-label": "Filter by tag",
  oninput: refreshSidebar,
});
const jobList = listOf("Jobs", loadJobs, addressOf, describeJob, cancelButton);
const lists = [jobList, listOf("Data sets", loadDatasets, ({ id }) => `datasets/${id}`, describeDataset)];
let timer;
let round = new AbortController();

export async function refreshSidebar() {
  clearTimeout(timer);
  round.abort();
  round = new AbortController();
  const { signal } = round;
  let busy = true;
  try {
    const [jobs] = await Promise.all(lists.map((list) => list.refresh(signal)));
    busy = jobs.some(isUnfinished);
    setText(errors, "");
  } catch (error) {
    if (signal.aborted) return;
    setText(errors, error.message);
  }
  if (!document.hidden) timer = setTimeout(refreshSidebar, busy ? BUSY_MS : IDLE_MS);
}

/** Rows are kept from one refresh to the next, so that the focus stays where it is. */
function listOf(title, load, address, describe, control = () => null) {
  let limit = FIRST_ROWS;
  let rows = new Map();
  const list = el("ul.entries");
  const empty = el("p.muted", { hidden: true });
  const onclick = () => {
    limit = Math.min(4 * limit, MOST_ROWS);
    refreshSidebar();
  };
  const older = `Older ${title.toLowerCase()}`;
  const more = el("button.small", { type: "button", hidden: true, onclick }, older);

  const newRow = (item, href) =>
    el("li", el("a", { href }, el("bdi"), el("small.muted")), control(item));

  function rowOf(item) {
    const href = `#/${address(item)}`;
    const row = rows.get(item.id) ?? newRow(item, href);
    const [link, button] = row.children;
    setText(link.firstChild, (link.title = titleOf(item)));
    fill(link.lastChild, describe(item));
    const holdsOpenJob = isGroup(item) && item.jobs.some((id) => location.hash === `#/jobs/${id}`);
    link.ariaCurrent = location.hash.startsWith(href) ? "page" : holdsOpenJob ? "true" : null;
    if (button && !isUnfinished(item)) {
      if (document.activeElement === button) link.focus();
      button.remove();
    }
    return row;
  }

  async function refresh(signal) {
    const { items, more: hasMore, none = "None yet." } = await load(limit, signal);
    const before = rows;
    rows = new Map(items.map((item) => [item.id, rowOf(item)]));
    for (const [id, row] of before) if (!rows.has(id)) row.remove();
    [...rows.values()].forEach(
      (row, i) => row.isConnected || list.insertBefore(row, list.children[i] ?? null),
    );
    setText(empty, none);
    empty.hidden = items.length > 0;
    more.hidden = !hasMore || limit === MOST_ROWS;
    return items;
  }

  return {
    element: el("section", { "aria-label": title }, el("h2", title), list, empty, more),
    refresh,
  };
}

async function loadJobs(limit, signal) {
  const tag = tagFilter.value;
  const page = await jobsAndGroups(tag.trim() ? { tag } : {}, limit, signal);
  for (const own of page.items.flatMap((item) => item.tags)) {
    if (!tagsSeen.has(own)) tagChoices.append(el("option", { value: own }));
    tagsSeen.add(own);
  }
  tagFilter.hidden = !(tag || tagsSeen.size || page.more || document.activeElement === tagFilter);
  return tag.trim() ? { ...page, none: "None has this tag." } : page;
}

async function loadDatasets(limit, signal) {
  const { datasets, next_cursor } = await get(`datasets?limit=${limit}`, signal);
  return { items: datasets, more: Boolean(next_cursor) };
}

/** Each one filters the list of jobs. */
export function tagButtons(tags) {
  const button = (tag) => {
    const onclick = () => {
      Object.assign(tagFilter, { value: tag, hidden: false }).focus();
      refreshSidebar();
    };
    return el("button.job-tag", { type: "button", title: "List the jobs with this tag", onclick }, named(tag));
  };
  return tags.length > 0 && el("div.row.job-tags", { role: "group", "aria-label": "Its tags" }, tags.map(button));
}

function describeJob(job) {
  const tags = job.tags.length > 0 && el("span.step", job.tags.map((tag) => el("span.job-tag", { dir: "auto" }, tag)));
  if (isGroup(job)) return [statusBadge(job.status), describeCounts(job), tags];
  const { status, progress, n_clusters, created_at } = job;
  const found = n_clusters ? `K = ${n_clusters} · ` : "";
  const text = status === "running" ? percent(progress.fraction) : found + briefTimeOf(created_at);
  const step = job.kind === "apply" ? { words: "A model applied to new samples." } : job.edits.at(-1);
  return [statusBadge(status), queuePlace(job) || text, step && el("span.step", step.words), tags];
}

function describeDataset({ n_samples, views, created_at }) {
  return `${counted(n_samples, "sample")}, ${counted(views.length, "view")} · ${briefTimeOf(created_at)}`;
}

function cancelButton(job) {
  const isMeant = () => !isGroup(job) || confirm(`Cancel all the jobs of ${job.name} that have not ended?`);
  const cancel = () => isMeant() && post(`${addressOf(job)}/cancel`).then(refreshSidebar);
  const button = actionButton("button.small", "Cancel", errors, cancel);
  button.ariaLabel = `Cancel ${titleOf(job)}`;
  return button;
}

const nav = document.querySelector("nav");
tagFilter.hidden = true;
jobList.element.querySelector("h2").after(tagFilter, tagChoices);
const sections = lists.map((list) => list.element);
fill(nav, el("a.button.primary", { href: "#/" }, "New job"), errors, sections);
document.getElementById("to-jobs").onclick = () => nav.querySelector("a").focus();
document.addEventListener("visibilitychange", () => document.hidden || refreshSidebar());
