// Handing files to the browser's downloads.

import { el } from "shared/dom.js";
import { subject, withNames } from "shared/subject.js";

const FORMULA = /^([\t\r\n]|\s*[=+\-@])/;
const NEGATIVE_NUMBER = /^-\d+(\.\d+)?$/;

/** The words of the job's name go in front of the file's. */
export function save(blob, name, title = subject.name) {
  const words = (title ?? "").match(/[\p{L}\p{M}\p{N}_]+/gu) ?? [];
  const download = [[...words.join("-")].slice(0, 60).join(""), name].filter(Boolean).join("-");
  const href = URL.createObjectURL(blob);
  el("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `rows` start with the header. */
export function saveCsv(name, rows) {
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`);
  save(new Blob(lines, { type: "text/csv" }), `${name}.csv`);
}

export function csvButton(name, makeRows, kind = "CSV") {
  return saveButton(`${name}.csv`, kind, () => saveCsv(name, withNames(makeRows())));
}

/** A button for the CSV of these fields of the records. */
export function recordsButton(name, records, fields) {
  return csvButton(name, () => [fields, ...records.map((r) => fields.map((field) => r[field]))]);
}

export function saveButton(name, kind, onclick) {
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
