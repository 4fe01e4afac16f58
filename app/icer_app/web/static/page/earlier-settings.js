// What Run again takes over from a job: the choices that were made, and not what followed from them.

import { optionText } from "findings/options.js";
import { withoutAlternative } from "./controls.js";
import { joinList } from "./lists.js";

/**
 * A job holds a value for every option. Those that a blank field would give stay blank, so that they
 * follow another preset or another number of epochs. An alternative's number holds for one fit only.
 */
export function takeOver(form, { name, tags, options, group }, schemas) {
  const blankValue = (schema) => schema["x-presets"]?.[options.preset] ?? schema.default;
  const differs = ([option, schema]) =>
    option in options && optionText(options[option]) !== optionText(blankValue(schema));
  const chosen = new Set([...schemas].filter(differs).map(([option]) => option));
  chosen.delete("alternative");
  const stopsEarly = options.preset !== "paper" && !chosen.has("epochs") && !chosen.has("pretrain_epochs");
  if (options.early_stopping === stopsEarly) chosen.delete("early_stopping");

  for (const option of chosen) form.elements.namedItem(option).value = optionText(options[option]);
  if (options.n_clusters !== "auto") form.elements.namedItem("n_clusters").value = options.n_clusters;
  // The name of a group's job holds its settings, which are about to change.
  if (!group) form.elements.namedItem("name").value = withoutAlternative(name ?? "");
  form.elements.namedItem("tags").value = joinList(tags);
}
