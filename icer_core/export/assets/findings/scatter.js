// The samples on the two-dimensional map.

import { numberPlaces } from "figures/map.js";
import { framedChart } from "shared/charts.js";
import { clusterColour } from "shared/colours.js";
import { counted, fixed } from "shared/format.js";
import { clusterTitle } from "shared/subject.js";

const MOST_IN_DISCS = 30;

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
    backgroundColor: faded(clusterColour(cluster)),
    borderWidth: 0,
    pointRadius: radius,
    pointHoverRadius: radius + 2,
    clip: false,
  }));
  const callbacks = {
    title: ([{ raw }]) => (scatter.sample_ids ? scatter.sample_ids[raw.index].slice(0, 60) : ""),
    label: ({ raw, dataset }) =>
      ` Cluster ${clusterTitle(dataset.cluster).slice(0, 40)}, confidence ${fixed(scatter.confidence[raw.index])}`,
    afterLabel: ({ raw }) => describe?.(raw.index).slice(0, 60),
  };
  let marked = -1;
  let describe;
  const places = numberPlaces(scatter);
  const afterDatasetsDraw = (chart) => {
    for (const place of places) drawNumber(chart, place, places.length <= MOST_IN_DISCS);
    if (marked >= 0) drawRing(chart, { x: scatter.x[marked], y: scatter.y[marked] });
  };
  const axis = { display: false, bounds: "data" };
  const description = `Scatter plot of ${counted(scatter.x.length, "sample")} in ${counted(groups.size, "cluster")}`;
  const { frame, chart } = framedChart(description, {
    type: "scatter",
    data: { datasets },
    plugins: [{ id: "marks", afterDatasetsDraw }],
    options: {
      layout: { padding: 24 },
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
  return { frame, mark, recolour };
}

const faded = (colour) => Chart.helpers.color(colour).alpha(0.75).rgbString();

function traceCircle({ ctx, scales }, { x, y }, radius) {
  const place = [scales.x.getPixelForValue(x), scales.y.getPixelForValue(y)];
  ctx.beginPath();
  ctx.arc(...place, radius, 0, 2 * Math.PI);
  return place;
}

function drawNumber(chart, { cluster, ...place }, inDisc) {
  const { ctx } = chart;
  ctx.save();
  const [left, top] = traceCircle(chart, place, 11);
  const font = `600 ${inDisc ? 12 : 10}px ${Chart.defaults.font.family}`;
  Object.assign(ctx, { font, textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  if (inDisc) {
    Object.assign(ctx, { fillStyle: "#ffffffe6", strokeStyle: clusterColour(cluster), lineWidth: 1.5 });
    ctx.fill();
    ctx.stroke();
  } else Object.assign(ctx, { strokeStyle: "#fff", lineWidth: 3 }).strokeText(cluster, left, top + 0.5);
  ctx.fillStyle = "#1b2230";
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
