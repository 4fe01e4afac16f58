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
  ["Findings", "findings", "findings.json"],
];

export function downloadButtons(job, errors) {
  const buttons = FILES.map(([label, route, name]) => {
    const download = async () => save(await request(`jobs/${job.id}/${route}`), name);
    const button = actionButton("button.download", label, errors, download);
    button.title = `Download ${name}`;
    return button;
  });
  return el("div.row", { role: "group", "aria-label": "Downloads" }, buttons);
}
