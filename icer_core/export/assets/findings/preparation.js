// What was done to each view before it was clustered.

import { recordsButton } from "shared/saving.js";
import { card, table, viewTag } from "shared/widgets.js";

export function preparationCard({ contributions }) {
  if (!contributions[0].recipe) return null;
  const records = contributions.map(({ name, recipe }) => ({ view: name, ...recipe }));
  const rows = records.map(({ view, words }, v) => [viewTag(view, v), words]);
  const about = "What each view was taken for, and what was done to it. New samples get the same.";
  const actions = recordsButton("preparation", records, ["view", "kind", "depth", "transform", "gaps", "words"]);
  return card({ title: "Preparation", about, actions }, table("Preparation of each view", ["View", "Steps"], rows));
}
