// The report's entry point. report.py joins it with the modules that it imports, so no two of
// those may declare the same top-level name.

import { findingsView } from "./findings/findings.js";
import { el } from "./shared/dom.js";
import { named } from "./shared/widgets.js";

const embedded = JSON.parse(document.getElementById("findings").textContent);
const viewNames = embedded.dataset.views.map((view, v) => [v ? ", " : "", named(view.name)]);
document.querySelector("header").append(el("p.muted", "Clusters from ", viewNames));
document.querySelector("main").append(...findingsView(embedded));
