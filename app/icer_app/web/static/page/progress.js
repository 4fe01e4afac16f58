// Following a job that has not ended. It polls, since an EventSource cannot send the key.

import { historyCard } from "findings/history.js";
import { el, fill, setText } from "shared/dom.js";
import { fixed, percent, whole } from "shared/format.js";
import { card, imbalanceSymbol, warningList } from "shared/widgets.js";
import { get } from "./api.js";
import { duration, errorBox, isUnfinished, queuePlace } from "./controls.js";
import { forPeople } from "./wording.js";

const POLL_MS = 500;

/** Draws the progress into `body`, and yields the job each time it is read, until it has ended. */
export async function* followJob(body, job, signal) {
  const progress = progressCard();
  const views = job.dataset.views.map((view) => view.name);
  const history = historyCard(views, job.options);
  const outage = errorBox();
  fill(body, outage, progress.element, job.kind === "fit" && history.element);
  let seq = 0;
  while (isUnfinished(job)) {
    progress.show(job);
    try {
      const { points } = await get(`jobs/${job.id}/history?after=${seq}`, signal);
      if (points.length) history.add(points);
      seq = points.at(-1)?.seq ?? seq;
      await pause();
      job = await get(`jobs/${job.id}`, signal);
      setText(outage, "");
    } catch (error) {
      if (!error.passing) throw error;
      setText(outage, `${error.message} The page keeps trying.`);
      await pause();
    }
    yield job;
  }
}

export const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));

function progressCard() {
  const meter = el("progress", { "aria-label": "Progress" });
  const stage = el("span");
  const left = el("span.muted");
  const imbalance = el("strong");
  const warnings = el("div.stack");
  let warned;

  function show(job) {
    const { epoch, epochs, fraction, eta_seconds } = job.progress;
    const name = job.progress.stage.replace(/^./, (first) => first.toUpperCase());
    if (fraction) meter.value = fraction;
    else meter.removeAttribute("value");
    const done = `epoch ${whole(epoch)} of ${whole(epochs)} (${percent(fraction)})`;
    setText(stage, epoch ? `${name}: ${done}` : `${name}…`);
    imbalance.parentElement.hidden = job.kind !== "fit";
    setText(left, eta_seconds ? `about ${duration(eta_seconds)} left` : queuePlace(job));
    setText(imbalance, fixed(job.progress.imbalance, 3));
    if (warned !== (warned = job.warnings.join("\n"))) fill(warnings, warningList(job.warnings.map(forPeople)));
  }

  const figures = el(
    "div.row.spread",
    el("span.row", stage, left),
    el("span.imbalance", "Imbalance ", imbalanceSymbol(), " ", imbalance),
  );
  const about = "The job goes on if you close this page.";
  return { element: card({ title: "Progress", about }, meter, figures, warnings), show };
}
