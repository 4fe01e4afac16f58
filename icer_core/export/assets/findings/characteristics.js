// Each annotation by cluster, as a paper's first table.

import { el } from "shared/dom.js";
import { smallP } from "shared/format.js";
import { csvButton } from "shared/saving.js";
import { card, clusterTag, named, table } from "shared/widgets.js";

/** `written` is the table of `icer_core/export/characteristics.py`: its headings, and then its rows. */
export function characteristicsCard({ clusters }, written) {
  if (written.length < 2) return null;
  const rows = written.slice(1).map(([annotation, level, ...cells], i) => {
    const [test, p_value] = cells.splice(-2);
    const isFirst = i === 0 || written[i][0] !== annotation;
    const heading = [isFirst && el("strong.annotation", named(annotation)), el("span.level", named(level))];
    return [heading, smallP(p_value, ""), ...cells.map((cell) => el("span.cell", cell)), el("span.cell.muted", test)];
  });
  const headings = ["Annotation", ">p", ...clusters.map(({ cluster }) => clusterTag(cluster)), "Test"];
  const about =
    "Counts with their percentage of the cluster, or medians with their quartiles. The annotation with the strongest " +
    "evidence comes first. The p-values are not adjusted for their number.";
  const actions = csvButton("characteristics", () => written);
  return card({ title: "Characteristics", about, actions }, table("Table of characteristics", headings, rows, "div.characteristics"));
}
