// The files that the service makes of a job. They are fetched, since a link cannot send the key.

import { el } from "shared/dom.js";
import { save } from "shared/saving.js";
import { request } from "./api.js";
import { actionButton } from "./controls.js";

const FILES = [
  ["Labels", "labels?format=csv", "labels.csv"],
  ["Report", "report", "report.html", "It has no sample's ID or annotations."],
  [
    "Report with samples",
    "report?with_samples=true",
    "report-with-samples.html",
    "It has the IDs and annotations of single samples, so mind whom you send it to.",
  ],
  ["Model", "model", "model.safetensors"],
  ["Embedding", "embedding?format=csv", "embedding.csv"],
  ["AnnData", "annotated?format=h5ad", "annotated.h5ad"],
  ["MuData", "annotated?format=h5mu", "annotated.h5mu"],
  ["Findings", "findings", "findings.json"],
];

/** `survivalQuery()` names the columns that are on show, so that the report has the same. */
export function downloadButtons(job, errors, survivalQuery) {
  const buttons = FILES.map(([label, route, name, about]) => {
    const button = actionButton("button.download", label, errors, async () => {
      const [path, own] = route.split("?");
      const query = [own, path === "report" && survivalQuery()].filter(Boolean).join("&");
      save(await request(`jobs/${job.id}/${path}?${query}`), name, job.name);
    });
    button.title = about ? `Download ${name}. ${about}` : `Download ${name}`;
    return button;
  });
  return el("div.row", { role: "group", "aria-label": "Downloads" }, buttons);
}
