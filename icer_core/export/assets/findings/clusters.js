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
const FEWEST_JUDGED = 5; // as in the verdict

/** `samples` is the page's way to those that the map leaves out. */
export function clustersCard(findings, samples) {
  const { clusters, scatter, dataset, n_known, needs_new_fit } = findings;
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

  const rows = clusters.map(({ cluster, size, stability, confidence }) => {
    const judged = size >= FEWEST_JUDGED;
    const unstable = judged && Number(fixed(stability)) < STABLE;
    return [
      [clusterTag(cluster), unstable && el("span.badge.caution", "unstable")],
      whole(size),
      judged
        ? bar(stability, fixed(stability), { colour: clusterColour(cluster) })
        : el("span.badge.caution", size ? "too few to judge" : "empty"),
      fixed(judged ? confidence : null),
    ];
  });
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
    needs_new_fit.includes("stability")
      ? "These refits were told the known labels, so it is too high here. A new fit corrects that. "
      : n_known > 0 && "A sample counts only where the refit was not told its known label. ",
    !needs_new_fit.includes("map")
      ? "The map is a t-SNE of the data, drawn without the labels. The sizes of its gaps mean little."
      : "Trust it over the gaps on the map, which draws each cluster around its own centre.",
    needs_new_fit.includes("codes") &&
      " This fit kept four digits of each annotation, so long codes such as plate numbers may be merged here. A new fit keeps them whole.",
  ];
  const body = el("div.map", el("div.stack.plot", chooser, plot.frame, legend), el("div.stack", summary, finder.elements));
  return card({ title: "Clusters", about, actions }, body);
}
