// The samples on the two-dimensional map.

import { framedChart } from "shared/charts.js";
import { clusterColour } from "shared/colours.js";
import { counted, fixed } from "shared/format.js";

const MOST_NUMBERED = 60;

/** `onPick(index)` hears of a click on a sample, and `mark(index)` rings one, or none for -1.
 * `recolour` takes a colouring. */
export function scatterPlot(scatter, onPick) {
  const groups = new Map();
  scatter.labels.forEach((cluster, index) => {
    if (!groups.has(cluster)) groups.set(cluster, []);
    groups.get(cluster).push({ x: scatter.x[index], y: scatter.y[index], index });
  });
  const radius = Math.min(4.5, Math.max(2, 110 / Math.sqrt(scatter.x.length)));
  const datasets = [...groups].map(([cluster, data]) => ({
    cluster,
    data,
    centre: { x: median(data.map((point) => point.x)), y: median(data.map((point) => point.y)) },
    backgroundColor: faded(clusterColour(cluster)),
    borderWidth: 0,
    pointRadius: radius,
    pointHoverRadius: radius + 2,
    clip: false,
  }));
  const callbacks = {
    title: ([{ raw }]) => scatter.sample_ids[raw.index].slice(0, 60),
    label: ({ raw, dataset }) =>
      ` Cluster ${dataset.cluster}, confidence ${fixed(scatter.confidence[raw.index])}`,
    afterLabel: ({ raw }) => describe?.(raw.index).slice(0, 60),
  };
  let marked = -1;
  let describe;
  const afterDatasetsDraw = (chart) => {
    if (datasets.length <= MOST_NUMBERED)
      for (const d of datasets) drawDisc(chart, d.centre, d.cluster);
    if (marked >= 0) drawRing(chart, { x: scatter.x[marked], y: scatter.y[marked] });
  };
  const axis = { display: false, bounds: "data" };
  const description = `Scatter plot of ${counted(scatter.x.length, "sample")} in ${counted(groups.size, "cluster")}`;
  const { frame, chart } = framedChart(description, {
    type: "scatter",
    data: { datasets },
    plugins: [{ id: "marks", afterDatasetsDraw }],
    options: {
      layout: { padding: 16 },
      scales: { x: axis, y: axis },
      interaction: { mode: "nearest", intersect: true },
      elements: { point: { hitRadius: 4 } },
      plugins: { tooltip: { callbacks, filter: (_, position) => position === 0 } },
      onClick: (_, [hit]) => hit && onPick(datasets[hit.datasetIndex].data[hit.index].index),
    },
  });
  frame.classList.add("scatter");
  const mark = (index) => {
    marked = index;
    chart.draw();
  };
  const recolour = ({ colour, text }) => {
    describe = text;
    for (const d of datasets) d.backgroundColor = d.data.map(({ index }) => faded(colour(index)));
    chart.update();
  };
  return { frame, canvas: chart.canvas, mark, recolour };
}

const faded = (colour) => Chart.helpers.color(colour).alpha(0.75).rgbString();

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

function traceCircle({ ctx, scales }, { x, y }, radius) {
  const place = [scales.x.getPixelForValue(x), scales.y.getPixelForValue(y)];
  ctx.beginPath();
  ctx.arc(...place, radius, 0, 2 * Math.PI);
  return place;
}

function drawDisc(chart, centre, cluster) {
  const { ctx } = chart;
  ctx.save();
  const [left, top] = traceCircle(chart, centre, 11);
  const strokeStyle = clusterColour(cluster);
  Object.assign(ctx, { fillStyle: "#ffffffe6", strokeStyle, lineWidth: 1.5 });
  ctx.fill();
  ctx.stroke();
  const font = `600 12px ${Chart.defaults.font.family}`;
  Object.assign(ctx, { fillStyle: "#1b2230", font, textAlign: "center", textBaseline: "middle" });
  ctx.fillText(cluster, left, top + 0.5);
  ctx.restore();
}

function drawRing(chart, point) {
  const { ctx } = chart;
  ctx.save();
  traceCircle(chart, point, 8);
  Object.assign(ctx, { strokeStyle: "#1b2230", lineWidth: 2.5 });
  ctx.stroke();
  ctx.restore();
}
