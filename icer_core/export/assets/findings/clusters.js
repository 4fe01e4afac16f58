// The clusters: their map, how far to trust each, and where one sample lies.

import { clusterColour } from "shared/colours.js";
import { el } from "shared/dom.js";
import { figureButtons } from "shared/figures.js";
import { fixed, whole } from "shared/format.js";
import { recordsButton } from "shared/saving.js";
import { bar, card, clusterTag, table } from "shared/widgets.js";
import { byCluster, colourChooser } from "map/colouring.js";
import { sampleFinder } from "map/finder.js";
import { scatterPlot } from "map/scatter.js";

const STABLE = 0.6; // the usual bar for a mean Jaccard index under resampling
const FEWEST_JUDGED = 5; // as in the verdict

/**
 * The page adds `samples`, its way to those that the map leaves out, a `featureFinder`, and an `editor`
 * with a `selection` of clusters and the `element` that acts on it.
 */
export function clustersCard(findings, figures, { samples, featureFinder, editor } = {}) {
  const { clusters, scatter, n_known, needs_new_fit } = findings;
  const isFitted = !findings.reproduction.length;
  const labelled = clusters.reduce((sum, cluster) => sum + cluster.size, 0);
  const partial = scatter.x.length < labelled;
  const plot = scatterPlot(scatter, byCluster(scatter), (index) => finder.pick(index), editor?.selection);
  const finder = sampleFinder(findings, plot.mark, samples);

  let colourBy;
  const status = el("p.muted");
  const buttons = figureButtons(figures, "map", status, () => new URLSearchParams(colourBy && { colour_by: colourBy }));
  function recolour(colouring) {
    plot.recolour(colouring);
    colourBy = colouring.name;
    if (figures.isRemote) return;
    for (const button of buttons) button.hidden = Boolean(colourBy);
    status.textContent = colourBy ? "To save the map in these colours, use the job's page or icer figure." : "";
  }
  const { controls, legend } = colourChooser(findings, recolour, featureFinder);
  const actions = [buttons, recordsButton("clusters", clusters, ["cluster", "size", "stability", "confidence"])];
  const about = [
    partial
      ? `The map shows a random ${whole(scatter.x.length)} of the ${whole(labelled)} samples. `
      : "",
    isFitted && "Stability, from 0 to 1, is how well a cluster comes back when 70% of the samples are clustered anew. ",
    needs_new_fit.includes("stability")
      ? "These refits were told the known labels, so it is too high here. A new fit corrects that. "
      : n_known > 0 && "A sample counts only where the refit was not told its known label. ",
    !needs_new_fit.includes("map")
      ? "The map is a t-SNE of the data, drawn without the labels. The sizes of its gaps mean little."
      : "Trust it over the gaps on the map, which draws each cluster around its own centre.",
    needs_new_fit.includes("codes") &&
      " This fit kept four digits of each annotation, so long codes such as plate numbers may be merged here. A new fit keeps them whole.",
  ];
  const list = el("div.stack", clusterTable(clusters, editor?.selection, isFitted), finder.elements);
  const body = el("div.map", el("div.stack.plot", controls, plot.frame, legend, status), list);
  return card({ title: "Clusters", about, actions }, editor?.element, body);
}

/** A model that was applied has made no refits, and so has no stability. */
function clusterTable(clusters, selection, isFitted) {
  const rows = clusters.map(({ cluster, size, stability, confidence }) => {
    const judged = size >= FEWEST_JUDGED;
    const shown = bar(stability, fixed(stability), { colour: clusterColour(cluster) });
    if (Number(fixed(stability)) < STABLE) shown.lastChild.replaceWith(el("span.badge.caution", "unstable"));
    return [
      selection ? el("label.selectable", selection.checkbox(cluster), clusterTag(cluster)) : clusterTag(cluster),
      whole(size),
      ...(isFitted ? [judged ? shown : el("span.badge.caution", size ? "too few to judge" : "empty")] : []),
      fixed(judged ? confidence : null),
    ];
  });
  if (!isFitted) return table("Size and confidence", ["Cluster", ">Samples", ">Confidence"], rows);
  return table("Size, stability and confidence", ["Cluster", ">Samples", "Stability", ">Confidence"], rows);
}
