// Controls that the page's views share.

import { el, setText } from "shared/dom.js";
import { rounded, whole } from "shared/format.js";
import { erase } from "./api.js";

/** A view's title. It takes the focus, so that the keyboard goes on from the view's start. */
export function heading(title) {
  const element = el("h1", { tabindex: -1 }, el("bdi.name", title));
  document.title = `${title} · ICER`;
  queueMicrotask(() => {
    element.focus({ preventScroll: true });
    scrollTo(0, 0);
  });
  return element;
}

export const errorBox = (message = "") => el("p.error", { role: "alert" }, message);

/** A handler that runs `work` once at a time for `button`, and puts its failure in `errors`. */
export function attempt(button, errors, work) {
  return async (event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true"; // a disabled button would lose the focus
    setText(errors, "");
    try {
      await work();
    } catch (error) {
      if (error.name !== "AbortError") setText(errors, error.message);
    } finally {
      button.ariaDisabled = null;
    }
  };
}

/**
 * Ties an answer to the `controls` that ask for it. When one changes, `clear()` takes the answer away,
 * and the signal of what was asked before aborts. The result gives the signal for the next question.
 */
export function untilChanged(controls, signal, clear) {
  let unchanged = new AbortController();
  controls.addEventListener("change", () => {
    unchanged.abort();
    unchanged = new AbortController();
    clear();
  });
  return () => AbortSignal.any([signal, unchanged.signal]);
}

export function actionButton(selector, label, errors, work) {
  const button = el(selector, { type: "button" }, label);
  button.onclick = attempt(button, errors, work);
  return button;
}

/** Erases what is at `address` if the user agrees to the `question`, and leaves its view. */
export function deleteButton(label, question, address, errors) {
  const button = actionButton("button.danger", label, errors, async () => {
    if (!confirm(question)) return;
    await erase(address);
    if (button.isConnected) location.hash = "/";
  });
  return button;
}

export const statusBadge = (status, text = status) => el(`span.badge.${status}`, text);

export const queuePlace = ({ queue_position: place }) =>
  place ? (place === 1 ? "next" : `number ${whole(place)}`) + " in the queue" : "";

export const isUnfinished = (job) => job.status === "queued" || job.status === "running";

/** A job or data set that has no name goes by its views. */
export function titleOf({ name, views, dataset }) {
  if (name != null) return name;
  const names = (views ?? dataset.views).map((view) => view.name);
  const shortened = `${names.slice(0, 3).join(", ")} and ${names.length - 3} more`;
  return names.length > 4 ? shortened : names.join(", ");
}

/** A job's name, less what adopting an alternative has added to it. */
export const withoutAlternative = (name) => name.replace(/, alternative \d$/, "");

export const timeOf = (moment) =>
  new Date(moment).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

/** The time for today, and the day for earlier. */
export function briefTimeOf(moment) {
  const today = new Date(moment).toDateString() === new Date().toDateString();
  const style = today ? { timeStyle: "short" } : { month: "short", day: "numeric" };
  return new Date(moment).toLocaleString("en", style);
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function fileSize(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), 4);
  return `${rounded(bytes / 1000 ** power)} ${["kB", "MB", "GB", "TB"][power - 1]}`;
}
