// Loading a saved plan, by which the files are then read.

import { el, fill, setText } from "shared/dom.js";
import { named } from "shared/widgets.js";
import { readPlan } from "./plan.js";

/** `onLoad()` hears of a new plan, and `onChange()` also of one that is put away. */
export function planLoader(onLoad, onChange) {
  let plan = null;
  const errors = el("p.error", { "aria-live": "assertive" });
  const loaded = el("span.row");
  const onchange = async () => {
    const [file] = input.files;
    input.value = "";
    if (file) await load(file);
  };
  const input = el("input", { type: "file", accept: ".json", hidden: true, onchange });
  const button = el("button.small", { type: "button", onclick: () => input.click() }, "Load a plan");

  async function load(file) {
    try {
      plan = await readPlan(file);
    } catch (error) {
      return setText(errors, error.message);
    }
    setText(errors, "");
    const stop = el("button.small", { type: "button", onclick: unload }, "Read without it");
    fill(loaded, el("span.muted", "The files are read by ", named(file.name)), stop);
    onLoad();
    onChange();
  }

  function unload() {
    plan = null;
    button.focus();
    fill(loaded);
    onChange();
  }

  return { element: el("div.row.plan", button, input, loaded, errors), load, plan: () => plan };
}
