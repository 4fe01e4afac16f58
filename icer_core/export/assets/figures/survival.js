// Kaplan-Meier curves above the numbers at risk.

import { clusterColour } from "shared/colours.js";
import { counted, pValue, whole } from "shared/format.js";
import { clusterTitle } from "shared/subject.js";
import {
  MUTED,
  bottomAxis,
  drawing,
  leftAxis,
  plain,
  segment,
  shape,
  short,
  stroke,
  text,
  widthOf,
} from "figures/svg.js";

const [WIDTH, HEIGHT, TOP, LINE] = [290, 190, 24, 11];
const [MOST_BANDS, MOST_CURVES, MOST_MARKS] = [4, 30, 150];

export function survivalFigure({ curves: all, risk_times, p_value, columns }) {
  const largest = [...all].sort((a, b) => b.n_samples - a.n_samples).slice(0, MOST_CURVES);
  const curves = largest.sort((a, b) => a.cluster - b.cluster);
  const titles = curves.map(
    ({ cluster, too_few }) => `Cluster ${plain(clusterTitle(cluster))}${too_few ? ", too few to judge" : ""}`,
  );
  const left = widthOf(titles) + 46;
  const last = 1.02 * Math.max(...risk_times, ...curves.map((curve) => curve.time.at(-1))) || 1;
  const x = (time) => short(left + (WIDTH * time) / last);
  const y = (fraction) => short(TOP + HEIGHT * (1 - fraction / 1.02));
  const banded = curves.length <= MOST_BANDS;

  const tableTop = TOP + HEIGHT + 40;
  const rows = curves.map(({ cluster, numbers_at_risk }, i) => {
    const middle = tableTop + LINE * (i + 1);
    return [
      stroke(segment(8, middle, 12, 0), clusterColour(cluster), 2),
      text(24, middle, titles[i]),
      numbers_at_risk.map((n, j) => text(x(risk_times[j]), middle, whole(n), { anchor: "middle" })),
    ];
  });
  const times = risk_times.map((t) => [x(t), t.toLocaleString("en", { maximumSignificantDigits: 6 })]);
  const fractions = [0, 0.2, 0.4, 0.6, 0.8, 1].map((value) => [y(value), value.toFixed(1)]);
  const remark =
    curves.length < all.length ? `The ${curves.length} largest clusters` : banded && "Bands: 95% intervals";
  return drawing(
    `Survival curves of ${counted(curves.length, "cluster")}`,
    left + WIDTH + 20,
    tableTop + LINE * curves.length + 14,
    banded && curves.map((curve) => !curve.too_few && band(curve, x, y)),
    bottomAxis(left, WIDTH, TOP + HEIGHT, times, plain(columns.time, 60)),
    leftAxis(left, TOP, HEIGHT, fractions, "Survival probability"),
    curves.map((curve) => steps(curve, x, y)),
    text(left, TOP - 10, p_value === null ? "No test" : `Log-rank ${pValue(p_value)}`),
    remark && text(left + WIDTH, TOP - 10, remark, { anchor: "end", fill: MUTED }),
    text(8, tableTop, "Number at risk", { bold: true }),
    rows,
  );
}

function steps({ cluster, time, survival, censored, too_few }, x, y) {
  const line = time.map((t, i) => `H${x(t)}V${y(survival[i])}`).join("");
  const marks = time.flatMap((t, i) => (censored[i] ? segment(x(t), y(survival[i]) - 2.5, 0, 5) : []));
  return [
    stroke(`M${x(0)} ${y(1)}${line}`, clusterColour(cluster), too_few ? 0.5 : 1.4),
    marks.length > 0 && marks.length <= MOST_MARKS && stroke(marks.join(""), clusterColour(cluster), 0.8),
  ];
}

function band({ cluster, time, low, high }, x, y) {
  const along = time.map((t, i) => `H${x(t)}V${y(high[i] ?? 0)}`);
  const back = time.map((_, i) => `V${y(i ? (low[i - 1] ?? 0) : 1)}H${x(time[i - 1] ?? 0)}`);
  const d = `M${x(0)} ${y(1)}${along.join("")}${back.reverse().join("")}z`;
  return shape("path", { d, fill: clusterColour(cluster), "fill-opacity": 0.15 });
}
