// Chart.js, which is loaded before the modules, with this project's look.

import { el } from "shared/dom.js";
import { named, swatch } from "shared/widgets.js";

Object.assign(Chart.defaults, {
  animation: false,
  maintainAspectRatio: false,
  color: "#566070",
  borderColor: "#e9ecf1",
  locale: "en",
  devicePixelRatio: Math.max(2, devicePixelRatio), // sharp in print, and as a saved picture
});
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.legend.display = false;
Chart.register({
  id: "whiteBackground",
  beforeDraw({ ctx, width, height }) {
    ctx.save();
    ctx.fillStyle = "#fff";
    ctx.fillRect(0, 0, width, height);
    ctx.restore();
  },
});

/** `description` stands in for the picture, for those who cannot see it. */
export function framedChart(description, config) {
  const canvas = el("canvas", { role: "img", "aria-label": description });
  return { frame: el("div.chart", canvas), chart: new Chart(canvas, config) };
}

/** Each of `lines` is a Chart.js data set of `{ x, y }`, with a `label` and a `colour`. */
export function lineChart({ title, description, xTitle, lines, x = {}, y = {}, format }) {
  const datasets = lines.map(({ colour, ...line }) => ({
    data: [],
    borderColor: colour,
    backgroundColor: colour,
    borderWidth: 2,
    pointRadius: ({ dataset }) => (dataset.data.length === 1 ? 3 : 0),
    ...line,
  }));
  const callbacks = {
    title: ([item]) => `${xTitle} ${item.parsed.x}`,
    label: (item) => ` ${item.dataset.label.slice(0, 40)}: ${format(item.parsed.y)}`,
  };
  const { frame, chart } = framedChart(description, {
    type: "line",
    data: { datasets },
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      plugins: { tooltip: { callbacks } },
      scales: {
        x: {
          type: "linear",
          title: { display: true, text: xTitle },
          ticks: { precision: 0, maxRotation: 0 },
          grid: { display: false },
          ...x,
        },
        y: { ticks: { maxTicksLimit: 6, callback: (value) => format(value) }, ...y },
      },
    },
  });
  const tags = lines.map((line) => el("li.tag", swatch(line.colour), named(line.label)));
  const legend = lines.length > 1 && el("ul.legend", tags);
  return { element: el("figure", el("figcaption", title), frame, legend), chart };
}

/** Chart.js holds on to a chart until it is destroyed. */
export function destroyCharts(root) {
  for (const canvas of root.querySelectorAll("canvas")) Chart.getChart(canvas)?.destroy();
}
