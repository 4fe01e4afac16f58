// A stored data set, on which more jobs can start.

import { el, fill } from "shared/dom.js";
import { get } from "./api.js";
import { deleteButton, errorBox, heading, timeOf, titleOf } from "./controls.js";
import { readingCard } from "./reading.js";
import { startCard } from "./start.js";

export async function showDataset(main, signal, address) {
  const dataset = await get(address, signal);
  const start = await startCard(signal);
  const errors = errorBox();
  const question = "Delete this data set for good? Its finished jobs keep their results.";
  const remove = deleteButton("Delete data", question, address, errors);
  const facts = el("p.muted", `Data set · ${timeOf(dataset.created_at)}`);
  const header = el("header.row.spread", el("div", heading(titleOf(dataset)), facts), remove);
  fill(main, header, errors, readingCard(dataset), start.on(dataset));
}
