// Redrawing a part of the page without losing the user's place in it.

const CONTROLS = "a[href], button, input, select, summary, [tabindex]";

// A control that turns inert loses the focus well before it is redrawn, so the browser cannot be asked.
let last = null;
addEventListener("focusin", ({ target }) => (last = target));
addEventListener("pointerdown", ({ target }) => (last = target.closest(CONTROLS)));

let released = Promise.resolve();
addEventListener("pointerdown", () => {
  released = new Promise((resolve) => {
    for (const type of ["pointerup", "pointercancel", "keydown"])
      addEventListener(type, () => setTimeout(resolve), { once: true });
  });
});

/** A press that leaves a field changes it. What is pressed must not move before it is let go. */
export const pointerReleased = () => released;

/** What was unfolded stays so. The focus goes to the same control, or else to the one now in its place. */
export function keepingFocus(container, redraw) {
  const summaries = () => [...container.querySelectorAll("summary")];
  const controls = () => [...container.querySelectorAll(CONTROLS)].filter((x) => x.checkVisibility());
  const unfolded = summaries().filter((x) => x.parentElement.open).map(identity);
  const [had, place] = [last, controls().indexOf(last)];
  redraw();
  for (const summary of summaries()) summary.parentElement.open ||= unfolded.includes(identity(summary));
  const hasMovedOn = ![document.body, had].includes(document.activeElement);
  if (place < 0 || hasMovedOn) return;
  const now = controls();
  const same = now.includes(had) ? had : now.find((x) => identity(x) === identity(had));
  (same ?? now[place] ?? now.at(-1))?.focus({ preventScroll: true });
}

function identity({ tagName, ariaLabel, name, textContent, type, value }) {
  return JSON.stringify([tagName, ariaLabel || name || textContent, type === "checkbox" && value]);
}
