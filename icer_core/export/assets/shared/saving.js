// Handing files to the browser's downloads.

import { el } from "shared/dom.js";

const FORMULA = /^([\t\r\n]|\s*[=+\-@])/;
const NEGATIVE_NUMBER = /^-\d+(\.\d+)?$/;

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `rows` start with the header. */
export function saveCsv(name, rows) {
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`);
  save(new Blob(lines, { type: "text/csv" }), `${name}.csv`);
}

export function csvButton(name, makeRows) {
  return saveButton(`${name}.csv`, "CSV", () => saveCsv(name, makeRows()));
}

/** A button for the CSV of these fields of the records. */
export function recordsButton(name, records, fields) {
  return csvButton(name, () => [fields, ...records.map((r) => fields.map((field) => r[field]))]);
}

export function pngButton(name, canvas) {
  return saveButton(`${name}.png`, "PNG", () => canvas.toBlob((blob) => save(blob, `${name}.png`)));
}

function saveButton(name, kind, onclick) {
  const label = `Download ${name}`;
  const attributes = { type: "button", "aria-label": label, title: label, onclick };
  return el("button.small.download", attributes, kind);
}

/** As in the service's own CSV, an apostrophe goes before what a spreadsheet would run. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = FORMULA.test(value) && !NEGATIVE_NUMBER.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
