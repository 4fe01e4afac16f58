// A job's clusters against those of another.

import { crossTable } from "findings/alternatives.js";
import { optionText } from "findings/options.js";
import { el, fill } from "shared/dom.js";
import { counted, fixed, percent } from "shared/format.js";
import { card, named, table } from "shared/widgets.js";
import { get } from "./api.js";
import { attempt, errorBox, titleOf, untilChanged } from "./controls.js";

const MOST_JOBS = 200;
const [DATA, EDITS] = ["data set", "edits of its own"];

/** Gives the card's `element`, and `withParent`, a button for elsewhere that compares with the job's parent. */
export async function compareCard(job, family, signal) {
  const { jobs } = await get(`jobs?status=succeeded&limit=${MOST_JOBS}`, signal);
  const known = new Map([...jobs, ...family].map((other) => [other.id, other]));
  const others = [...known.values()].filter((other) => other.id !== job.id && other.status === "succeeded");
  if (!others.length) return {};
  const nearness = (other) => [other.id === job.parent, other.family === job.family, hasSameData(job, other)].filter(Boolean).length;
  others.sort((a, b) => nearness(b) - nearness(a));
  const choice = el("select", others.map((other) => el("option", describe(job, other))));
  const button = el("button", "Compare");
  const errors = errorBox();
  const outcome = el("div.stack", { role: "status" });
  const form = el("form.row", el("label.inline.compared", "Other job", choice), button);
  const whileChosen = untilChanged(form, signal, () => [outcome, errors].forEach((box) => fill(box)));
  form.onsubmit = attempt(button, errors, async () => {
    fill(outcome);
    const other = others[choice.selectedIndex];
    const found = await get(`jobs/${job.id}/compare/${other.id}`, whileChosen());
    const facts =
      `On the ${counted(found.n_samples, "sample")} in both, the ARI is ${fixed(found.agreement)} ` +
      `and ${percent(found.changed)} are in another cluster. This job's clusters are the rows.`;
    const rows = differences(job, other).map(([what, ...values]) => [what, ...values.map(named)]);
    fill(
      outcome,
      el("p", facts),
      crossTable(titleOf(other), found.cross_table),
      rows.length ? table("What differs", ["What differs", "This job", "The other"], rows) : el("p.muted", "Both have the same data and options."),
    );
  });
  const element = card({ title: "Compare with another job" }, form, errors, outcome);
  element.classList.add("screen-only");

  function onclick() {
    choice.selectedIndex = 0;
    choice.dispatchEvent(new Event("change", { bubbles: true }));
    form.requestSubmit();
    element.scrollIntoView();
    button.focus({ preventScroll: true });
  }
  const withParent = others[0].id === job.parent && el("button.small", { type: "button", onclick }, "Compare with its parent");
  return { element, withParent };
}

const hasSameData = (job, other) => other.family === job.family || (job.dataset_id && other.dataset_id === job.dataset_id);

/** As `[what, this job's, the other's]`. */
function differences(job, other) {
  const [own, others] = [job, other].map(({ edits }) => edits.map((step) => step.words));
  let shared = 0;
  while (other.family === job.family && shared < own.length && own[shared] === others[shared]) shared++;
  const data = ({ dataset }) => `${counted(dataset.n_samples, "sample")} in ${dataset.views.map((view) => view.name).join(", ")}`;
  const options = Object.keys(job.options).filter((name) => name in other.options);
  const pairs = [
    [EDITS, own.slice(shared).join(" "), others.slice(shared).join(" ")],
    ...options.map((name) => [name, optionText(job.options[name]), optionText(other.options[name])]),
    ["version", job.version, other.version],
  ];
  const differing = pairs.filter(([, first, second]) => first !== second).map((cells) => cells.map((text) => text || "none"));
  return hasSameData(job, other) ? differing : [[DATA, data(job), data(other)], ...differing];
}

/** Jobs that were run again share a name, so each says what sets it apart from this one. */
function describe(job, other) {
  const differing = differences(job, other).map(([what, , value]) => {
    if (what === EDITS) return other.edits.at(-1)?.words ?? "not edited";
    return what === DATA ? "other data" : `${what}=${value}`;
  });
  const time = new Date(other.created_at).toLocaleString("en", { dateStyle: "medium", timeStyle: "medium" });
  const facts = [other.id === job.parent && "its parent", counted(other.n_clusters, "cluster"), differing.join(", ") || "the same options", time];
  return `${titleOf(other)} (${facts.filter(Boolean).join("; ")})`;
}
