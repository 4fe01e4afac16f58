// Jobs as the page lists them: those of a group are one entry.

import { counted, whole } from "shared/format.js";
import { get } from "./api.js";

export const isGroup = (item) => "grid" in item;
export const addressOf = (item) => `${isGroup(item) ? "groups" : "jobs"}/${item.id}`;

/** The newest `limit` of the jobs and groups that pass the `filter`, and whether there are `more`. */
export async function jobsAndGroups(filter, limit, signal) {
  const query = new URLSearchParams({ ...filter, limit });
  const pages = await Promise.all([get(`jobs?grouped=false&${query}`, signal), get(`groups?${query}`, signal)]);
  const items = [...pages[0].jobs, ...pages[1].groups.map(asEntry)];
  items.sort((a, b) => new Date(b.created_at) - new Date(a.created_at));
  return { items: items.slice(0, limit), more: items.length > limit || pages.some((page) => page.next_cursor) };
}

/** A group with a name and a status, as a job has them. It has succeeded only if all its jobs have. */
export function asEntry(group) {
  const status = ["running", "queued", "failed", "cancelled", "succeeded"].find((own) => group.counts[own] > 0);
  return { ...group, status, name: group.name ?? `Sweep of ${Object.keys(group.grid).join(", ")}` };
}

export function describeCounts({ jobs, counts }) {
  const all = counted(jobs.length, "job");
  return counts.succeeded === jobs.length ? all : `${whole(counts.succeeded)} of ${all} done`;
}
