// Handing files to the browser's downloads.

import { el } from "./dom.js";

const FORMULA = /^([\t\r\n]|\s*[=+\-@])/;
const NEGATIVE_NUMBER = /^-\d+(\.\d+)?$/;

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `rows()` gives the table, with its header first. */
export function csvButton(name, rows) {
  const text = () => rows().map((row) => `${row.map(csvCell).join(",")}\r\n`);
  return saveButton(`${name}.csv`, "CSV", async () => new Blob(text(), { type: "text/csv" }));
}

export function pngButton(name, canvas) {
  return saveButton(`${name}.png`, "PNG", () => new Promise((done) => canvas.toBlob(done)));
}

function saveButton(name, kind, makeBlob) {
  const onclick = async () => save(await makeBlob(), name);
  const label = `Download ${name}`;
  return el("button.small.download", { type: "button", "aria-label": label, title: label, onclick }, kind);
}

/** As in the service's own CSV, an apostrophe goes before what a spreadsheet would run. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = FORMULA.test(value) && !NEGATIVE_NUMBER.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
