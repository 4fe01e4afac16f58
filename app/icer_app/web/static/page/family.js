// A fit and the edits that were made of it, as a tree in which a user can step back.

import { aboutLastEdit } from "findings/edits.js";
import { el } from "shared/dom.js";
import { counted } from "shared/format.js";
import { card, named } from "shared/widgets.js";
import { get } from "./api.js";
import { statusBadge } from "./controls.js";

const MOST_JOBS = 1000; // as the service allows

/** Oldest first. */
export const familyOf = async (job, signal) =>
  (await get(`jobs/${job.id}/family?limit=${MOST_JOBS}`, signal)).jobs.reverse();

/** There is none for a fit that nobody has edited. `actions` go beside its title. */
export function familyCard(job, family, findings, actions) {
  if (family.length < 2 && !job.edits.length) return null;
  const ids = new Set(family.map(({ id }) => id));
  const children = Map.groupBy(family, ({ parent }) => (ids.has(parent) ? parent : null));

  /** A line of single edits is one list, and only a fork is indented. */
  function line(first) {
    const items = [];
    for (let member = first; member; ) {
      const own = children.get(member.id) ?? [];
      items.push(el("li", entry(member), own.length > 1 && own.map(line)));
      member = own.length === 1 ? own[0] : null;
    }
    return el("ol", items);
  }

  function entry({ id, parent, edits, status, n_clusters }) {
    // The steps of jobs that have been deleted still belong to those that they led to.
    const steps = ids.has(parent) ? edits.slice(-1) : edits;
    const words = named(steps.map((step) => step.words).join(" ") || "The fit");
    const title = id === job.id ? el("strong", { "aria-current": "page" }, words) : el("a", { href: `#/jobs/${id}` }, words);
    return [title, " ", status === "succeeded" ? el("span.muted", counted(n_clusters, "cluster")) : statusBadge(status)];
  }

  const about = ["Each edit is a job of its own, so you can step back to any of them.", aboutLastEdit(findings)];
  // A long family scrolls, and opens at this job once it is on the screen.
  const tree = el("div.family", children.get(null).map(line));
  new ResizeObserver((_, observer) => {
    tree.scrollTop = (tree.querySelector("[aria-current]")?.offsetTop ?? 0) - tree.clientHeight / 2;
    observer.disconnect();
  }).observe(tree);
  return card({ title: "Family", about, actions }, tree);
}
