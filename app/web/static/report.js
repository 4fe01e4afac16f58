// The report's entry point. report.py joins it with the modules that it imports, so no two of
// those may declare the same top-level name.

import { findingsView } from "./findings/findings.js";

const embedded = JSON.parse(document.getElementById("findings").textContent);
document.querySelector("main").append(...findingsView(embedded));
