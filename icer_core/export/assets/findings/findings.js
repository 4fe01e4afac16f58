// A fit's findings, in the order in which a reader asks for them.

import { el } from "shared/dom.js";
import { fixed, joined, whole } from "shared/format.js";
import { setSubject } from "shared/subject.js";
import { imbalanceSymbol, listItems, named, warningList } from "shared/widgets.js";
import { ablationCard } from "findings/ablation.js";
import { alternativesCard } from "findings/alternatives.js";
import { annotationsCard } from "findings/annotations.js";
import { candidatesCard } from "findings/candidates.js";
import { characteristicsCard } from "findings/characteristics.js";
import { clustersCard } from "findings/clusters.js";
import { editsCard, isAsFitted } from "findings/edits.js";
import { dotPlotCard, heatMapCard } from "findings/heat-map.js";
import { historyCard } from "findings/history.js";
import { imputationCard } from "findings/imputation.js";
import { markersCard } from "findings/markers.js";
import { methodsCard, optionsCard } from "findings/options.js";
import { preparationCard } from "findings/preparation.js";
import { reproductionCard } from "findings/reproduction.js";
import { consensusCard, resolutionsCard } from "findings/resolutions.js";
import { sharesCard } from "findings/shares.js";
import { survivalCard } from "findings/survival.js";
import { verdictCard } from "findings/verdict.js";

/** `figures` is where they come from, and `characteristics` that table. The page adds controls and cards. */
export function findingsView(findings, { figures, characteristics, ...page }) {
  setSubject(findings);
  const views = findings.dataset.views.map((view) => view.name);
  const history = historyCard(views, findings.options);
  history.add(findings.history);
  const isFitted = !findings.reproduction.length;
  return [
    outdatedNotice(findings),
    verdictCard(findings),
    headline(findings),
    guidance(findings),
    warningList(findings.warnings),
    page.family ?? editsCard(findings),
    clustersCard(findings, figures, page.clusters),
    reproductionCard(findings),
    resolutionsCard(findings, figures, page.resolutions),
    consensusCard(findings, figures),
    heatMapCard(findings, figures),
    dotPlotCard(findings, figures),
    survivalCard(findings, figures, page.survival),
    sharesCard(findings, figures),
    preparationCard(findings),
    isFitted && !findings.needs_new_fit.includes("ablation") && ablationCard(findings, page.ablation),
    markersCard(findings),
    page.differential,
    page.signature,
    annotationsCard(findings),
    characteristicsCard(findings, characteristics),
    isFitted && candidatesCard(findings),
    isFitted && alternativesCard(findings, page.alternatives),
    page.comparison,
    page.newSamples,
    isFitted && history.element,
    isFitted && imputationCard(findings),
    methodsCard(findings),
    optionsCard(findings),
  ].filter(Boolean);
}

/** What an earlier release did that may have made its answer wrong. */
function outdatedNotice({ needs_new_fit }) {
  const doubts = {
    batch:
      "An earlier release took the stacked files for batches, unasked. If they hold different conditions, such as " +
      "tumour and normal, it removed that difference: fit again with no batch.",
    survival:
      "The survival that an earlier release stored with this fit may mislead: it tests clusters of under 10 samples, or " +
      "nobody in it is censored, as when only the dead have a time. Ask for it again, with its columns.",
  };
  const texts = needs_new_fit.map((part) => doubts[part]).filter(Boolean);
  return texts.length > 0 && el("div.notice", el("ul", listItems(texts)));
}

/** What the fit was told besides the views. */
function guidance({ corrected_for, known_labels_from, n_known, scores, reproduction }) {
  const source = known_labels_from && [" in ", el("strong", named(known_labels_from))];
  const sentences = [
    corrected_for.length > 0 && [reproduction.length ? "These samples were corrected for " : "The fit corrected for ", joined(corrected_for.map((name) => el("strong", named(name)))), ". "],
    n_known > 0 && [`${whole(n_known)} known labels`, source, " guided the fit. "],
    n_known > 0 && scores && "The scores count only the other samples.",
  ].filter(Boolean);
  return sentences.length > 0 && el("p.muted.guidance", sentences);
}

function headline({ dataset, n_clusters, options, imbalance, scores, n_known, edits }) {
  const figures = [
    ["Samples", whole(dataset.n_samples)],
    ["Views", dataset.views.length],
    [options.n_clusters === "auto" && isAsFitted(edits) ? "Clusters (auto)" : "Clusters", whole(n_clusters)],
    [["Imbalance ", imbalanceSymbol()], fixed(imbalance, 3)],
  ];
  if (scores) {
    const title = "Agreement with the true labels, where 1 is perfect";
    const names = { acc: "Accuracy", nmi: "NMI", ari: "ARI" };
    for (const [key, name] of Object.entries(names))
      figures.push([el("span", { title }, name, n_known > 0 && " on the unknown"), fixed(scores[key], 3)]);
  }
  const tiles = figures.map(([name, value]) => el("div", el("dt", name), el("dd", value)));
  return el("dl.tiles", tiles);
}
