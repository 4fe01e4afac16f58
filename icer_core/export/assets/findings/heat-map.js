// The markers of all clusters and views in one picture: by sample, and as a dot for each cluster.

import { shownFigure } from "shared/figures.js";
import { counted } from "shared/format.js";
import { card } from "shared/widgets.js";

export function heatMapCard({ heat_map, corrected_for }, figures) {
  if (!heat_map) return null;
  const { element, buttons } = shownFigure(figures, "heat-map", `Heat map of ${contents(heat_map)}`);
  const about = [
    "Each view's strongest markers, with a column for each sample. Grey is a gap: the sample lacks that view or that value.",
    corrected_for.length > 0 && " The effects that the fit corrected for are removed.",
  ];
  return card({ title: "Heat map", about, actions: buttons }, element);
}

export function dotPlotCard({ heat_map }, figures) {
  if (!heat_map?.views[0].dots) return null;
  const { element, buttons } = shownFigure(figures, "dot-plot", `Dot plot of ${contents(heat_map)}`);
  const about =
    "The same markers in each cluster. A dot's colour is the mean, and its area the part of the samples " +
    "in which the marker is detected, or is above its overall mean.";
  return card({ title: "Dot plot", about, actions: buttons }, element);
}

function contents({ views, labels }) {
  const markers = views.flatMap((view) => view.features);
  return `${counted(markers.length, "marker")} in ${counted(new Set(labels).size, "cluster")}`;
}
