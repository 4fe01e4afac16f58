// Answers that take a job of their own: asking for one, showing its progress, and cancelling it.

import { el, fill, setText } from "shared/dom.js";
import { percent } from "shared/format.js";
import { get, post, request } from "./api.js";
import { actionButton, attempt, duration, errorBox, isUnfinished, queuePlace } from "./controls.js";
import { pause } from "./progress.js";

const ANALYSES = ["ablation", "differential", "signature"];

export const isAnalysis = (job) => ANALYSES.includes(job.kind);

/** The latest job of each kind of analysis, by kind, so that a reload finds it again. */
export async function latestAnalyses(job, signal) {
  const query = new URLSearchParams([["parent", job.id], ...ANALYSES.map((kind) => ["kind", kind])]);
  const { jobs } = await get(`jobs?${query}`, signal);
  const alive = jobs.filter((work) => isUnfinished(work) || work.status === "succeeded");
  return Object.fromEntries(alive.reverse().map((work) => [work.kind, work]));
}

/**
 * `onSubmit(answer)` runs when the `form` is sent, where `answer(route, signal)` gives the Blob of a route
 * that may queue work. The `element` shows that work's progress with a button to cancel it, and any error.
 */
export function analysisRunner(job, form, onSubmit) {
  const errors = errorBox();
  const meter = el("progress", { "aria-label": "Progress" });
  const stage = el("span.muted");
  const running = el("div.stack");
  const button = form.querySelector("button");

  async function answer(route, signal) {
    const ask = () => request(`jobs/${job.id}/${route}`, { headers: { Prefer: "wait=0" }, signal });
    try {
      return await ask();
    } catch (error) {
      if (!error.jobId) throw error;
      await follow(`jobs/${error.jobId}`, signal);
      return ask();
    }
  }

  async function follow(address, signal) {
    const cancel = actionButton("button.small", "Cancel", errors, () => post(`${address}/cancel`));
    meter.removeAttribute("value");
    setText(stage, "Queued\u2026");
    fill(running, meter, el("div.row.spread", stage, cancel));
    try {
      const work = await untilEnded(address, signal);
      if (work.status !== "succeeded") throw new Error(work.error ?? "It was cancelled.");
    } finally {
      if (document.activeElement === cancel) button.focus();
      fill(running);
    }
  }

  async function untilEnded(address, signal) {
    for (; ; await pause()) {
      try {
        const work = await get(address, signal);
        if (!isUnfinished(work)) return work;
        show(work);
      } catch (error) {
        if (!error.passing) throw error;
        setText(stage, `${error.message} The page keeps trying.`);
      }
    }
  }

  function show(work) {
    const { stage: name, fraction, eta_seconds } = work.progress;
    if (fraction) meter.value = fraction;
    const left = eta_seconds ? `, about ${duration(eta_seconds)} left` : "";
    const state = queuePlace(work) || `${name}, ${percent(fraction)}${left}`;
    setText(stage, `${state.replace(/^./, (first) => first.toUpperCase())}. It goes on if you close this page.`);
  }

  const run = attempt(button, errors, () => onSubmit(answer));
  form.onsubmit = run;
  const element = el("div.stack.screen-only", form, running, errors);
  return { element, errors, answer, start: () => run(new Event("submit")) };
}
