// Files with their plan and the options for all of them, which are sent again whenever any changes.

import { el, setText } from "shared/dom.js";
import { disclosure } from "shared/widgets.js";
import { errorBox } from "./controls.js";
import { filledIn, optionFields, optionSchemas } from "./fields.js";
import { choicesFor } from "./file-options.js";
import { filePicker } from "./files.js";
import { pointerReleased } from "./focus.js";
import { planLoader } from "./plan-loader.js";
import { editedPlan, USES } from "./plan.js";

/** `path` is the route that takes them. The other settings are those of `filePicker`. */
export async function fileSender(path, signal, settings) {
  const schemas = await optionSchemas(path, signal);
  for (const name of ["dataset_id", "plan", "view_kinds"]) schemas.delete(name); // the last two have their own controls
  const loader = planLoader(() => files.clearEdits(), settings.onChange);
  const files = filePicker({ ...settings, schemas, onChange: onEdit, onPlan: loader.load });
  const form = el("form", { onchange: onOption, onsubmit: (event) => event.preventDefault() }, optionFields(schemas));
  const options = disclosure("Reading options", form);
  const status = el("p.muted", { role: "status" });
  const errors = errorBox();
  const retry = el("button", { type: "button", onclick: settings.onChange }, "Retry");
  const retryRow = el("div.row", { hidden: true }, retry);
  let lastPlan = null; // by which the files were read, unless they have been refused since

  // An option for every file goes before the plan, so it and an edit of the same decision never stand together.
  // Lists of rows and columns add up, and can.

  function onOption({ target }) {
    if (target.value.trim() && !(target.name in USES)) files.clearEdits(target.name);
    settings.onChange();
  }

  /** The other files keep the option's value, each as an edit of its own. */
  function onEdit() {
    const edited = new Set(files.edits().map(({ option }) => option));
    for (const [option, value] of filledIn(form)) {
      const field = form.elements.namedItem(option);
      if (option in USES || !edited.has(option) || !field.value) continue;
      field.value = "";
      const applied = lastPlan?.files.filter(({ decisions }) => decisions[option]?.basis === "given") ?? [];
      for (const entry of applied.length ? applied : files.entries())
        files.offer({ entry, option, value: entry.decisions?.[option].value ?? value, ifUnset: true });
    }
    settings.onChange();
  }

  return {
    files,
    /** What the controls of a preview edit the plan with. */
    editor: { choose: files.offer, choices: (option) => choicesFor(option, schemas) },
    elements: [files.element, loader.element, status, errors, retryRow, options],
    body() {
      const body = filledIn(form);
      const plan = editedPlan(loader.plan(), files.edits());
      if (plan.files.length) body.set("plan", new Blob([JSON.stringify(plan)]), "plan.json");
      return files.appendTo(body);
    },
    /** The files, options and plan as a flat list, whose items are identical if the same would be sent. */
    choice: () => [...filledIn(form), ...files.choice(), JSON.stringify(files.edits()), loader.plan()].flat(Infinity),
    ready: () => pointerReleased().then(files.settled),
    wereReadBy: (plan) => (lastPlan = plan),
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
      lastPlan = null;
      for (const { option, values, place } of suggestions)
        if (place) files.offer({ option, values, entry: { file: place[0], part: place[1] } });
      options.open ||= suggestions.some(({ place }) => !place) || [...filledIn(form)].length > 0;
    },
  };
}
