// What the service draws and looks up for a job's cards: its figures, and any feature on the map.

import { el, fill } from "shared/dom.js";
import { named } from "shared/widgets.js";
import { get, request } from "./api.js";
import { attempt, errorBox } from "./controls.js";

const MOST_LISTED = 12;

/** A file is kept, since an SVG is shown and also saved. */
export function figureSource(job, signal) {
  const drawn = new Map();
  async function file(name, format, query) {
    const path = `jobs/${job.id}/figures/${name}?format=${format}&${query}`;
    if (!drawn.has(path)) drawn.set(path, await request(path, { signal }));
    return drawn.get(path);
  }
  return { isRemote: true, file };
}

/** A search shows the feature at once if only one has that name, and otherwise offers those that contain it. */
export function featureFinder(job, signal, onFound) {
  const field = el("input", { type: "search", required: true, placeholder: "a feature's name", "aria-label": "Feature" });
  const button = el("button", "Show");
  const found = el("div.stack.found-features", { role: "status" });
  const errors = errorBox();
  let latest = new AbortController();

  function ask(route, query) {
    latest.abort();
    latest = new AbortController();
    return get(`jobs/${job.id}/${route}?${new URLSearchParams(query)}`, AbortSignal.any([signal, latest.signal]));
  }
  const show = async ({ view, feature }) => onFound(await ask("feature-on-map", { name: `${view}:${feature}` }));

  function offer(own) {
    const choice = el("button.small", { type: "button" }, named(own.feature), " ", el("span.muted", named(own.view)));
    choice.onclick = attempt(choice, errors, () => show(own));
    return el("li", choice);
  }

  const form = el("form.row", field, button);
  form.onsubmit = attempt(button, errors, async () => {
    fill(found);
    const search = field.value.trim();
    const { features, more } = await ask("feature-names", { search, limit: MOST_LISTED });
    const same = features.filter(({ feature }) => feature.toLowerCase() === search.toLowerCase());
    const best = same.length ? same : features;
    if (!features.length) fill(found, el("p.muted", "No feature has that in its name."));
    else if (features.length > 1)
      fill(found, el("ul.row.offers", { "aria-label": "Features" }, features.map(offer), more && el("li.muted", "and more")));
    if (best.length === 1) await show(best[0]);
  });

  function clear() {
    latest.abort();
    field.value = "";
    fill(found);
    fill(errors);
  }
  return { elements: [form, found, errors], clear };
}
