// A group's results: a row for each job, and how well each pair of jobs agrees.

import { optionText } from "findings/options.js";
import { el, fill } from "shared/dom.js";
import { fixed, percent, whole } from "shared/format.js";
import { card, named, shadedTable, table, viewTag } from "shared/widgets.js";
import { statusBadge } from "./controls.js";
import { keepingFocus } from "./focus.js";

const [MOST_IN_MATRIX, MOST_WITH_NUMBERS] = [40, 20];
const TEXT_ORDER = new Intl.Collator("en", { numeric: true });

/** `show(table)` takes the service's table. The order, the focus and the scrolling stay as the user has them. */
export function groupTable(actions) {
  const [listing, matrix] = [el("div.stack"), el("div.stack")];
  const about = "A row opens its job, and a heading sorts by its column. Agreement is the mean ARI with other jobs.";
  const pairs = card({ title: "Agreement between jobs" }, matrix);
  let latest;
  let order = { by: "Job", sign: 1 };

  function show(given) {
    latest = given;
    const jobs = given.rows.map((row, place) => ({ ...row, place }));
    const columns = columnsOf(given);
    const { value } = columns.find(({ key }) => key === order.by) ?? columns[0];
    jobs.sort((a, b) => compare(value(a), value(b), order.sign));
    const finished = jobs.filter(({ status }) => status === "succeeded");
    pairs.hidden = finished.length < 2;
    redraw(listing, jobTable(columns, jobs));
    redraw(matrix, agreementMatrix(given, finished));
  }

  function jobTable(columns, jobs) {
    const cells = jobs.map((job) => columns.map(({ value, format }) => format(value(job), job)));
    const element = table("Jobs of the group", columns.map(sortButton), cells, "div.group");
    for (const row of element.querySelectorAll("tr"))
      columns.forEach(({ isText }, i) => row.cells[i].classList.toggle("number", !isText));
    const sorted = element.querySelectorAll("thead th")[columns.findIndex(({ key }) => key === order.by)];
    if (sorted) sorted.ariaSort = order.sign > 0 ? "ascending" : "descending";
    element.querySelector("tbody").onclick = ({ target }) => {
      if (!target.closest("a") && getSelection().isCollapsed) target.closest("tr").querySelector("a").click();
    };
    return element;
  }

  function sortButton({ key, title = key, about, firstSign = -1 }) {
    const onclick = () => {
      order = { by: key, sign: order.by === key ? -order.sign : firstSign };
      show(latest);
    };
    return el("button", { type: "button", "aria-label": `Sort by ${key}`, title: about, onclick }, title);
  }

  pairs.hidden = true;
  return { elements: [card({ title: "Results", about, actions }, listing), pairs], show };
}

/** A column that no job has a value for yet is left out. Of a measure, the largest values come first. */
function columnsOf({ axes, views, rows }) {
  const measure = (key, about, value, format = fixed) => ({ key, about, value, format: (own) => format(own) });
  const ofAxis = (axis) => ({
    key: axis,
    title: el("code", axis),
    value: ({ options }) => (typeof options[axis] === "number" ? options[axis] : settingText(options[axis])),
    format: named,
    isText: true,
    firstSign: 1,
  });
  const ofView = (view, v) => ({
    ...measure(`the share of ${view}`, "The view's share in the clustering", (job) => job.shares?.[view], percent),
    title: ["Share of", el("br"), viewTag(view, v)],
  });
  const ofScore = (score) => measure(score.toUpperCase(), "Against the true labels", (job) => job.scores?.[score]);
  const measures = [
    { ...measure("K", "The number of clusters", (job) => job.n_clusters, whole), firstSign: 1 },
    measure("Stability", "The mean over the job's clusters", (job) => job.stability),
    measure("Least stable", "The stability of its least stable cluster", (job) => job.min_stability),
    measure("Agreement", "The mean ARI with every other job", (job) => job.mean_agreement),
    measure("Across seeds", "The mean ARI with the jobs that differ only in their seed", (job) => job.seed_agreement),
    ...views.map(ofView),
    ...["acc", "nmi", "ari"].map(ofScore),
  ];
  const status = (own, job) => el("span", { title: job.error }, statusBadge(own));
  return [
    { key: "Job", value: (job) => job.place, format: (_, job) => jobLink(job), isText: true, firstSign: 1 },
    ...axes.map(ofAxis),
    { key: "Status", value: (job) => job.status, format: status, isText: true, firstSign: 1 },
    ...measures.filter(({ value }) => rows.some((job) => value(job) != null)),
  ];
}

const settingText = (value) => optionText(value) || "default";

const jobLink = ({ job_id, name, place }) =>
  el("a", { href: `#/jobs/${job_id}`, "aria-label": `Job ${place + 1}: ${name}` }, place + 1);

/** Blanks come last either way. */
function compare(a, b, sign) {
  if (a == null || b == null) return (a == null) - (b == null);
  return sign * (typeof a === "number" && typeof b === "number" ? a - b : TEXT_ORDER.compare(a, b));
}

function agreementMatrix({ axes, agreement, n_compared }, finished) {
  const jobs = finished.slice(0, MOST_IN_MATRIX);
  const cell = (one, other) => {
    const ari = agreement[one.place][other.place];
    const title = `Jobs ${one.place + 1} and ${other.place + 1}: ${fixed(ari)}`;
    return [el("span", { title }, fixed(ari)), Math.max(ari ?? 0, 0)];
  };
  const settings = ({ options }) => axes.map((axis) => `${axis}=${settingText(options[axis])}`).join(" ");
  const rows = jobs.map((job) => [[el("strong", job.place + 1), " ", named(settings(job))], jobs.map((other) => cell(job, other))]);
  const element = shadedTable("ARI of each pair", "Job", jobs.map((job) => job.place + 1), rows);
  element.classList.add("agreement");
  element.classList.toggle("crowded", jobs.length > MOST_WITH_NUMBERS);
  const some = finished.length > jobs.length && ` These are the table's first ${MOST_IN_MATRIX}; sort it to see others.`;
  const about = `The ARI of each pair, on ${whole(n_compared)} samples: 1 for the same clusters, and near 0 by chance.`;
  return [el("p.muted", about, some), element];
}

function redraw(container, content) {
  const { scrollLeft = 0, scrollTop = 0 } = container.querySelector(".scroll") ?? {};
  keepingFocus(container, () => fill(container, content));
  container.querySelector(".scroll").scrollTo(scrollLeft, scrollTop);
}
