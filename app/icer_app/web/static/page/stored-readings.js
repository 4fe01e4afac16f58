// The data sets that one form has stored. Each reading of its files is a data set of its own.

import { el, fill } from "shared/dom.js";
import { counted } from "shared/format.js";
import { named } from "shared/widgets.js";
import { erase, eraseOnClosing, get, unlessGone } from "./api.js";
import { actionButton, titleOf } from "./controls.js";
import { hasUnsavedName, nameSaved } from "./naming.js";
import { refreshSidebar } from "./sidebar.js";

/** `element` lists the earlier readings that stay. A `choice` is what `fileSender` gives, and `signal` is the form's. */
export function storedReadings(signal) {
  const kept = new Map(); // each data set, with its choice
  let current = null;
  const errors = el("p.error", { "aria-live": "assertive" });
  const list = el("ul.files");
  const about = "These earlier readings have a name or a job, so they stay until you delete them.";
  const attributes = { hidden: true, role: "group", "aria-label": "Earlier readings" };
  const element = el("div", attributes, el("p.muted", about), list, errors);

  /** Erases the current reading if it is a draft. The service decides, as another tab may have named it. */
  async function retire() {
    if (!current) return;
    const { id, choice } = current;
    try {
      await nameSaved(id);
      await erase(`datasets/${id}?only_draft=true`);
    } catch (error) {
      if (error.status === 409) kept.set(await get(`datasets/${id}`), choice);
      else unlessGone(error);
    }
    current = null;
    draw();
  }

  /** A draft goes with its form, unless the user went to see it. The service sweeps away one that is missed. */
  async function leave() {
    if (location.hash === `#/datasets/${current?.id}`) return;
    await retire().catch(() => {});
    refreshSidebar();
  }

  function onClosing() {
    if (current && !hasUnsavedName(current.id)) eraseOnClosing(`datasets/${current.id}?only_draft=true`);
  }
  addEventListener("pagehide", onClosing, { signal });

  /** The data set of this choice and name: one that was kept, or else the one that `upload()` stores. */
  async function obtain(choice, name, upload) {
    const dataset = (await takeBack(choice, name)) ?? (await upload());
    current = { id: dataset.id, choice };
    return dataset;
  }

  async function takeBack(choice, name) {
    for (const [earlier, own] of kept) {
      const isSame = own.length === choice.length && own.every((part, i) => part === choice[i]);
      if (!isSame || (earlier.name ?? "") !== name) continue;
      const dataset = await get(`datasets/${earlier.id}`).catch(unlessGone);
      kept.delete(earlier);
      draw();
      return dataset;
    }
    return null;
  }

  function draw() {
    fill(list, [...kept.keys()].map(row));
    element.hidden = !kept.size;
  }

  function row(dataset) {
    const { id, n_samples, views } = dataset;
    const facts = `${counted(n_samples, "sample")} of ${titleOf({ views })}`;
    const remove = actionButton("button.small", "Delete", errors, async () => {
      if (!confirm(`Delete ${titleOf(dataset)}, with ${facts}, for good?`)) return;
      await erase(`datasets/${id}`).catch(unlessGone);
      kept.delete(dataset);
      draw();
      refreshSidebar();
    });
    remove.ariaLabel = `Delete ${titleOf(dataset)}, with ${facts}`;
    return el("li", named([titleOf(dataset), el("span.muted", ` · ${facts}`)]), remove);
  }

  return { element, retire, leave, obtain };
}
