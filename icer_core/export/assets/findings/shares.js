// Each view's share in the result, with what is needed to judge it.

import { el } from "shared/dom.js";
import { shownFigure } from "shared/figures.js";
import { percent, whole } from "shared/format.js";
import { csvButton } from "shared/saving.js";
import { card, clusterTag, disclosure, shadedTable, table, viewTag } from "shared/widgets.js";

export function sharesCard({ contributions, dataset, clusters, options, needs_new_fit, reproduction }, figures) {
  const weights = new Map(Object.entries(options.view_weights));
  const allowed = contributions.filter(({ name }) => weights.get(name) !== 0).length;
  const remark = ({ name, check }) =>
    weights.get(name) === 0
      ? el("span.badge", "left out")
      : allowed > 1 && check !== "related" && el("span.badge.caution", check);
  const rows = contributions.map((view, v) => [
    [viewTag(view.name, v), remark(view)],
    percent(view.share, 1),
    view.interval.map((end) => percent(end, 1)).join(" – "),
    percent(view.observed_fraction),
    whole(dataset.views[v].n_features),
    view.kind,
  ]);
  const headings = ["View", ">Share", ">95% interval", ">Observed", ">Features", "Kind"];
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
    (reproduction.length ? "These shares are those of the model's own fit. " : "") +
    "How much each view helps to reach these clusters. A view that few samples have gets a small share, " +
    "and two views that say the same split theirs." +
    (needs_new_fit.includes("intervals") ? "" : " The interval is where another seed would put the share.");
  const figure = shownFigure(figures, "shares", "Bars of each view's share");
  return card(
    { title: "Each view's share", about, actions: [figure.buttons, csvButton("shares", csv)] },
    figure.element,
    table("Shares", headings, rows, "div.shares"),
    disclosure(
      "Shares within each cluster",
      shadedTable("Shares by cluster", "View", tags, byCluster),
    ),
  );
}
