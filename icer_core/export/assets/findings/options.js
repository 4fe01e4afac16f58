// What it takes to get the same result again.

import { el } from "shared/dom.js";
import { whole } from "shared/format.js";
import { save, saveButton } from "shared/saving.js";
import { card, disclosure, named, table } from "shared/widgets.js";

export function methodsCard({ manifest, scatter }) {
  const files = [...manifest.files, ...(manifest.cohort?.files ?? [])];
  const rows = files.map(({ name, role, n_bytes, sha256 }) => [named(name), role, whole(n_bytes), el("code", sha256)]);
  const versions = Object.entries(manifest.versions).map((pair) => pair.join(" "));
  const isWhole = Boolean(scatter.sample_ids); // a report without samples leaves out how the files were read
  const download = () => save(new Blob([JSON.stringify(manifest, null, 2)], { type: "application/json" }), "manifest.json");
  const about = `What was done, from the manifest. ${isWhole ? "" : "icer manifest writes the whole of it. "}icer repeat runs it again.`;
  return card(
    { title: "Methods", about, actions: isWhole && saveButton("manifest.json", "Manifest", download) },
    el("p", named(manifest.methods)),
    disclosure(
      "Versions and checksums",
      el("p.muted", versions.join(", ")),
      rows.length > 0 && table("Files", ["File", "Role", ">Bytes", "SHA-256"], rows),
    ),
  );
}

export function optionsCard({ options, version, device }) {
  const entries = Object.entries(options).map(([name, value]) =>
    el("div", el("dt", el("code", name)), el("dd", optionText(value) || "–")),
  );
  const where = device ? ` on ${device}` : "";
  const about = `ICER ${version}${where}. On one CPU, the same files, version and options give the same labels.`;
  return card({ title: "Options", about }, el("dl.options", entries));
}

/** As a form field or a flag takes it. */
export function optionText(value) {
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value)) return value.join(",");
  const pairs = Object.entries(value ?? {}).map((pair) => pair.join("="));
  return pairs.join(",");
}
