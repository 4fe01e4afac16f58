// The clusters: their map, how far to trust each, and where one sample lies.

import { clusterColour, viewColour } from "shared/colours.js";
import { el, fill } from "shared/dom.js";
import { fixed, percent, whole } from "shared/format.js";
import { pngButton, recordsButton } from "shared/saving.js";
import { bar, card, clusterTag, named, table, viewTag } from "shared/widgets.js";
import { colourings } from "findings/colouring.js";
import { scatterPlot } from "findings/scatter.js";

const STABLE = 0.6; // the usual bar for a mean Jaccard index under resampling

export function clustersCard({ clusters, scatter, dataset, format_version }) {
  const views = dataset.views.map((view) => view.name);
  const labelled = clusters.reduce((sum, cluster) => sum + cluster.size, 0);
  const partial = scatter.x.length < labelled;
  const field = el("input", {
    type: "search",
    placeholder: scatter.sample_ids[0],
    oninput: () => find(field.value),
  });
  const found = el("div.stack.sample", { role: "status" });
  const plot = scatterPlot(scatter, (index) => {
    field.value = scatter.sample_ids[index];
    show(index);
  });

  function find(text) {
    const part = text.trim().toLowerCase();
    const exact = scatter.sample_ids.indexOf(text);
    const index =
      exact >= 0 || !part
        ? exact
        : scatter.sample_ids.findIndex((id) => id.toLowerCase().includes(part));
    show(index);
    if (part && index < 0)
      fill(found, el("p.muted", `No sample${partial ? " on the map" : ""} has that ID.`));
  }

  function show(index) {
    plot.mark(index);
    fill(found, index >= 0 && sampleDetails(scatter, index, views));
  }

  const ways = colourings(scatter, views);
  const legend = el("ul.legend", { "aria-label": "Colours" });
  const onchange = () => {
    const colouring = ways[choice.selectedIndex][1]();
    plot.recolour(colouring);
    fill(legend, colouring.legend);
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
  const finder = el("label.inline.screen-only", "Find a sample", field);
  const actions = [
    pngButton("clusters", plot.canvas),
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
  const body = el("div.map", el("div.stack.plot", chooser, plot.frame, legend), el("div.stack", summary, finder, found));
  return card({ title: "Clusters", about, actions }, body);
}

function sampleDetails(scatter, index, views) {
  const rows = scatter.shares[index].map((share, v) => [
    viewTag(views[v], v),
    bar(share, percent(share), { colour: viewColour(v) }),
  ]);
  const place = ` is in cluster ${scatter.labels[index]}, with confidence ${fixed(scatter.confidence[index])}.`;
  return [
    el("p", el("strong", named(scatter.sample_ids[index])), place),
    table("The sample's own shares", ["View", "Share in this sample"], rows),
  ];
}
