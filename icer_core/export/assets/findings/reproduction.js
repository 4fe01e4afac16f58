// Whether each cluster of a model is found again in the cohort that it was applied to.

import { clusterColour } from "shared/colours.js";
import { el } from "shared/dom.js";
import { fixed, smallP, whole } from "shared/format.js";
import { recordsButton } from "shared/saving.js";
import { bar, card, clusterTag, table } from "shared/widgets.js";

export function reproductionCard({ reproduction }) {
  if (!reproduction.length) return null;
  const rows = reproduction.map(({ cluster, size, in_group_proportion: share, nearest, q_value, reproduces, note }) => [
    clusterTag(cluster),
    whole(size),
    share === null ? fixed(null) : bar(share, fixed(share), { colour: clusterColour(cluster) }),
    nearest === null ? fixed(null) : clusterTag(nearest),
    smallP(q_value),
    reproduces ? "yes" : [el("span.badge.caution", reproduces === null ? "not tested" : "no"), " ", note],
  ]);
  const headings = ["Cluster", ">Samples", "In-group proportion", "Nearest", ">q", "Reproduces"];
  const about =
    "The in-group proportion is the share of a cluster's samples whose nearest neighbour is in it too. A cluster " +
    "reproduces if it holds together against its nearest cluster better than with each feature shuffled, and has the " +
    "model's profile. A gradient that both cohorts share passes too.";
  const actions = recordsButton("reproduction", reproduction, Object.keys(reproduction[0]));
  return card({ title: "Reproduction", about, actions }, table("Reproduction of each cluster", headings, rows));
}
