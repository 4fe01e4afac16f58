// Every number of clusters that was tried, and how firmly this one's samples stay together.

import { el } from "shared/dom.js";
import { shownFigure } from "shared/figures.js";
import { counted, percent } from "shared/format.js";
import { csvButton } from "shared/saving.js";
import { card } from "shared/widgets.js";

/** On the page, `chooser` takes another K, and `actions` download the labels. */
export function resolutionsCard({ resolution_tree: tree, edits }, figures, { chooser, actions } = {}) {
  if (!tree.length) return null;
  const description = `Tree of the resolutions from K = ${tree[0].n_clusters} to ${tree.at(-1).n_clusters}`;
  const { element, buttons } = shownFigure(figures, "resolutions", description);
  const csv = () => [
    ["n_clusters", "cluster_at_k", "size", "stability"],
    ...tree.flatMap(({ n_clusters, sizes, stabilities }) => sizes.map((size, k) => [n_clusters, k, size, stabilities[k]])),
  ];
  const about = [
    "A row for each number of clusters, with each cluster's stability, and the flow of samples to the next row. " +
      "Where clusters split cleanly and stay stable, the finer row is worth a look.",
    edits.length > 0 && " These are the rows of the fit, before any edit.",
  ];
  const how = el("p.muted", "To take another K, choose it on the job's page, or use ", el("code", "edit(resolution=K)"), ".");
  return card(
    { title: "Resolutions", about, actions: [buttons, csvButton("resolution-tree", csv), actions] },
    chooser || how,
    element,
  );
}

export function consensusCard({ consensus, n_clusters, edits }, figures) {
  if (!consensus) return null;
  const description = `Consensus matrix of ${counted(n_clusters, "cluster")}`;
  const { element, buttons } = shownFigure(figures, "consensus", description);
  const about =
    `How often two samples share a cluster in ${counted(consensus.n_refits, "refit")}. Dark blocks on the diagonal are ` +
    "clusters that hold, and shade between two blocks means that they mix. " +
    `${percent(consensus.ambiguous, 1)} of all pairs are together in some refits and apart in others.` +
    (edits.some(({ split }) => Object.keys(split).length)
      ? " These refits are of all samples, so they may keep together the parts of a split that holds among its own."
      : "");
  return card({ title: "Consensus", about, actions: buttons }, element);
}
