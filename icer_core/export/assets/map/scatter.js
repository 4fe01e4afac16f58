// The samples on the two-dimensional map, to point at and to select from.

import { framedChart } from "shared/charts.js";
import { counted, fixed } from "shared/format.js";
import { clusterTitle } from "shared/subject.js";
import { drawNumbers, numberAt, placeNumbers } from "map/numbers.js";

/**
 * `onPick(index)` hears of a click on a sample, and `mark(index)` rings one, or none for -1.
 * `recolour` takes a colouring. With a `selection`, a click on a cluster's number toggles it.
 */
export function scatterPlot(scatter, colouring, onPick, selection) {
  const points = scatter.x.map((x, index) => ({ x, y: scatter.y[index], index }));
  const clusters = [...Map.groupBy(points, ({ index }) => scatter.labels[index])];
  const selected = selection?.clusters ?? new Set();
  const radius = Math.min(4.5, Math.max(2, 110 / Math.sqrt(points.length)));
  const dataset = { borderWidth: 0, pointRadius: radius, pointHoverRadius: radius + 2, clip: false };
  let marked = -1;

  function paint() {
    const { colour, height } = colouring;
    const isDimmed = (index) => selected.size > 0 && !selected.has(scatter.labels[index]);
    dataset.data = height ? points.toSorted((a, b) => height(a.index) - height(b.index)) : points;
    dataset.backgroundColor = dataset.data.map(({ index }) => colour(index) + (isDimmed(index) ? "30" : "c0"));
  }

  const callbacks = {
    title: ([{ raw }]) => (scatter.sample_ids ? scatter.sample_ids[raw.index].slice(0, 60) : ""),
    label: ({ raw: { index } }) =>
      ` Cluster ${clusterTitle(scatter.labels[index]).slice(0, 40)}, confidence ${fixed(scatter.confidence[index])}`,
    afterLabel: ({ raw }) => colouring.text?.(raw.index).slice(0, 60),
  };
  const marks = {
    id: "marks",
    afterUpdate(chart) {
      const groups = clusters.map(([cluster, own]) => ({ cluster, points: own.map((point) => pixelOf(chart, point)) }));
      chart.numbers = placeNumbers(groups, chart);
    },
    afterDatasetsDraw(chart) {
      drawNumbers(chart.ctx, chart.numbers, selected);
      if (marked >= 0) drawRing(chart.ctx, pixelOf(chart, points[marked]));
    },
    // Chart.js tells of no click in the padding, where a number may stand.
    beforeEvent(chart, { event, replay }) {
      const number = selection && numberAt(chart.numbers, event);
      chart.canvas.style.cursor = number ? "pointer" : "";
      if (!number || event.type !== "click") return true;
      if (!replay) selection.toggle(number.cluster);
      return false;
    },
  };
  const axis = { display: false, bounds: "data" };
  const description = `Scatter plot of ${counted(points.length, "sample")} in ${counted(clusters.length, "cluster")}`;
  paint();
  const { frame, chart } = framedChart(description, {
    type: "scatter",
    data: { datasets: [dataset] },
    plugins: [marks],
    options: {
      layout: { padding: 24 },
      scales: { x: axis, y: axis },
      interaction: { mode: "nearest", intersect: true },
      elements: { point: { hitRadius: 4 } },
      plugins: { tooltip: { callbacks, filter: (_, position) => position === 0 } },
      onClick: (_, [hit]) => hit && onPick(dataset.data[hit.index].index),
    },
  });
  frame.classList.add("scatter");

  function mark(index) {
    marked = index;
    chart.draw();
  }
  function recolour(next) {
    colouring = next;
    paint();
    chart.update();
  }
  selection?.onChange(() => recolour(colouring));
  return { frame, mark, recolour };
}

const pixelOf = ({ scales }, { x, y }) => ({ x: scales.x.getPixelForValue(x), y: scales.y.getPixelForValue(y) });

function drawRing(ctx, { x, y }) {
  ctx.save();
  ctx.beginPath();
  ctx.arc(x, y, 8, 0, 2 * Math.PI);
  Object.assign(ctx, { strokeStyle: "#1b2230", lineWidth: 2.5 });
  ctx.stroke();
  ctx.restore();
}
