// What the evidence comes to, in plain words.

import { el } from "shared/dom.js";
import { card } from "shared/widgets.js";

export function verdictCard({ verdict }) {
  if (verdict) return card({ title: "Verdict" }, el("p.verdict", verdict));
  const text =
    "An earlier release of ICER made this fit. The verdict, the alternatives and the ablation need a " +
    "new fit, and so does a map that is drawn without the labels.";
  return el("p.muted", text);
}
