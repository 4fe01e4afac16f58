// The files that the service makes of a job. They are fetched, since a link cannot send the key.

import { el } from "shared/dom.js";
import { save } from "shared/saving.js";
import { request } from "./api.js";
import { actionButton } from "./controls.js";

const FILES = [
  ["Labels", "labels?format=csv", "labels.csv"],
  ["Report", "report", "report.html"],
  ["Model", "model", "model.safetensors"],
  ["Embedding", "embedding?format=csv", "embedding.csv"],
  ["AnnData", "annotated?format=h5ad", "annotated.h5ad"],
  ["MuData", "annotated?format=h5mu", "annotated.h5mu"],
  ["Findings", "findings", "findings.json"],
];

/** `survivalQuery()` names the columns that are on show, so that the report has the same. */
export function downloadButtons(job, errors, survivalQuery) {
  const buttons = FILES.map(([label, route, name]) => {
    const query = () => (route === "report" ? `?${survivalQuery()}` : "");
    const download = async () => save(await request(`jobs/${job.id}/${route}${query()}`), name);
    const button = actionButton("button.download", label, errors, download);
    button.title = `Download ${name}`;
    return button;
  });
  return el("div.row", { role: "group", "aria-label": "Downloads" }, buttons);
}
