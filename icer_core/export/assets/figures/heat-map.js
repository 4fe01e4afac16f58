// Each view's markers, with the samples in order of their cluster.

import { clusterColour } from "shared/colours.js";
import { counted, whole } from "shared/format.js";
import { clusterTitle, subject } from "shared/subject.js";
import { HEAT_LIMIT, UNKNOWN, heatColour, scaleFor } from "figures/scales.js";
import { MUTED, SIZE, SMALL, box, drawing, plain, shape, short, text, widthOf } from "figures/svg.js";

const [WIDTH, ROW, BAR, GAP, MARGIN, LINE] = [360, 7.5, 9, 5, 8, 11];
const OUTLINE = { stroke: MUTED, "stroke-width": 0.3 };

export function heatMapFigure(heatMap) {
  const { labels, views } = heatMap;
  const clusters = [...new Set(labels)];
  const bars = barsOf(heatMap, clusters);
  const titles = views.map((view) => plain(view.name, 20));
  const features = views.map((view) => view.features.map((name) => plain(name)));
  const width = Math.max(WIDTH, 11 * clusters.length);
  const left = MARGIN + GAP + widthOf(titles, SIZE, true);
  const right = MARGIN + GAP + widthOf([...bars.map((b) => b.title), ...features.flat()], SMALL);

  const gap = clusters.length <= 15 ? 3 : 1.5;
  const step = (width - gap * (clusters.length - 1)) / labels.length;
  const starts = labels.map((cluster, i) => left + i * step + gap * clusters.indexOf(cluster));
  const spans = clusters.map((k) => [starts[labels.indexOf(k)], starts[labels.lastIndexOf(k)] + step]);

  // One path for each colour keeps the file small, and every cell sharp at any size.
  const paths = new Map();
  function paintRow(y, height, colourOf) {
    const colours = labels.map((_, i) => colourOf(i));
    for (let i = 0, end; i < labels.length; i = end) {
      for (end = i + 1; colours[end] === colours[i] && labels[end] === labels[i]; ) end++;
      const [from, to] = [short(starts[i]), short(starts[end - 1] + step)];
      const cell = `M${from} ${short(y)}H${to}v${height}H${from}z`;
      paths.set(colours[i], (paths.get(colours[i]) ?? "") + cell);
    }
  }

  const rowName = (y, name, size) => text(left + width + 3, y, name, { size });
  const numbering = { anchor: "middle", size: clusters.length < 15 ? SMALL : 5.5 };
  const marks = spans.map(([a, b], i) => text((a + b) / 2, MARGIN + 5, clusters[i], numbering));
  let y = MARGIN + LINE;
  for (const { title, colour } of bars) {
    paintRow(y, BAR - 1, colour);
    marks.push(rowName(y + (BAR - 1) / 2, title, SMALL));
    y += BAR;
  }
  views.forEach(({ values }, v) => {
    const [top, height] = [y + GAP, ROW * values.length];
    values.forEach((row, j) => paintRow(top + ROW * j, ROW, (i) => heatColour(row[i])));
    marks.push(
      text(left - GAP, top + height / 2, titles[v], { anchor: "end", bold: true }),
      features[v].map((name, j) => rowName(top + ROW * (j + 0.5), name, 6.5)),
      spans.map(([a, b]) => box(a, top, b - a, height, "none", OUTLINE)),
    );
    y = top + height;
  });

  const hasGaps = views.some((view) => view.values.some((row) => row.includes(null)));
  marks.push(colourBar(left, y + 11), hasGaps && entry(left + 140, y + 14.5, UNKNOWN, "not measured"));
  const legend = legendOf(bars, left, y + 40, width + right - MARGIN);
  marks.push(legend.marks, text(left, legend.end + 2, caption(heatMap), { size: SMALL, fill: MUTED }));
  const cells = [...paths].map(([colour, d]) => shape("path", { d, fill: colour }));
  const description = `Heat map of ${counted(features.flat().length, "marker")} in ${counted(clusters.length, "cluster")}`;
  const sharp = shape("g", { "shape-rendering": "crispEdges" }, cells);
  return drawing(description, left + width + right, legend.end + 6 + MARGIN, sharp, marks);
}

function barsOf({ labels, annotations }, clusters) {
  const keys = subject.cluster_names ? clusters.map((k) => [clusterColour(k), clusterTitle(k)]) : [];
  const bars = [{ title: "Cluster", colour: (i) => clusterColour(labels[i]), keys }];
  let levels = 0;
  for (const [name, values] of Object.entries(annotations)) {
    bars.push({ title: plain(name), ...scaleFor(values, levels) });
    levels += bars.at(-1).keys.length;
  }
  return bars;
}

function colourBar(x, y) {
  const [width, steps] = [90, 50];
  const score = (i) => HEAT_LIMIT * ((2 * i + 1) / steps - 1);
  const strips = Array.from({ length: steps }, (_, i) =>
    box(x + (width * i) / steps, y, width - (width * i) / steps, 7, heatColour(score(i))),
  );
  const ticks = [-2, 0, 2].map((z) => {
    const label = String(z).replace("-", "\u2212");
    return text(x + (width * (z / HEAT_LIMIT + 1)) / 2, y + 13, label, { size: SMALL, anchor: "middle" });
  });
  const title = text(x + width + 5, y + 3.5, "z-score", { size: SMALL });
  return [strips, box(x, y, width, 7, "none", OUTLINE), ticks, title];
}

const entry = (x, y, colour, label) => [
  box(x, y - 3.5, 7, 7, colour),
  text(x + 10, y, label, { size: SMALL }),
];

/** A line or more for each bar. `end` is the y of the line after the last. */
function legendOf(bars, left, y, width) {
  const keyed = bars.filter((bar) => bar.keys.length);
  const indent = widthOf(keyed.map((bar) => bar.title), SMALL, true) + 8;
  const marks = [];
  for (const { title, keys } of keyed) {
    marks.push(text(left, y, title, { size: SMALL, bold: true }));
    let x = indent;
    for (const [colour, name] of keys) {
      const needed = 10 + widthOf([plain(name, 48)], SMALL);
      if (x > indent && x + needed > width) [x, y] = [indent, y + LINE];
      marks.push(entry(left + x, y, colour, plain(name, 48)));
      x += needed + 8;
    }
    y += LINE;
  }
  return { marks, end: y };
}

function caption({ labels, n_samples, n_clusters }) {
  if (labels.length === n_samples) return counted(n_samples, "sample");
  const shown = new Set(labels).size;
  const largest = shown < n_clusters ? `, from the ${shown} largest clusters` : "";
  return `A random ${whole(labels.length)} of ${whole(n_samples)} samples${largest}`;
}
