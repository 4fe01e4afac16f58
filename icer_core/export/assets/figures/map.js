// The samples on the two-dimensional map, as it is printed.

import { counted } from "shared/format.js";
import { SIZE, SMALL, bottomAxis, drawing, leftAxis, plain, shape, text, widthOf } from "figures/svg.js";

const [SIDE, MARGIN, TOP, PADDING, LINE] = [280, 24, 8, 13, 10.5];
const [KEYS_IN_COLUMN, MOST_KEYS] = [24, 72];

/** The colouring has a `title`, a `colour` for each sample, and the legend's `keys`. */
export function mapFigure(scatter, { title, colour, keys }) {
  const x = placing(scatter.x, MARGIN + PADDING, SIDE - 2 * PADDING);
  const y = placing(scatter.y, TOP + SIDE - PADDING, 2 * PADDING - SIDE);
  const r = Math.min(2.75, Math.max(0.4, 70 / Math.sqrt(scatter.x.length)));
  const dots = scatter.x.map((value, i) =>
    shape("circle", { cx: x(value), cy: y(scatter.y[i]), r, fill: colour(i) }),
  );
  const places = numberPlaces(scatter);
  const type = { anchor: "middle", bold: true, size: places.length <= 30 ? 9 : 5.5 };
  const halo = { stroke: "#fff", "stroke-width": 2, "stroke-linejoin": "round" };
  const numbers = places.map((place) =>
    [halo, {}].map((more) => text(x(place.x), y(place.y), place.cluster, { ...type, ...more })),
  );

  const labels = keys.length <= MOST_KEYS ? keys.map(([, name]) => plain(name, 48)) : [];
  const columns = Math.ceil(labels.length / KEYS_IN_COLUMN);
  const [left, column] = [MARGIN + SIDE + 8, widthOf(labels, SMALL) + 18];
  const inColumn = Math.ceil(labels.length / columns);
  const legend = labels.map((label, i) => {
    const cx = left + 3 + column * Math.floor(i / inColumn);
    const cy = TOP + 17 + LINE * (i % inColumn);
    return [shape("circle", { cx, cy, r: 2.5, fill: keys[i][0] }), text(cx + 7, cy, label, { size: SMALL })];
  });
  const heading = columns ? plain(title) : "";
  return drawing(
    `Map of ${counted(scatter.x.length, "sample")}`,
    left + Math.max(columns * column, widthOf([heading], SIZE, true) + 8),
    TOP + SIDE + MARGIN,
    shape("g", { "fill-opacity": 0.85 }, dots),
    numbers,
    bottomAxis(MARGIN, SIDE, TOP + SIDE, [], "Map 1"),
    leftAxis(MARGIN, TOP, SIDE, [], "Map 2"),
    text(left, TOP + 5, heading, { bold: true }),
    legend,
  );
}

/** Where each cluster's number goes: at its middle, or above it if the number would hide it. */
export function numberPlaces({ x, y, labels }) {
  const span = Math.max(...y) - Math.min(...y);
  return [...new Set(labels)].map((cluster) => {
    const [xs, ys] = [x, y].map((all) => all.filter((_, i) => labels[i] === cluster).sort((a, b) => a - b));
    const [low, middle, high] = [0.1, 0.5, 0.9].map((part) => ys[Math.floor(part * ys.length)]);
    return { cluster, x: xs[xs.length >> 1], y: high - low < span / 20 ? high + span / 35 : middle };
  });
}

function placing(values, start, length) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return (value) => start + length * (most > least ? (value - least) / (most - least) : 0.5);
}
