// Each view's share in the result, with what is needed to judge it.

import { figureButtons } from "figures/files.js";
import { sharesFigure } from "figures/shares.js";
import { viewColour } from "shared/colours.js";
import { el } from "shared/dom.js";
import { percent, whole } from "shared/format.js";
import { csvButton } from "shared/saving.js";
import { bar, card, clusterTag, disclosure, shadedTable, table, viewTag } from "shared/widgets.js";

export function sharesCard({ contributions, dataset, clusters, options, needs_new_fit }) {
  const weights = new Map(Object.entries(options.view_weights));
  const allowed = contributions.filter(({ name }) => weights.get(name) !== 0).length;
  const remark = ({ name, check }) =>
    weights.get(name) === 0
      ? el("span.badge", "left out")
      : allowed > 1 && check !== "related" && el("span.badge.caution", check);
  const widest = Math.max(...contributions.map((view) => view.interval[1]), 1e-9);
  const rows = contributions.map((view, v) => [
    [viewTag(view.name, v), remark(view)],
    bar(view.share / widest, percent(view.share, 1), {
      colour: viewColour(v),
      interval: view.interval.map((end) => end / widest),
    }),
    view.interval.map((end) => percent(end, 1)).join(" – "),
    percent(view.observed_fraction),
    whole(dataset.views[v].n_features),
    view.kind,
  ]);
  const headings = ["View", "Share", ">95% interval", ">Observed", ">Features", "Kind"];
  const byCluster = contributions.map((view, v) => [
    viewTag(view.name, v),
    view.cluster_shares.map((share) => [percent(share), share]),
  ]);
  const tags = clusters.map(({ cluster }) => clusterTag(cluster));
  const fields = ["shapley", "standard_error", "observed_fraction", "kind", "check"];
  const inClusters = clusters.map(({ cluster }) => `share_in_${cluster}`);
  const csv = () => [
    ["view", "share", "share_low", "share_high", ...fields, ...inClusters],
    ...contributions.map((c) =>
      [c.name, c.share, c.interval, fields.map((field) => c[field]), c.cluster_shares].flat(),
    ),
  ];
  const about =
    "How much each view helps to reach these clusters. A view that few samples have gets a small share, " +
    "and two views that say the same split theirs." +
    (needs_new_fit.includes("intervals") ? "" : " The interval is where another seed would put the share.");
  const actions = [figureButtons("shares", () => sharesFigure(contributions)), csvButton("shares", csv)];
  return card(
    { title: "Each view's share", about, actions },
    table("Shares", headings, rows, "div.shares"),
    disclosure(
      "Shares within each cluster",
      shadedTable("Shares by cluster", "View", tags, byCluster),
    ),
  );
}
