// What the user has decided about one file, which stands beside it.

import { el } from "shared/dom.js";
import { named } from "shared/widgets.js";
import { choicesOf, valueControl } from "./fields.js";
import { keepingFocus } from "./focus.js";
import { USES } from "./plan.js";

const NOT_PER_FILE = ["views", "view_kinds", "batch_from"];
const ONE_TABLE = /\.(csv|tsv|txt|tab|parquet)(\.(gz|bz2|xz))?$/i;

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
   * Shows a field for an option. It is for the file, or for the `part` of it that the service named, such
   * as a table in a zip, and `entry` is that in the latest plan. `values` are those to choose from, and a
   * `value` is chosen.
   */
  function offer({ option, part = null, entry, values, value }) {
    const others = [...fields].filter((field) => field.part === part);
    const field = others.find((other) => other.option === option) ?? { option, part, chosen: [], element: null };
    Object.assign(field, { entry: entry ?? field.entry, values: values === undefined ? field.values : values });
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
    const { option, part, values, chosen } = field;
    const label = `${option} for ${part ?? fileName()}`;
    const title = [part && named(part), el("code", { title: schemas.get(option)?.description }, option)];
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

  /** Of a workbook or an archive, the place in the plan is known only once it has been read. */
  function placeOf({ part, entry }) {
    if (entry) return { file: part ? entry.file : fileName(), part: entry.part };
    return !part && ONE_TABLE.test(fileName()) ? { file: fileName(), part: null } : null;
  }

  function edit(field) {
    const { option, part, chosen, entry } = field;
    return { option, values: chosen, name: part ?? fileName(), place: placeOf(field), entry };
  }

  return {
    element,
    offer,
    menu,
    /** As `appendPlan` takes them. */
    edits: () => [...fields].filter((field) => field.chosen.length).map(edit),
    /** Takes away what was suggested and not used. */
    tidy: () => remove((field) => !field.chosen.length && !field.isFromMenu),
    clear: () => remove(() => true),
  };
}
