// The part of the start form that gives options several values. Each combination becomes a job.

import { el } from "shared/dom.js";
import { counted } from "shared/format.js";
import { disclosure } from "shared/widgets.js";
import { choicesOf } from "./fields.js";
import { splitList } from "./lists.js";

const FIRST_AXES = { n_clusters: ["Numbers of clusters", "such as 2-6, auto"], seed: ["Seeds", "such as 0-4"] };
const LONGEST_RANGE = 1000; // far more than the service takes, and few enough to write out
const ABOUT =
  "A job is started for each combination. Commas part the values, 2-6 is a range, and default is the option left blank. " +
  'Put a value that has a comma in quotation marks, as in "plate,site".';

/** `schemas` are the options that may be swept. `grid()` gives each one that has values, with those. */
export function sweepControls(schemas) {
  const axes = new Map(); // each option's function that gives its values
  const fields = el("div.fields", Object.entries(FIRST_AXES).map(([option, texts]) => typedAxis(option, ...texts)));
  const others = [...schemas.keys()].filter((option) => !axes.has(option));
  const menu = el("select", { "aria-label": "Another option to sweep" }, others.map((option) => el("option", option)));
  const adder = el("div.row", menu, el("button", { type: "button", onclick: add }, "Sweep it too"));
  const element = disclosure("Sweep several values", el("p.muted", ABOUT), fields, adder);
  element.classList.add("sweep");

  function add() {
    const option = menu.value;
    const choices = choicesOf(schemas.get(option));
    fields.append(choices ? tickedAxis(option, choices) : typedAxis(option, ["Values of ", el("code", option)]));
    fields.lastChild.title = schemas.get(option).description;
    fields.lastChild.querySelector("input").focus();
    menu.selectedOptions[0].remove();
    adder.hidden = !menu.length;
  }

  function typedAxis(option, title, placeholder) {
    const input = el("input", { placeholder, autocomplete: "off", spellcheck: "false" });
    axes.set(option, () => splitList(input.value).flatMap(valuesOf));
    return el("label.field", el("span", title), input);
  }

  function tickedAxis(option, choices) {
    const boxes = choices.map(() => el("input", { type: "checkbox" }));
    axes.set(option, () => choices.filter((_, i) => boxes[i].checked));
    const labels = choices.map((choice, i) => el("label.inline", boxes[i], String(choice)));
    return el("fieldset.covariates", el("legend", "Values of ", el("code", option)), el("div.row", labels));
  }

  function grid() {
    const all = [...axes].map(([option, values]) => [option, values()]);
    return Object.fromEntries(all.filter(([, values]) => values.length));
  }

  return { element, grid };
}

/** Any other text goes to the service as it is, which says what is wrong with it. */
function valuesOf(text) {
  if (text === "default") return [null];
  const [, first, last] = text.match(/^(\d+)\s*[-–]\s*(\d+)$/)?.map(Number) ?? [];
  const length = last - first + 1;
  return length > 0 && length <= LONGEST_RANGE ? Array.from({ length }, (_, i) => first + i) : [text];
}

export const countJobs = (grid) => Object.values(grid).reduce((count, values) => count * values.length, 1);

export const describeGrid = (grid) =>
  Object.entries(grid)
    .map(([option, values]) => `${counted(values.length, "value")} of ${option}`)
    .join(" × ");
