// I_psi and the shares over the epochs, of a finished job or of one that is running.

import { lineChart } from "shared/charts.js";
import { ACCENT, viewColour } from "shared/colours.js";
import { el } from "shared/dom.js";
import { fixed, percent } from "shared/format.js";
import { csvButton } from "shared/saving.js";
import { card, imbalanceSymbol } from "shared/widgets.js";

/** `add(points)` extends the lines. `options` are the job's, and give the span of the epochs. */
export function historyCard(views, { pretrain_epochs, epochs, early_stopping }) {
  let history = [];
  const span = early_stopping ? {} : { min: 0, max: pretrain_epochs + epochs };
  const common = { xTitle: "Epoch", x: { bounds: "data", ...span } };
  const waiting = el("p.muted", "The lines begin after the first epoch.");
  const imbalance = lineChart({
    ...common,
    title: ["Imbalance ", imbalanceSymbol()],
    description: "Imbalance by epoch",
    lines: [{ label: "Imbalance", colour: ACCENT }],
    y: { min: 0, suggestedMax: 0.1 },
    format: (value) => fixed(value),
  });
  const shares = lineChart({
    ...common,
    title: "Shares",
    description: "Each view's share by epoch",
    lines: views.map((label, v) => ({ label, colour: viewColour(v) })),
    y: { min: 0, suggestedMax: 1 / views.length },
    format: (value) => percent(value),
  });

  function draw({ chart }, valuesOf) {
    chart.data.datasets.forEach((line, i) => {
      line.data = history.map((point) => ({ x: point.epoch, y: valuesOf(point)[i] }));
    });
    chart.update();
  }

  function add(points) {
    // A job that starts again after a crash repeats epochs, and the new points replace the old.
    history = history.filter((point) => !(point.epoch > points[0]?.epoch)).concat(points);
    draw(imbalance, (point) => [point.imbalance]);
    draw(shares, (point) => point.shares);
    waiting.hidden = history.length > 0;
  }

  const csv = () => [
    ["epoch", "imbalance", ...views.map((view) => `share_${view}`)],
    ...history.map((point) => [point.epoch, point.imbalance, ...point.shares]),
  ];
  const about =
    "The imbalance is 0 when all views have the same share, and grows as one view takes over.";
  const element = card(
    { title: "Training", about, actions: csvButton("history", csv) },
    waiting,
    el("div.pair", imbalance.element, shares.element),
  );
  return { element, add };
}
