// A stored data set, on which more jobs can start.

import { el, fill } from "shared/dom.js";
import { erase, get } from "./api.js";
import { actionButton, errorBox, heading, timeOf, titleOf } from "./controls.js";
import { readingCard } from "./reading.js";
import { startCard } from "./start.js";

export async function showDataset(main, signal, address) {
  const dataset = await get(address, signal);
  const start = await startCard(signal);
  const errors = errorBox();
  const remove = actionButton(
    "Delete data",
    errors,
    async () => {
      if (!confirm("Delete this data set for good? Its finished jobs keep their results.")) return;
      await erase(address);
      location.hash = "/";
    },
    "button.danger",
  );
  const title = el(
    "div",
    heading(titleOf(dataset)),
    el("p.muted", `Data set · ${timeOf(dataset.created_at)}`),
  );
  fill(
    main,
    el("header.row.spread", title, remove),
    errors,
    readingCard(dataset),
    start.on(dataset),
  );
}
