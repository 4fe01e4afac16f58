// A job's findings, with all that only the page can do with them.

import { ablationCard } from "findings/ablation.js";
import { findingsView } from "findings/findings.js";
import { el, setText } from "shared/dom.js";
import { save } from "shared/saving.js";
import { setSubject } from "shared/subject.js";
import { analysisRunner, latestAnalyses } from "./analysis.js";
import { get, request } from "./api.js";
import { compareCard } from "./comparison.js";
import { actionButton, errorBox, isUnfinished } from "./controls.js";
import { differentialCard } from "./differential.js";
import { downloadButtons } from "./downloads.js";
import { alternativeAdopter, clusterEditor, resolutionChooser } from "./editing.js";
import { familyCard, familyOf } from "./family.js";
import { featureFinder, figureSource } from "./figures.js";
import { newSamplesCard } from "./new-samples.js";
import { signatureCard } from "./signature.js";
import { survivalControls } from "./survival.js";

/** Of another owner's job, an operator sees the findings alone. */
export async function resultsView(job, isOwn, signal) {
  if (!isOwn) job = { ...job, dataset_id: null };
  const hasData = Boolean(job.dataset_id);
  const [findings, family, analyses, characteristics] = await Promise.all([
    get(`jobs/${job.id}/findings`, signal),
    familyOf(job, signal),
    hasData ? latestAnalyses(job, signal) : {},
    get(`jobs/${job.id}/characteristics`, signal),
  ]);
  const figures = figureSource(job, signal);
  const [survival, comparison, newSamples] = await Promise.all([
    survivalControls(job, findings, figures, signal),
    compareCard(job, family, signal),
    isOwn && newSamplesCard(job, findings, signal),
  ]);
  signal.throwIfAborted();
  const warnings = [...new Set([...job.warnings, ...findings.warnings])];
  const shown = { ...findings, name: job.name, warnings, survival: survival.survival };
  setSubject(shown);
  const cards = findingsView(shown, {
    figures,
    characteristics: [characteristics.columns, ...characteristics.rows],
    family: job.kind === "apply" ? null : familyCard(job, family, findings, comparison.withParent),
    clusters: {
      samples: sampleService(job, signal),
      featureFinder: hasData ? (onFound) => featureFinder(job, signal, onFound) : null,
      editor: isOwn ? clusterEditor(job, findings, signal) : null,
    },
    resolutions: {
      chooser: hasData && resolutionChooser(job, findings, signal),
      actions: labelsButton(job, "resolutions"),
    },
    survival,
    ablation: hasData ? ablationStarter(job, analyses.ablation, signal) : el("p.muted", "It needs the job's data set."),
    differential: hasData && differentialCard(job, findings, analyses.differential, signal),
    signature: hasData && signatureCard(job, findings, analyses.signature, signal),
    alternatives: {
      adopter: hasData ? alternativeAdopter(job, signal) : null,
      actions: labelsButton(job, "alternatives"),
    },
    comparison: comparison.element,
    newSamples,
  });
  const errors = errorBox();
  const onclick = () => {
    newSamples.scrollIntoView();
    newSamples.querySelector("input").focus({ preventScroll: true });
  };
  const toNewSamples = isOwn && el("button", { type: "button", onclick }, "Label new samples");
  return [el("div.row.spread.screen-only", downloadButtons(job, errors, () => survival.query), toNewSamples), errors, cards];
}

/** The way to all of a job's samples, of which the findings hold some. */
function sampleService(job, signal) {
  const ask = (route, query) => get(`jobs/${job.id}/${route}?${new URLSearchParams(query)}`, signal);
  return {
    search: (search, limit) => ask("samples", { search, limit }),
    sharesOf: async (sample_id) => (await ask("sample-contributions", { sample_id })).shares[0],
  };
}

/** For a route that has other labels of every sample. */
function labelsButton(job, route) {
  const errors = errorBox();
  const button = actionButton("button.small.download", "Labels", errors, async () =>
    save(await request(`jobs/${job.id}/${route}?format=csv`), `${route}.csv`, job.name),
  );
  button.ariaLabel = `Download ${route}.csv`;
  return [errors, button];
}

/** Once the ablation is done, its card and the verdict are those of the new findings. */
function ablationStarter(job, earlier, signal) {
  const form = el("form.row", el("button", "Run the ablation"));
  const runner = analysisRunner(job, form, async (answer) => {
    await answer("ablation", signal);
    const findings = await get(`jobs/${job.id}/findings`, signal);
    const [card, hadFocus] = [ablationCard(findings), form.contains(document.activeElement)];
    form.closest("section").replaceWith(card);
    setText(document.querySelector(".verdict"), findings.verdict);
    if (hadFocus) card.querySelector(".scroll").focus({ preventScroll: true });
  });
  if (earlier && isUnfinished(earlier)) runner.start();
  return runner.element;
}
