// Files with their reading options, which are sent again whenever either changes.

import { el, setText } from "shared/dom.js";
import { disclosure } from "shared/widgets.js";
import { errorBox } from "./controls.js";
import { filledIn, optionFields, optionSchemas } from "./fields.js";
import { filePicker } from "./files.js";

let released = Promise.resolve();
addEventListener("pointerdown", () => {
  released = new Promise((resolve) => {
    for (const type of ["pointerup", "pointercancel", "keydown"])
      addEventListener(type, () => setTimeout(resolve), { once: true });
  });
});

/** `path` is the route that takes them. The other settings are those of `filePicker`. */
export async function fileSender(path, signal, settings) {
  const schemas = await optionSchemas(path, signal);
  schemas.delete("dataset_id");
  const files = filePicker({ ...settings, schemas });
  const handlers = { onchange: settings.onChange, onsubmit: (event) => event.preventDefault() };
  const form = el("form", handlers, optionFields(schemas));
  const options = disclosure("Reading options", form);
  const status = el("p.muted", { role: "status" });
  const errors = errorBox();
  const retry = el("button", { type: "button", onclick: settings.onChange }, "Retry");
  const retryRow = el("div.row", { hidden: true }, retry);
  return {
    files,
    elements: [files.element, status, errors, retryRow, options],
    body: () => files.appendTo(filledIn(form)),
    /** The files and options as a flat list, whose items are identical if the same would be sent. */
    choice: () => [...filledIn(form), ...files.choice()].flat(Infinity),
    /** A press that leaves a field changes it. What is pressed must not move before it is let go. */
    ready: () => released.then(files.settled),
    say(text) {
      setText(status, text);
      setText(errors, "");
      retryRow.hidden = true;
    },
    /** The options open if the error suggests one or may be due to one. */
    fail({ message, status: code, passing, suggestions = [] }) {
      setText(status, "");
      setText(errors, message);
      retryRow.hidden = !(passing || code >= 500);
      for (const suggestion of suggestions) if (suggestion.file) files.offer(suggestion);
      options.open ||= suggestions.some(({ file }) => !file) || [...filledIn(form)].length > 0;
    },
  };
}
