// The features that set each cluster apart, for one cluster at a time.

import { viewColour } from "shared/colours.js";
import { el, fill } from "shared/dom.js";
import { counted, fixed, rounded } from "shared/format.js";
import { csvButton } from "shared/saving.js";
import { card, clusterTag, named, table, viewTag } from "shared/widgets.js";

const FIRST_MARKERS = 6;

export function markersCard({ markers, clusters, dataset }) {
  const views = dataset.views.map((view) => view.name);
  const tables = el("div.markers");
  const all = el("input", { type: "checkbox", onchange: () => show() });
  const radios = clusters.map(({ cluster }) =>
    el("input", {
      type: "radio",
      name: "marked-cluster",
      checked: cluster === 0,
      onchange: () => show(),
    }),
  );

  function show() {
    const { cluster } = clusters[radios.findIndex((radio) => radio.checked)];
    const own = markers.filter((marker) => marker.cluster === cluster);
    const largest = Math.max(...own.map((marker) => Math.abs(marker.effect)));
    fill(
      tables,
      views.map((view, v) => {
        const shown = own
          .filter((marker) => marker.view === view)
          .slice(0, all.checked ? undefined : FIRST_MARKERS);
        return el("div", el("h3", viewTag(view, v)), markerTable(shown, v, largest));
      }),
    );
  }

  show();
  const columns = ["cluster", "view", "feature", "effect", "mean", "others_mean"];
  const csv = () => [columns, ...markers.map((marker) => columns.map((column) => marker[column]))];
  const about =
    "The features whose mean in a cluster differs most from their mean in the rest. " +
    "The effect is that gap in standard deviations (Cohen's d).";
  const choices = clusters.map(({ cluster, size }, i) =>
    el("label.chip", { title: counted(size, "sample") }, radios[i], clusterTag(cluster)),
  );
  return card(
    { title: "Markers", about, actions: csvButton("markers", csv) },
    el(
      "div.row.spread",
      el(
        "div.row.chips",
        { role: "radiogroup", "aria-label": "Cluster" },
        el("span.muted", "Cluster"),
        choices,
      ),
      el("label.inline.screen-only", all, "Show more"),
    ),
    tables,
  );
}

function markerTable(markers, v, largest) {
  if (!markers.length)
    return el("p.muted", "None: too few samples have this view, in the cluster or outside it.");
  const rows = markers.map(({ feature, effect, mean, others_mean }) => {
    const width = (50 * Math.abs(effect)) / largest;
    const style = {
      left: `${effect < 0 ? 50 - width : 50}%`,
      width: `${width}%`,
      background: viewColour(v),
    };
    return [
      named(feature),
      el(
        "span.bar.signed",
        el("span.value", `${effect < 0 ? "−" : "+"}${fixed(Math.abs(effect))}`),
        el("span.track", el("span.filled", { style })),
      ),
      rounded(mean),
      rounded(others_mean),
    ];
  });
  return table(`Markers in ${markers[0].view}`, ["Feature", "Effect", ">Mean", ">Rest"], rows);
}
