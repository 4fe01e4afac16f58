// Other clusterings that the data supports.

import { el } from "shared/dom.js";
import { fixed, percent, whole } from "shared/format.js";
import { card, clusterTag, shadedTable, viewTag } from "shared/widgets.js";

const MOST_CELLS = 20_000;

/** On the page, `adopter(number)` gives the control that takes one, and `actions` its downloads. */
export function alternativesCard(findings, { adopter, actions } = {}) {
  const { alternatives, dataset, options } = findings;
  if (!alternatives || options.preset === "paper") return null;
  const title = "Other answers";
  if (!alternatives.length)
    return card({ title, about: "The search found no other clustering that comes close." });
  const adoption = (number) => adopter?.(number) ?? el("p.muted", "To take it: ", el("code", `edit(alternative=${number})`));
  const sections = alternatives.map(({ number, score, agreement, shares, cross_table }, i) => {
    const name = number ? `Alternative ${number}` : "The main answer";
    const facts = `score ${score < 0 ? "−" : "+"}${fixed(Math.abs(score))}, ARI ${fixed(agreement)}`;
    const byView = dataset.views.map((view, v) =>
      el("li.row", viewTag(view.name, v), percent(shares[v])),
    );
    return el(
      "details.association",
      { open: i === 0 },
      el("summary", el("span.row", el("strong", name), el("span.muted", facts))),
      el(
        "div.stack",
        el("ul.legend", { "aria-label": "Shares" }, byView),
        crossTable(name, cross_table),
        adoption(number),
      ),
    );
  });
  const about =
    "Other clusterings that the search found. A score near 0 means that the data supports one as " +
    "well as the clusters above, and ARI is its agreement with them. The tables count the " +
    "samples, with the clusters above as rows.";
  return card({ title, about, actions }, sections);
}

/** Each count is shaded by its part of the row. */
export function crossTable(name, counts) {
  if (counts.length * counts[0].length > MOST_CELLS)
    return el("p.muted", "The cross table is too large to show. The API and the client give it.");
  const rows = counts.map((row, k) => {
    const size = row.reduce((sum, count) => sum + count, 0);
    return [clusterTag(k), row.map((count) => [whole(count), count / size || 0])];
  });
  const columns = counts[0].map((_, k) => el("span", k));
  return shadedTable(`These clusters against ${name}`, "Cluster", columns, rows);
}
