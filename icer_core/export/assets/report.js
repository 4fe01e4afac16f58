// The report's entry point.

import { findingsView } from "findings/findings.js";
import { el } from "shared/dom.js";
import { named } from "shared/widgets.js";

const embedded = JSON.parse(document.getElementById("findings").textContent);
if (embedded.name) {
  document.querySelector("h1").append(": ", named(embedded.name));
  document.title = `${embedded.name} \u00b7 ICER report`;
}
const viewNames = embedded.dataset.views.map((view, v) => [v ? ", " : "", named(view.name)]);
const kind = embedded.scatter.sample_ids
  ? [el("strong", "With samples."), " This report holds sample IDs and single samples' annotations. Take care where you send it."]
  : [
      el("strong", "Without samples."),
      " This report holds no sample ID and no single sample's annotations. A name that could be one is shown as \u2026 or " +
        "numbered, and clusters of one or two samples have no annotations. The report with samples has them all.",
    ];
document.querySelector("header").append(el("p.muted", "Clusters from ", viewNames), el("p.muted", kind));
const { drawn, characteristics } = JSON.parse(document.getElementById("printed").textContent);
const figures = {
  async file(name, format) {
    if (format === "svg") return new Blob([drawn[name].svg], { type: "image/svg+xml" });
    const bytes = Uint8Array.from(atob(drawn[name].pdf), (character) => character.charCodeAt(0));
    return new Blob([bytes], { type: "application/pdf" });
  },
};
document.querySelector("main").append(...findingsView(embedded, { figures, characteristics }));
