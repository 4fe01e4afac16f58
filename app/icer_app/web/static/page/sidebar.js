// The lists of jobs and data sets, which keep themselves up to date.

import { el, fill, setText } from "shared/dom.js";
import { counted, percent } from "shared/format.js";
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

const [BUSY_MS, IDLE_MS] = [1500, 10_000];
const [FIRST_ROWS, MOST_ROWS] = [10, 1000];

const errors = errorBox();
const lists = [
  listOf("jobs", "Jobs", describeJob, cancelButton),
  listOf("datasets", "Data sets", describeDataset),
];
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
function listOf(kind, title, describe, control = () => null) {
  let limit = FIRST_ROWS;
  let rows = new Map();
  const list = el("ul.entries");
  const empty = el("p.muted", { hidden: true }, "None yet.");
  const onclick = () => {
    limit = Math.min(4 * limit, MOST_ROWS);
    refreshSidebar();
  };
  const older = `Older ${title.toLowerCase()}`;
  const more = el("button.small", { type: "button", hidden: true, onclick }, older);

  const newRow = (item, href) =>
    el("li", el("a", { href }, el("bdi"), el("small.muted")), control(item));

  function rowOf(item) {
    const href = `#/${kind}/${item.id}`;
    const row = rows.get(item.id) ?? newRow(item, href);
    const [link, button] = row.children;
    setText(link.firstChild, (link.title = titleOf(item)));
    fill(link.lastChild, describe(item));
    link.ariaCurrent = location.hash.startsWith(href) ? "page" : null;
    if (button && !isUnfinished(item)) {
      if (document.activeElement === button) link.focus();
      button.remove();
    }
    return row;
  }

  async function refresh(signal) {
    const { [kind]: items, next_cursor } = await get(`${kind}?limit=${limit}`, signal);
    const before = rows;
    rows = new Map(items.map((item) => [item.id, rowOf(item)]));
    for (const [id, row] of before) if (!rows.has(id)) row.remove();
    [...rows.values()].forEach(
      (row, i) => row.isConnected || list.insertBefore(row, list.children[i] ?? null),
    );
    empty.hidden = items.length > 0;
    more.hidden = !next_cursor || limit === MOST_ROWS;
    return items;
  }

  return {
    element: el("section", { "aria-label": title }, el("h2", title), list, empty, more),
    refresh,
  };
}

function describeJob(job) {
  const { status, progress, n_clusters, created_at } = job;
  const found = n_clusters ? `K = ${n_clusters} · ` : "";
  const text = status === "running" ? percent(progress.fraction) : found + briefTimeOf(created_at);
  const step = job.kind === "apply" ? { words: "A model applied to new samples." } : job.edits.at(-1);
  return [statusBadge(status), queuePlace(job) || text, step && el("span.step", step.words)];
}

function describeDataset({ n_samples, views, created_at }) {
  return `${counted(n_samples, "sample")}, ${counted(views.length, "view")} · ${briefTimeOf(created_at)}`;
}

function cancelButton(job) {
  const cancel = () => post(`jobs/${job.id}/cancel`).then(refreshSidebar);
  const button = actionButton("button.small", "Cancel", errors, cancel);
  button.ariaLabel = `Cancel ${titleOf(job)}`;
  return button;
}

const nav = document.querySelector("nav");
const sections = lists.map((list) => list.element);
fill(nav, el("a.button.primary", { href: "#/" }, "New job"), errors, sections);
document.getElementById("to-jobs").onclick = () => nav.querySelector("a").focus();
document.addEventListener("visibilitychange", () => document.hidden || refreshSidebar());
