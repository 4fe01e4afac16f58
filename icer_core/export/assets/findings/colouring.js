// The ways to colour the map.

import { scaleFor } from "figures/scales.js";
import { clusterColour } from "shared/colours.js";
import { clusterTitle } from "shared/subject.js";

/** As `[title, make]` pairs. */
export function colourings({ labels, confidence, missing, annotations }, views) {
  const lacks = (lacking) =>
    lacking.length ? `lacks ${lacking.map((v) => views[v]).join(", ")}` : "has all views";
  const byCluster = () => ({
    colour: (i) => clusterColour(labels[i]),
    keys: [...new Set(labels)].sort((a, b) => a - b).map((k) => [clusterColour(k), clusterTitle(k)]),
  });
  return [
    ["Cluster", byCluster],
    ["Confidence", () => ({ ...scaleFor(confidence), text: undefined })],
    missing && ["Missing views", () => scaleFor(missing.map(lacks))],
    ...Object.entries(annotations).map(([name, values]) => [name, () => scaleFor(values)]),
  ].filter(Boolean);
}
