// Which views the clusters need, by refits without each.

import { viewColour } from "shared/colours.js";
import { el } from "shared/dom.js";
import { percent } from "shared/format.js";
import { recordsButton } from "shared/saving.js";
import { bar, card, table, viewTag } from "shared/widgets.js";

/** `starter` is the page's control that makes the refits. */
export function ablationCard({ ablation, dataset, n_known, needs_new_fit }, starter) {
  if (dataset.views.length < 2) return null;
  const title = "Which views are needed";
  const about =
    "A share does not say what would happen without a view. The ablation fits again without each " +
    "one, and counts the samples that change cluster. ";
  if (!ablation.length) {
    const how = "It has not been run. Add --ablation to the command, or ask for it on the job's page.";
    return card({ title, about }, starter ?? el("p.muted", how));
  }
  const rows = ablation.map(({ view, changed, changed_by_chance, unlabelled }, v) => [
    viewTag(view, v),
    bar(changed ?? 0, percent(changed), { colour: viewColour(v) }),
    percent(changed_by_chance),
    percent(unlabelled),
  ]);
  const headings = ["Without", "Change cluster", ">By chance", ">Have no other view"];
  const fields = ["view", "changed", "changed_by_chance", "unlabelled"];
  const actions = recordsButton("ablation", ablation, fields);
  const notes = [
    about,
    "Chance is a refit with all views and another seed.",
    n_known > 0 &&
      (needs_new_fit.includes("stability")
        ? " An earlier release told its refits the known labels, so these figures may be too low."
        : " A sample counts only where the refit was not told its known label."),
  ];
  return card({ title, about: notes, actions }, table("Ablation", headings, rows));
}
