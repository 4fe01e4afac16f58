// The markers of all clusters and views in one picture.

import { figureButtons } from "figures/files.js";
import { heatMapFigure } from "figures/heat-map.js";
import { card, framed } from "shared/widgets.js";

export function heatMapCard({ heat_map, batch_from }) {
  if (!heat_map) return null;
  const figure = heatMapFigure(heat_map);
  const about =
    "Each view's strongest markers, with a column for each sample. Grey is a gap: the sample lacks " +
    `that view or that value.${batch_from ? " The batches' effect is removed." : ""}`;
  const actions = figureButtons("heat-map", () => heatMapFigure(heat_map));
  return card({ title: "Heat map", about, actions }, framed("Heat map figure", figure));
}
