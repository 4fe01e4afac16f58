// The steps that led from a fit to these clusters.

import { el } from "shared/dom.js";
import { counted, listed } from "shared/format.js";
import { card, named } from "shared/widgets.js";

export function editsCard(findings) {
  if (!findings.edits.length) return null;
  const about = ["These clusters were edited after the fit.", aboutLastEdit(findings)];
  return card({ title: "Edits", about }, el("ol.steps", findings.edits.map((step) => el("li", named(step.words)))));
}

/** Whether the edits gave only names. */
export const isAsFitted = (edits) =>
  edits.every(({ origins, merge, split, drop }) => origins && !merge.length && !drop.length && !Object.keys(split).length);

/** An edit numbers the clusters anew, so this says which of them it made. */
export function aboutLastEdit({ edits, n_dropped }) {
  if (!edits.length) return "";
  const { origins, split } = edits.at(-1);
  const numbered = [...(origins ?? []).entries()];
  const merged = numbered.filter(([, parents]) => parents.length > 1);
  const partsOf = (parent) => numbered.filter(([, [first]]) => String(first) === parent).map(([cluster]) => cluster);
  return [
    " A step has the numbers that the clusters had before it.",
    merged.map(([cluster, parents]) => ` The former ${listed(parents)} are now cluster ${cluster}.`),
    Object.keys(split).map((parent) => ` The former ${parent} is now clusters ${listed(partsOf(parent))}.`),
    n_dropped > 0 && ` The dropped clusters held ${counted(n_dropped, "sample")}.`,
  ];
}
