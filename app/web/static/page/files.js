// Choosing files, by dropping them or through the browser's dialog.

import { el, fill } from "shared/dom.js";
import { percent, rounded } from "shared/format.js";
import { named } from "shared/widgets.js";

/**
 * `roles` are `[form field, label]`, of which a new file has the first. `appendTo(body)` adds the
 * files to a form, and `onChange()` hears whenever they change.
 */
export function filePicker({ prompt, hint, roles, onChange }) {
  const chosen = new Map(); // by name, so that a corrected file replaces the one before
  const list = el("ul.files");
  const input = el("input", { type: "file", multiple: true, onchange: () => add(input.files) });
  const zone = el(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => {
        event.preventDefault();
        zone.classList.remove("over");
        add(event.dataTransfer.files);
      },
    },
    input,
    el("strong", `${prompt}, or `, el("span.link", "choose files")),
    el("span.muted", hint),
  );

  function add(files) {
    if (!files.length) return;
    for (const file of files)
      chosen.set(file.name, { file, role: chosen.get(file.name)?.role ?? roles[0][0] });
    input.value = "";
    changed();
  }

  function changed() {
    fill(list, [...chosen.values()].map(fileRow));
    zone.classList.toggle("compact", chosen.size > 0);
    onChange();
  }

  function fileRow(entry) {
    const { name, size } = entry.file;
    const onchange = (event) => {
      entry.role = event.target.value;
      onChange();
    };
    const onclick = () => {
      chosen.delete(name);
      input.focus();
      changed();
    };
    const options = roles.map(([value, label]) =>
      el("option", { value, selected: value === entry.role }, label),
    );
    return el(
      "li",
      named(name),
      el("span.muted", fileSize(size)),
      roles.length > 1 && el("select", { "aria-label": `What ${name} holds`, onchange }, options),
      el("button.small", { type: "button", "aria-label": `Remove ${name}`, onclick }, "Remove"),
    );
  }

  function appendTo(body) {
    for (const { file, role } of chosen.values()) body.append(role, file);
    return body;
  }

  return {
    element: el("div.stack", zone, list),
    appendTo,
    has: (role) => [...chosen.values()].some((entry) => entry.role === role),
  };
}

/** What to say while files are on their way, and after. */
export const uploadStatus = (sent, after) => (sent < 1 ? `Uploading: ${percent(sent)}` : after);

function fileSize(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), 3);
  return `${rounded(bytes / 1000 ** power)} ${["kB", "MB", "GB"][power - 1]}`;
}
