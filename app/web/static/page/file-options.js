// The reading options of one file, which stand beside it.

import { el, fill } from "shared/dom.js";
import { named } from "shared/widgets.js";
import { choicesOf } from "./fields.js";

const LISTS = ["keep", "ignore"];

/** An option is for the file, or for a `part` that the service named, such as a table in a zip. */
export function fileOptions(schemas, onChange) {
  const shown = [];
  const fields = el("div.row.aside");
  const perFile = [...schemas.keys()].filter((option) => schemas.get(option)["x-per-file"]);

  /** `values` narrow the choices. A list's new `value` joins those that it has. */
  function offer({ option, part = null, values, value }) {
    let own = shown.find((other) => other.option === option && other.part === part);
    if (!own) shown.push((own = { option, part, values, set: [] }));
    if (value) own.set = LISTS.includes(option) ? [...own.set, value] : [value];
  }

  function field(own, name) {
    const { option, part, values, set } = own;
    const schema = schemas.get(option) ?? {};
    const onchange = ({ target: { value } }) => {
      own.set = (LISTS.includes(option) ? value.split(",") : [value]).map((x) => x.trim()).filter(Boolean);
      onChange();
    };
    const attributes = { "aria-label": `${option} for ${part ?? name}`, title: schema.description, onchange };
    const choices = choicesOf(schema) && (values ?? choicesOf(schema)).map(String);
    const choice = (value) => el("option", { value, selected: value === set[0] }, value || "as for all");
    const control = choices
      ? el("select", attributes, [...new Set(["", ...choices, ...set])].map(choice))
      : el("input", { ...attributes, value: set.join(","), placeholder: values?.join(" or ") });
    return el("label.inline", part && named(part), el("code", option), control);
  }

  /** The list from which to add an option, and the fields. */
  function draw(name) {
    const drawFields = () => fill(fields, shown.map((own) => field(own, name)));
    const onchange = ({ target }) => {
      if (target.value) offer({ option: target.value });
      drawFields();
    };
    const choices = [el("option", { value: "" }, "Options…"), perFile.map((x) => el("option", x))];
    const adder = el("select", { "aria-label": `Add an option to ${name}`, onchange }, choices);
    return [perFile.length > 0 && adder, drawFields()];
  }

  const pairs = (name) =>
    shown.flatMap(({ option, part, set }) => set.map((value) => [option, `${part ?? name}=${value}`]));
  return { offer, draw, pairs };
}
