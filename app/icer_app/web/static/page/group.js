// A group: the jobs of one sweep, as a table that fills while they run.

import { el, fill, setText } from "shared/dom.js";
import { whole } from "shared/format.js";
import { save } from "shared/saving.js";
import { get, post, request } from "./api.js";
import { actionButton, deleteButton, errorBox, heading, statusBadge, timeOf } from "./controls.js";
import { groupTable } from "./group-table.js";
import { asEntry } from "./listing.js";
import { pause } from "./progress.js";
import { refreshSidebar, tagButtons } from "./sidebar.js";

export async function showGroup(main, signal, address) {
  let group = asEntry(await get(address, signal));
  const [errors, outage] = [errorBox(), errorBox()];
  const [facts, actions] = [el("p.muted.facts", { role: "status" }), el("div.row")];
  const csv = actionButton("button.small.download", "CSV", errors, async () =>
    save(await request(`${address}/table?format=csv`), "table.csv", group.name),
  );
  csv.ariaLabel = "Download table.csv";
  const results = groupTable(csv);
  const cancel = actionButton("button", "Cancel group", errors, async () => {
    if (confirm("Cancel all of this group's jobs that have not ended?")) await post(`${address}/cancel`);
  });
  const question = "Delete all of this group's jobs and their results for good? Their edits and the data set stay.";
  const remove = deleteButton("Delete group", question, address, errors);
  const title = heading(group.name);
  const header = el("header.row.spread", el("div", title, facts, tagButtons(group.tags)), actions);
  fill(main, header, errors, outage, results.elements);

  // The table changes only when a job's status does.
  let drawn;
  async function draw() {
    const counts = Object.entries(group.counts).filter(([, count]) => count > 0);
    if (drawn === String(counts)) return;
    results.show(await get(`${address}/table`, signal));
    drawn = String(counts);
    const byStatus = counts.map(([status, count]) => statusBadge(status, `${whole(count)} ${status}`));
    const data = group.dataset_id && [" · ", el("a", { href: `#/datasets/${group.dataset_id}` }, "Its data set")];
    fill(facts, byStatus, timeOf(group.created_at), data);
    if (!group.finished && cancel.isConnected) return;
    if (document.activeElement === cancel) title.focus();
    fill(actions, group.finished ? remove : cancel);
  }

  await draw();
  while (!remove.isConnected) {
    await pause();
    try {
      group = asEntry(await get(address, signal));
      await draw();
      setText(outage, "");
    } catch (error) {
      if (!error.passing) throw error;
      setText(outage, `${error.message} The page keeps trying.`);
    }
  }
  refreshSidebar();
}
