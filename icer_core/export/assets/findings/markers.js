// The features that set each cluster apart, for one cluster at a time.

import { viewColour } from "shared/colours.js";
import { el, fill } from "shared/dom.js";
import { counted, distinctly, fixed, whole } from "shared/format.js";
import { recordsButton } from "shared/saving.js";
import { card, clusterTag, named, table, viewTag } from "shared/widgets.js";

const FIRST_MARKERS = 6;

export function markersCard({ markers, clusters, dataset }) {
  const views = dataset.views.map((view) => view.name);
  const tables = el("div.markers");
  const all = el("input", { type: "checkbox", onchange: show });
  const radios = clusters.map(({ cluster }) =>
    el("input", { type: "radio", name: "marked-cluster", checked: cluster === 0, onchange: show }),
  );

  function show() {
    const { cluster } = clusters[radios.findIndex((radio) => radio.checked)];
    const own = markers.filter((marker) => marker.cluster === cluster);
    const largest = Math.max(...own.map((marker) => Math.abs(marker.effect)));
    const count = all.checked ? undefined : FIRST_MARKERS;
    const byView = views.map((view, v) => {
      const shown = own.filter((marker) => marker.view === view).slice(0, count);
      return el("div", el("h3", viewTag(view, v)), markerTable(shown, v, largest));
    });
    fill(tables, byView);
  }

  show();
  const fields = ["cluster", "view", "feature", "effect", "mean", "others_mean"];
  const hasCounts = markers.some((marker) => marker.n_values !== null);
  if (hasCounts) fields.push("n_values", "others_n_values");
  const about =
    "The features whose mean in a cluster differs most from their mean in the rest. " +
    "The effect is that gap in standard deviations" +
    (hasCounts
      ? ", less what few values could give by chance. Values counts them, in the cluster and in the rest."
      : ".");
  const choices = clusters.map(({ cluster, size }, i) =>
    el("label.chip", { title: counted(size, "sample") }, radios[i], clusterTag(cluster)),
  );
  const group = { role: "radiogroup", "aria-label": "Cluster" };
  const chips = el("div.row.chips", group, el("span.muted", "Cluster"), choices);
  return card(
    { title: "Markers", about, actions: recordsButton("markers", markers, fields) },
    el("div.row.spread", chips, el("label.inline.screen-only", all, "Show more")),
    tables,
  );
}

function markerTable(markers, v, largest) {
  if (!markers.length)
    return el("p.muted", "None: too few samples have this view, in the cluster or outside it.");
  const rows = markers.map(({ feature, effect, mean, others_mean, n_values, others_n_values }) => {
    const width = (50 * Math.abs(effect)) / largest;
    const left = effect < 0 ? 50 - width : 50;
    const style = { left: `${left}%`, width: `${width}%`, background: viewColour(v) };
    const value = el("span.value", `${effect < 0 ? "−" : "+"}${fixed(Math.abs(effect))}`);
    const bar = el("span.bar.signed", value, el("span.track", el("span.filled", { style })));
    const counts = n_values ? [`${whole(n_values)}\u00a0/\u00a0${whole(others_n_values)}`] : [];
    const means = [mean, others_mean];
    return [named(feature), bar, ...means.map(distinctly(means)), ...counts];
  });
  const headings = ["Feature", "Effect", ">Mean", ">Rest", markers[0].n_values && ">Values"];
  return table(`Markers in ${markers[0].view}`, headings.filter(Boolean), rows);
}
