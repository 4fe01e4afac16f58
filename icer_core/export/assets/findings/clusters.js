// The clusters: their map, how far to trust each, and where one sample lies.

import { figureButtons } from "figures/files.js";
import { mapFigure } from "figures/map.js";
import { clusterColour } from "shared/colours.js";
import { el, fill } from "shared/dom.js";
import { fixed, whole } from "shared/format.js";
import { recordsButton } from "shared/saving.js";
import { bar, card, clusterTag, named, swatch, table } from "shared/widgets.js";
import { colourings } from "findings/colouring.js";
import { sampleFinder } from "findings/finder.js";
import { scatterPlot } from "findings/scatter.js";

const STABLE = 0.6; // the usual bar for a mean Jaccard index under resampling

/** `samples` is the page's way to those that the map leaves out. */
export function clustersCard(findings, samples) {
  const { clusters, scatter, dataset, format_version } = findings;
  const labelled = clusters.reduce((sum, cluster) => sum + cluster.size, 0);
  const partial = scatter.x.length < labelled;
  const plot = scatterPlot(scatter, (index) => finder.pick(index));
  const finder = sampleFinder(findings, plot.mark, samples);

  const ways = colourings(scatter, dataset.views.map((view) => view.name));
  const legend = el("ul.legend", { "aria-label": "Colours" });
  function chosen() {
    const [title, make] = ways[choice.selectedIndex];
    return { title, ...make() };
  }
  const onchange = () => {
    const colouring = chosen();
    plot.recolour(colouring);
    const keys = choice.selectedIndex ? colouring.keys : []; // the table names the clusters
    fill(legend, keys.map(([colour, text]) => el("li.tag", swatch(colour), named(text))));
  };
  const options = ways.map(([title]) => el("option", title));
  const choice = el("select", { onchange }, options);
  const chooser = el("label.inline.screen-only", "Colour by", choice);

  const rows = clusters.map(({ cluster, size, stability, confidence }) => [
    [clusterTag(cluster), size > 0 && stability < STABLE && el("span.badge.caution", "unstable")],
    whole(size),
    bar(stability, fixed(stability), { colour: clusterColour(cluster) }),
    fixed(confidence),
  ]);
  const headings = ["Cluster", ">Samples", "Stability", ">Confidence"];
  const summary = table("Size, stability and confidence", headings, rows);
  const actions = [
    figureButtons("map", () => mapFigure(scatter, chosen())),
    recordsButton("clusters", clusters, ["cluster", "size", "stability", "confidence"]),
  ];
  const about = [
    partial
      ? `The map shows a random ${whole(scatter.x.length)} of the ${whole(labelled)} samples. `
      : "",
    "Stability, from 0 to 1, is how well a cluster comes back when 70% of the samples are clustered anew. ",
    format_version > 1
      ? "The map is a t-SNE of the data, drawn without the labels. The sizes of its gaps mean little."
      : "Trust it over the gaps on the map, which draws each cluster around its own centre.",
  ];
  const body = el("div.map", el("div.stack.plot", chooser, plot.frame, legend), el("div.stack", summary, finder.elements));
  return card({ title: "Clusters", about, actions }, body);
}
