// What only the page can do with a job's findings: refit, search, adopt and compare.

import { crossTable } from "findings/alternatives.js";
import { optionText } from "findings/options.js";
import { el, fill, setText } from "shared/dom.js";
import { counted, fixed, percent } from "shared/format.js";
import { save } from "shared/saving.js";
import { card } from "shared/widgets.js";
import { get, jobStarter, request } from "./api.js";
import { actionButton, attempt, errorBox, timeOf, titleOf, untilChanged, withoutAlternative } from "./controls.js";

/** `onDone` hears that the findings now hold the ablation. */
export function ablationStarter(job, signal, onDone) {
  const errors = errorBox();
  const status = el("span.muted", { role: "status" });
  const button = actionButton("button", "Run the ablation", errors, async () => {
    setText(status, "Refitting… This takes about as long as a job for each view.");
    try {
      await get(`jobs/${job.id}/ablation`, signal);
      await onDone();
    } finally {
      setText(status, "");
    }
  });
  return el("div.stack.screen-only", el("div.row", button, status), errors);
}

/** The way to all of a job's samples, of which the findings hold some. */
export function sampleService(job, signal) {
  const ask = (route, query) => get(`jobs/${job.id}/${route}?${new URLSearchParams(query)}`, signal);
  return {
    search: (search, limit) => ask("samples", { search, limit }),
    sharesOf: async (sample_id) => (await ask("sample-contributions", { sample_id })).shares[0],
  };
}

export function alternativeControls(job, findings, signal) {
  const start = jobStarter(signal);

  function adopter(number) {
    if (!job.dataset_id) return null;
    const errors = errorBox();
    const button = actionButton("button", "Adopt it in a new job", errors, async () => {
      const body = new FormData();
      // The findings name the batch that was removed, also where no option did.
      const options = { ...job.options, batch_from: findings.batch_from, alternative: number };
      for (const [name, value] of Object.entries(options))
        if (optionText(value)) body.set(name, optionText(value));
      body.set("dataset_id", job.dataset_id);
      const title = withoutAlternative(titleOf(job));
      body.set("name", [...title].slice(0, 180).join("") + (number ? `, alternative ${number}` : ""));
      await start(body);
    });
    return el("div.stack.screen-only", el("div.row", button), errors);
  }

  const errors = errorBox();
  const download = actionButton("button.small.download", "Labels", errors, async () =>
    save(await request(`jobs/${job.id}/alternatives?format=csv`), "alternatives.csv", job.name),
  );
  download.ariaLabel = "Download alternatives.csv";
  return { adopter, actions: [errors, download] };
}

export async function compareCard(job, signal) {
  const { jobs } = await get("jobs?status=succeeded&limit=200", signal);
  const others = jobs.filter((other) => other.id !== job.id);
  if (!others.length) return null;
  const sameData = (other) => job.dataset_id && other.dataset_id === job.dataset_id;
  others.sort((a, b) => sameData(b) - sameData(a));
  const describe = (other) =>
    `${titleOf(other)} (${counted(other.n_clusters, "cluster")}, ${timeOf(other.created_at)})`;
  const options = others.map((other) => el("option", describe(other)));
  const choice = el("select", options);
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
    fill(outcome, el("p", facts), crossTable(titleOf(other), found.cross_table));
  });
  const element = card({ title: "Compare with another job" }, form, errors, outcome);
  element.classList.add("screen-only");
  return element;
}
