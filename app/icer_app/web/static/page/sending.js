// Files with their reading options, which are sent again whenever either changes.

import { el, setText } from "shared/dom.js";
import { disclosure } from "shared/widgets.js";
import { errorBox } from "./controls.js";
import { filledIn, optionFields, optionSchemas } from "./fields.js";
import { choicesFor } from "./file-options.js";
import { filePicker } from "./files.js";
import { planLoader } from "./plan-loader.js";
import { appendPlan } from "./plan.js";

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
  for (const name of ["dataset_id", "plan", "view_kinds"]) schemas.delete(name); // the last two have their own controls
  const loader = planLoader(() => files.clearEdits(), settings.onChange);
  const files = filePicker({ ...settings, schemas, onPlan: loader.load });
  // New samples are read by the model's plan, which a plan of a few edits would replace.
  const edits = () => files.edits().map((edit) => (path === "/datasets" ? edit : { ...edit, place: null }));
  const handlers = { onchange: settings.onChange, onsubmit: (event) => event.preventDefault() };
  const form = el("form", handlers, optionFields(schemas));
  const options = disclosure("Reading options", form);
  const status = el("p.muted", { role: "status" });
  const errors = errorBox();
  const retry = el("button", { type: "button", onclick: settings.onChange }, "Retry");
  const retryRow = el("div.row", { hidden: true }, retry);
  return {
    files,
    /** What the controls of a preview edit the plan with. */
    editor: { choose: files.offer, choices: (option) => choicesFor(option, schemas) },
    elements: [files.element, loader.element, status, errors, retryRow, options],
    body() {
      const body = filledIn(form);
      appendPlan(body, loader.plan(), edits());
      return files.appendTo(body);
    },
    /** The files, options and plan as a flat list, whose items are identical if the same would be sent. */
    choice() {
      const edited = edits().map(({ option, name, values }) => JSON.stringify([option, name, values]));
      return [...filledIn(form), ...files.choice(), edited, loader.plan()].flat(Infinity);
    },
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
