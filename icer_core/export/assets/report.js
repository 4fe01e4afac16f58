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
document.querySelector("header").append(el("p.muted", "Clusters from ", viewNames));
document.querySelector("main").append(...findingsView(embedded));
