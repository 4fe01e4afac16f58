// How the clusters relate to what else is known about the samples.

import { el } from "shared/dom.js";
import { counted, distinctly, fixed, percent, whole } from "shared/format.js";
import { csvButton } from "shared/saving.js";
import { clusterTitle } from "shared/subject.js";
import { bar, card, clusterTag, named, shadedTable } from "shared/widgets.js";

const FIRST_OPEN = 2;

export function annotationsCard({ associations, corrected_for, known_labels_from, options }) {
  if (!associations.length) return null;
  const fields = ["annotation", "kind", "strength", "p_value", "n_samples"];
  const rowsOf = (association) =>
    Object.entries(association.by_cluster).flatMap(([level, values]) =>
      values.map((value, k) => [...fields.map((field) => association[field]), level, k, value]),
    );
  const csv = () => [[...fields, "level", "cluster", "value"], ...associations.flatMap(rowsOf)];
  const { survival_time_from: time, survival_event_from: event } = options;
  const about = [
    "How closely the clusters follow each annotation, from 0 to 1. ",
    "If a technical one, such as a batch or a site, is strong, the clusters may reflect it.",
    time && [" The outcome, ", named([time].flat().join(", ")), " and ", named(event), ", is tested under Survival instead."],
  ];
  const roles = new Map([
    ...corrected_for.map((name) => [name, "corrected for"]),
    [known_labels_from, "guided the fit"],
  ]);
  return card(
    { title: "Annotations", about, actions: csvButton("annotations", csv) },
    associations.map((a, i) => {
      // The clusters are meant to follow the known labels.
      const concentrated = a.annotation === known_labels_from ? [] : a.concentrated;
      const open = i < FIRST_OPEN || concentrated.length > 0;
      return associationDetails({ ...a, concentrated }, open, roles.get(a.annotation));
    }),
  );
}

function associationDetails(association, open, role) {
  const { annotation, kind, strength, p_value, n_samples, by_cluster, concentrated } = association;
  const levels = Object.entries(by_cluster);
  const columns = (levels[0]?.[1] ?? []).map((_, cluster) => clusterTag(cluster));
  const rows = kind === "numeric" ? medianRows(by_cluster.median) : countRows(levels);
  const chance = p_value < 0.001 ? "p < 0.001" : `p = ${fixed(p_value, 3)}`;
  const facts = el("span.muted", `${chance}, ${counted(n_samples, "sample")}`, role && el("span.badge", role));
  const summary = el("summary", el("span.row", named(annotation), bar(strength), facts));
  const byCluster = shadedTable(`${annotation} by cluster`, "Cluster", columns, rows);
  const notice = concentrated.length > 0 && el("div.notice", el("ul", concentrated.map(concentrationItem)));
  return el("details.association", { open }, summary, notice, byCluster);
}

function concentrationItem({ cluster, levels, fraction, others_fraction }) {
  const names = levels.map((level, i) => [i > 0 && " or ", named(level)]);
  const against = `, against ${percent(others_fraction)} of the other samples.`;
  return el("li", `${percent(fraction)} of cluster ${clusterTitle(cluster)} has `, names, against);
}

function medianRows(medians) {
  const known = medians.filter((value) => value !== null);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const shade = (value) => ((value ?? least) - least) / (most - least) || 0;
  const format = distinctly(known);
  return [["Median", medians.map((value) => [format(value), shade(value)])]];
}

/** Each count is shaded by its part of the cluster. */
function countRows(levels) {
  const sizes = levels[0]?.[1].map((_, k) =>
    levels.reduce((sum, [, counts]) => sum + counts[k], 0),
  );
  return levels.map(([level, counts]) => [
    named(level),
    counts.map((count, k) => [whole(count), count / sizes[k] || 0]),
  ]);
}
