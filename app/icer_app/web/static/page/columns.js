// Choosing among a data set's annotations.

import { el } from "shared/dom.js";
import { named } from "shared/widgets.js";

/** `attributes` are those of the list, and `none` is what its blank choice says. */
export function columnPicker(title, annotations, chosen, attributes, none = "none") {
  const option = (value, text = value) => el("option", { value, selected: value === chosen }, text);
  const list = el("select", { "aria-label": title, ...attributes }, option("", none));
  for (const name of annotations) list.append(option(name));
  return el("label.field", title, list);
}

/** A survival time is one annotation or two. Both lists fill the field `name`. */
export function timePickers(title, annotations, chosen, { name, required }) {
  const [first, second] = columnsIn(chosen, annotations);
  return [
    columnPicker(title, annotations, first, { name, required }),
    columnPicker("Last follow-up", annotations, second, { name }, "in the same column"),
  ];
}

/** Each one that is ticked gives the field `name` a value. */
export function columnsPicker(title, annotations, chosen, name) {
  const boxes = annotations.map((value) => {
    const box = el("input", { type: "checkbox", name, value, checked: chosen.includes(value) });
    return el("label.inline", box, named(value));
  });
  return el("fieldset.covariates", { name: `${name}-choices` }, el("legend", title), el("div.row", boxes));
}

/** A list as it is, or the annotations that a job's option joins with commas. A name may hold one, so the longest goes first. */
export function columnsIn(text, annotations) {
  if (typeof text !== "string") return text ?? [];
  const starts = (name) => `${text},`.startsWith(`${name},`);
  const [first] = annotations.filter(starts).sort((a, b) => b.length - a.length);
  return first === undefined ? [] : [first, ...columnsIn(text.slice(first.length + 1).trimStart(), annotations)];
}
