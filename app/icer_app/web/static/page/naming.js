// A data set's name, which is saved as it is typed.

import { patch } from "./api.js";
import { refreshSidebar } from "./sidebar.js";

/** By data set, the latest name that the service has not confirmed. */
const unsaved = new Map();
let sending = Promise.resolve();

/** The name in a field. The service takes no control character, such as a pasted tab. */
export const nameIn = (field) => field.value.replace(/\p{Cc}/gu, " ").trim();

/** A name that no data set has yet, as during an upload. The tab keeps it over a reload. */
export const waitingName = () => sessionStorage.getItem("icer-waiting-name") ?? "";
export const setWaitingName = (name) => sessionStorage.setItem("icer-waiting-name", name);

export const hasUnsavedName = (id) => unsaved.has(id);

export function saveName(id, name) {
  unsaved.set(id, name);
  return nameSaved(id);
}

/** Resolves once the service has the latest name. One goes at a time, so none overtakes another. */
export function nameSaved(id) {
  const send = async () => {
    if (!unsaved.has(id)) return;
    const name = unsaved.get(id);
    await patch(`datasets/${id}`, { name });
    if (unsaved.get(id) !== name) return;
    unsaved.delete(id);
    refreshSidebar();
  };
  sending = sending.then(send, send);
  return sending;
}

// A page that closes cannot wait for its turn.
addEventListener("pagehide", () => {
  for (const [id, name] of unsaved) patch(`datasets/${id}`, { name }).catch(() => {});
});
