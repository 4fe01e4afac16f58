// The reading options of one file, which stand beside it.

import { el, fill } from "shared/dom.js";
import { named } from "shared/widgets.js";
import { choicesOf } from "./fields.js";

const LISTS = ["keep", "ignore"];
const NOT_PER_FILE = ["views", "view_kinds", "batch_from"];

/** An option is for the file, or for a `part` that the service named, such as a table in a zip. */
export function fileOptions(schemas, onChange) {
  let shown = [];
  const fields = el("div.row.aside");

  /** `values` are those to choose from. A list's new `value` joins those that it has. */
  function offer({ option, part = null, values, value }) {
    let own = shown.find((other) => other.option === option && other.part === part);
    if (!own) shown.push((own = { option, part, set: [] }));
    own.values = values ?? own.values;
    if (value) own.set = LISTS.includes(option) ? [...own.set, value] : [value];
  }

  function field(own, name) {
    const { option, part, values, set } = own;
    const schema = schemas.get(option) ?? {};
    const attributes = { "aria-label": `${option} for ${part ?? name}`, title: schema.description };
    const title = [part && named(part), el("code", option)];
    const change = (read) => (event) => {
      own.set = read(event).map((value) => value.trim()).filter(Boolean);
      onChange();
    };
    if (LISTS.includes(option) && (values || set.length)) {
      const boxes = [...new Set([...set, ...(values ?? [])])].map((value) =>
        el("label.inline", el("input", { type: "checkbox", value, checked: set.includes(value) }), named(value)),
      );
      const ticked = ({ currentTarget }) => [...currentTarget.querySelectorAll(":checked")].map((box) => box.value);
      return el("div.row", { ...attributes, role: "group", onchange: change(ticked) }, title, boxes);
    }
    const onchange = change(({ target: { value } }) => (LISTS.includes(option) ? value.split(",") : [value]));
    const choices = option === "samples_in" ? ["rows", "columns"] : (choicesOf(schema) ?? values);
    const choice = (value) => el("option", { value, selected: value === set[0] }, value || "not set");
    const control = choices?.length
      ? el("select", { ...attributes, onchange }, [...new Set(["", ...choices, ...set].map(String))].map(choice))
      : el("input", { ...attributes, onchange, value: set.join(",") });
    return el("label.inline", title, control);
  }

  /** The list from which to add an option, and the fields. */
  function draw(name) {
    const drawFields = () => fill(fields, shown.map((own) => field(own, name)));
    const onchange = ({ target }) => {
      // The arrow keys pass through every option, so only the latest that is blank stays.
      shown = shown.filter((own) => own.set.length || own.values);
      if (target.value) offer({ option: target.value });
      drawFields();
    };
    const options = [...schemas.keys()].filter((option) => !NOT_PER_FILE.includes(option));
    const choices = [el("option", { value: "" }, "Options…"), options.map((x) => el("option", x))];
    return [el("select", { "aria-label": `Add an option to ${name}`, onchange }, choices), drawFields()];
  }

  const pairs = (name) =>
    shown.flatMap(({ option, part, set }) => set.map((value) => [option, `${part ?? name}=${value}`]));
  /** Takes away what was offered and not used, and tells whether there was any. */
  const tidy = () => shown.length > (shown = shown.filter((own) => own.set.length)).length;
  return { offer, draw, pairs, tidy };
}
