// Each annotation by cluster, as a paper's first table.

import { el } from "shared/dom.js";
import { pValue } from "shared/format.js";
import { csvButton } from "shared/saving.js";
import { card, clusterTag, named, table } from "shared/widgets.js";

/** `written` is the table of `icer_core/export/characteristics.py`: its headings, and then its rows. */
export function characteristicsCard({ clusters }, written) {
  if (written.length < 2) return null;
  const rows = written.slice(1).flatMap(([annotation, level, ...cells], i) => {
    const [test, p_value] = cells.splice(-2);
    const row = [el("span.level", named(level)), ...cells.map((cell) => el("span.cell", cell))];
    if (i > 0 && written[i][0] === annotation) return [row];
    const outcome = [p_value !== null && pValue(p_value), test].filter(Boolean).join(", ");
    const blanks = cells.slice(1).map(() => "");
    return [[el("strong.annotation", named(annotation)), el("span.test.muted", outcome), ...blanks], row];
  });
  const headings = ["Annotation", ...clusters.map(({ cluster }) => clusterTag(cluster))];
  const about =
    "Counts with their percentage of the cluster, or medians with their quartiles. The annotation with the strongest " +
    "evidence comes first. The p-values are not adjusted for their number.";
  const actions = csvButton("characteristics", () => written);
  return card({ title: "Characteristics", about, actions }, table("Table of characteristics", headings, rows, "div.characteristics"));
}
