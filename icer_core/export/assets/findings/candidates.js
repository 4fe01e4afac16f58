// The evidence on which n_clusters=auto chose.

import { lineChart } from "shared/charts.js";
import { ACCENT, GREY } from "shared/colours.js";
import { el } from "shared/dom.js";
import { fixed } from "shared/format.js";
import { recordsButton } from "shared/saving.js";
import { card, disclosure, table } from "shared/widgets.js";
import { isAsFitted } from "findings/edits.js";

const HEADINGS = {
  modularity: ">Modularity",
  noise_modularity: ">In noise",
  likelihood: ">Likelihood",
  noise_likelihood: ">In noise",
  separation: ">Separation",
  found_again: ">Found again",
  agreement: ">Agreement of views",
};

export function candidatesCard({ candidates, n_clusters, count_choice, edits }) {
  if (!candidates.length || !isAsFitted(edits)) return null;
  const other = count_choice?.other ?? [];

  function chart(key, title) {
    const points = (column) => candidates.map((c) => ({ x: c.n_clusters, y: c[column] }));
    const noise = points(`noise_${key}`).filter((point) => point.y !== null);
    const radius = (k) => (k === n_clusters ? 7 : other.includes(k) ? 5 : 2);
    const pointRadius = candidates.map((c) => radius(c.n_clusters));
    return lineChart({
      title,
      description: `${title} for each number of clusters`,
      xTitle: "Clusters",
      format: (value) => fixed(value),
      x: { bounds: "data" },
      lines: [
        { label: "Your data", colour: ACCENT, data: points(key), pointRadius, clip: false },
        { label: "Noise of the same shape", colour: GREY, data: noise, borderDash: [5, 4] },
      ].filter((line) => line.data.length),
    }).element;
  }

  const known = Object.keys(HEADINGS).filter((key) => candidates.some((c) => c[key] != null));
  const headings = ["Clusters", ...known.map((key) => HEADINGS[key])];
  const rows = candidates.map((c) => [
    [
      c.n_clusters,
      c.n_clusters === n_clusters && el("span.badge", "chosen"),
      other.includes(c.n_clusters) && el("span.badge", "also sound"),
    ],
    ...known.map((key) => fixed(c[key], 3)),
  ]);
  const actions = recordsButton("candidates", candidates, ["n_clusters", ...known]);
  const about = count_choice?.reason ?? "The choice starts from the highest modularity.";
  return card(
    { title: `Why ${n_clusters} clusters`, about, actions },
    el(
      "div.pair",
      chart("modularity", "Modularity"),
      chart("likelihood", "Likelihood gained over one cluster"),
    ),
    disclosure("The evidence as a table", table("Evidence", headings, rows)),
  );
}
