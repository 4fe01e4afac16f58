// The user's edits of the plan for one file, which stand beside it.

import { el } from "shared/dom.js";
import { named } from "shared/widgets.js";
import { choicesOf, valueControl } from "./fields.js";
import { keepingFocus } from "./focus.js";
import { nameOf, USES } from "./plan.js";

const NOT_PER_FILE = ["views", "view_kinds", "batch_from"];

/** The values of a decision that has only a few. */
export function choicesFor(option, schemas) {
  if (option === "samples_in") return ["rows", "columns"];
  if (option === "role") return ["view", "mixed", "annotations", "labels", "ignored"];
  return choicesOf(schemas.get(option) ?? {});
}

/** `fileName()` gives the name under which the file is sent. */
export function fileOptions(schemas, fileName, onChange) {
  const fields = new Set();
  const element = el("div.row.aside");

  /**
   * Shows a field for an option. It is for the file, for a `member` if that is an archive, or for a `part` of either.
   * `values` are those to choose from. A `value` is chosen, but `ifUnset` only where none is yet.
   */
  function offer({ option, member = null, part = null, values, value, ifUnset = false }) {
    const others = [...fields].filter((field) => field.member === member && field.part === part);
    const field = others.find((other) => other.option === option) ?? { option, member, part, chosen: [], element: null };
    if (ifUnset && field.chosen.length) return field;
    if (values !== undefined) field.values = values;
    fields.add(field);
    if (value !== undefined && option in USES) {
      for (const other of others.filter((other) => other.option in USES && other.chosen.includes(value))) {
        other.chosen = other.chosen.filter((name) => name !== value);
        draw(other);
      }
      field.chosen.push(value);
    } else if (value !== undefined) field.chosen = value === "" ? [] : [value];
    draw(field);
    return field;
  }

  function draw(field) {
    const { option, member, part, values, chosen } = field;
    const inner = member ? nameOf({ file: member, part }) : part;
    const label = `${option} for ${inner ?? fileName()}`;
    const title = [inner && named(inner), el("code", { title: schemas.get(option)?.description }, option)];
    const choose = (value) => {
      field.chosen = value === "" ? [] : [value];
      onChange();
    };
    const choices = values ?? choicesFor(option, schemas);
    const drawn =
      option in USES
        ? el("div.row", title, nameList(field, label))
        : el("label.inline", title, valueControl(label, chosen[0] ?? "", choices && ["", ...choices], choose));
    keepingFocus(element, () => (field.element ? field.element.replaceWith(drawn) : element.append(drawn)));
    field.element = drawn;
  }

  /** A box for each name that was suggested or chosen, and a field for one more, which is taken whole. */
  function nameList(field, label) {
    const box = (name) => {
      const onchange = ({ target }) => {
        field.chosen = field.chosen.filter((other) => other !== name);
        if (target.checked) field.chosen.push(name);
        onChange();
      };
      const attributes = { type: "checkbox", value: name, checked: field.chosen.includes(name), onchange };
      return el("label.inline", el("input", attributes), named(name));
    };
    const onchange = ({ target }) => {
      const name = target.value.trim();
      target.value = "";
      if (!name || field.chosen.includes(name)) return;
      field.chosen.push(name);
      [...target.parentElement.querySelectorAll("[type=checkbox]")].find((x) => x.value === name)?.parentElement.remove();
      target.before(box(name));
      onChange();
    };
    const names = new Set([...(field.values ?? []), ...field.chosen]);
    return [[...names].map(box), el("input", { "aria-label": label, placeholder: "a row or column", onchange })];
  }

  function remove(isUnwanted) {
    for (const field of [...fields].filter(isUnwanted)) {
      fields.delete(field);
      field.element.remove();
    }
  }

  /** The list from which to add an option. */
  function menu() {
    const onchange = ({ target }) => {
      // The arrow keys pass through every option, so only the latest that is blank stays.
      remove((field) => field.isFromMenu && !field.chosen.length);
      const option = target.value;
      // Whatever was suggested, the user may now give any value.
      if (option) offer({ option, values: option in USES ? undefined : null }).isFromMenu = true;
    };
    const options = [...schemas.keys()].filter((option) => !NOT_PER_FILE.includes(option));
    const choices = [el("option", { value: "" }, "Options…"), options.map((x) => el("option", x))];
    return el("select", { "aria-label": `Add an option to ${fileName()}`, onchange }, choices);
  }

  const edit = ({ option, member, part, chosen }) => ({ file: member ?? fileName(), part, option, values: chosen });

  return {
    element,
    offer,
    menu,
    /** As `editedPlan` takes them. */
    edits: () => [...fields].filter((field) => field.chosen.length).map(edit),
    /** Takes away what was suggested and not used. */
    tidy: () => remove((field) => !field.chosen.length && !field.isFromMenu),
    remove,
  };
}
