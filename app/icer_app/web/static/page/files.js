// Choosing files, by dropping them or through the browser's dialog.

import { el, fill } from "shared/dom.js";
import { percent } from "shared/format.js";
import { named } from "shared/widgets.js";
import { fileSize } from "./controls.js";
import { chosenFiles, droppedFiles } from "./dropping.js";
import { areEqual, isUnchanged, remember } from "./file-contents.js";
import { fileOptions } from "./file-options.js";
import { keepingFocus } from "./focus.js";
import { EXTENSION } from "./plan.js";

const isZip = ({ name }) => /\.zip$/i.test(name);

/**
 * `roles` are `[form field, label]`, of which a new file has the first; "mixed" is a `file` that has that
 * role in the plan. `schemas` are the reading options. `onChange()` hears whenever the files or their edits change,
 * and `onPlan(file)` of a JSON file that is given by itself.
 */
export function filePicker({ prompt, hint, roles, schemas, onChange, onPlan }) {
  let chosen = [];
  let adding = Promise.resolve();
  const list = el("ul.files");
  const onchange = () => {
    add(chosenFiles(input.files));
    input.value = "";
  };
  const input = el("input", { type: "file", multiple: true, onchange });
  const zone = el(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => {
        event.preventDefault();
        zone.classList.remove("over");
        add(droppedFiles(event.dataTransfer));
      },
    },
    input,
    el("strong", `${prompt}, or `, el("span.link", "choose files")),
    el("span.muted", hint),
  );

  function add(coming) {
    adding = adding.then(async () => {
      const before = [...chosen];
      for (const { file, name } of await coming)
        await (/^[^/]*\.json$/i.test(name) ? onPlan(file) : addOne(file, name, before));
      draw();
    });
    onChange();
  }

  /** A browser does not tell a file's folder, so a namesake is kept unless it is the same file. */
  async function addOne(file, name, before) {
    await remember(file);
    const namesakes = chosen.filter((entry) => entry.given === name);
    for (const entry of namesakes.filter((entry) => before.includes(entry))) {
      if (!(await isUnchanged(entry.file))) return Object.assign(entry, { file });
      if (await areEqual(entry.file, file)) return;
    }
    const options = fileOptions(schemas, () => entry.name, onChange);
    const entry = { file, given: name, name, role: roles[0][0], options, namesake: namesakes[0] };
    for (let n = 2; chosen.some((other) => other.name === entry.name); n++)
      entry.name = name.replace(EXTENSION, `_${n}$&`);
    chosen.push(entry);
  }

  function draw() {
    keepingFocus(list, () => fill(list, chosen.map(fileRow)));
    zone.classList.toggle("compact", chosen.length > 0);
  }

  function remove(entry) {
    chosen = chosen.filter((other) => other !== entry);
    input.focus();
    draw();
    onChange();
  }

  function setRole(entry, role) {
    Object.assign(entry, { role, hasText: false });
    entry.options.remove(({ option, member, part }) => option === "role" && !member && !part);
  }

  function fileRow(entry) {
    const onchange = (event) => {
      setRole(entry, event.target.value);
      event.target.parentElement.querySelector(".text-notice")?.remove();
      onChange();
    };
    const options = roles
      .filter(([value]) => value !== "mixed" || !isZip(entry))
      .map(([value, label]) => el("option", { value, selected: value === entry.role }, label));
    const { name } = entry;
    const removal = { type: "button", "aria-label": `Remove ${name}`, onclick: () => remove(entry) };
    const hasNamesake = chosen.some((other) => other !== entry && other.given === entry.given);
    return el(
      "li",
      hasNamesake ? nameField(entry) : named(name),
      el("span.muted", fileSize(entry.file.size)),
      roles.length > 1 && el("select", { "aria-label": `What ${name} holds`, onchange }, options),
      !isZip(entry) && entry.options.menu(),
      el("button.small", removal, "Remove"),
      chosen.includes(entry.namesake) && namesakeNotice(entry),
      entry.hasText && textNotice(entry),
      entry.options.element,
    );
  }

  function nameField(entry) {
    const onchange = ({ target }) => {
      const [stem, [extension]] = [target.value.trim(), entry.given.match(EXTENSION)];
      const name = stem.endsWith(extension) ? stem : stem + extension;
      if (stem && !chosen.some((other) => other.name === name)) entry.name = name;
      target.value = entry.name;
      onChange();
    };
    return el("input.name", { value: entry.name, "aria-label": `Name for ${entry.name}`, onchange });
  }

  function namesakeNotice(entry) {
    const onclick = () => {
      entry.namesake.file = entry.file;
      remove(entry);
    };
    const text = "Two files have this name, and both are kept. Name each for what it holds, or";
    const button = el("button.small", { type: "button", onclick }, "Replace the earlier one");
    return el("p.row.aside", text, button);
  }

  function textNotice(entry) {
    const button = (role, text) => {
      const onclick = () => {
        setRole(entry, role);
        input.focus();
        draw();
        onChange();
      };
      return el("button.small", { type: "button", onclick }, text);
    };
    const buttons = [button("annotations", "Use it as annotations"), button("mixed", "Cluster on it too")];
    return el("p.row.aside.text-notice", "It has text among its numbers, as a clinical table does.", buttons);
  }

  /** The file that a plan calls so, with at most one of its folders. An archive goes by its members. */
  function fileCalled(called) {
    const steps = called.split("/");
    const isCalledSo = (own) => own.at(-1) === steps.at(-1) && steps.every((step) => own.includes(step));
    const found = chosen.filter((entry) => !isZip(entry) && isCalledSo(entry.name.split("/")));
    return chosen.find(({ name }) => name === called) ?? (found.length === 1 ? found[0] : null);
  }

  /** Puts a field for an option beside the file of a plan's `entry`, and with a `value`, sets it. */
  function offer({ entry: { file, part = null }, ...choice }) {
    const own = fileCalled(file);
    const holder = own ?? chosen.find(isZip) ?? chosen[0];
    const [isWhole, hasRole] = [own && part === null, (role) => roles.some(([listed]) => listed === role)];
    if (choice.option === "view_kinds" && isWhole && hasRole("mixed")) {
      own.hasText = true;
      return draw();
    }
    if (choice.option === "view_kinds") choice = { option: "role", values: ["mixed", "annotations"] };
    // The list beside a file sets its role too.
    const setsRole = choice.option === "role" && choice.value && isWhole;
    if (setsRole) setRole(own, hasRole(choice.value) ? choice.value : "file");
    if (!setsRole || !hasRole(choice.value)) holder.options.offer({ member: own ? null : file, part, ...choice });
    if (setsRole) draw();
    if (choice.value !== undefined) onChange();
  }

  function editsOf({ name, role, options }) {
    const mixed = role === "mixed" ? [{ file: name, part: null, option: "role", values: ["mixed"] }] : [];
    return [...mixed, ...options.edits()];
  }

  return {
    element: el("div.stack", zone, list),
    /** Resolves once all that was dropped is listed. */
    settled: () => adding,
    has: (...some) => chosen.some((entry) => some.includes(entry.role)),
    choice: () => chosen.map(({ file, name, role }) => [file, name, role]),
    edits: () => chosen.flatMap(editsOf),
    async appendTo(body) {
      for (const { file, name, role } of chosen) {
        if (!(await isUnchanged(file)))
          throw new Error(`${name} cannot be read. If it has changed since you chose it, choose it again.`);
        body.append(role === "mixed" ? "file" : role, file, name);
      }
      return body;
    },
    offer,
    /** Once the files have been read, what was suggested and not used goes. */
    tidy: () => chosen.forEach((entry) => entry.options.tidy()),
    /** Those of one option, or else all. */
    clearEdits: (option) => chosen.forEach((entry) => entry.options.remove((field) => !option || field.option === option)),
    /** A plan's entry for each, but for archives. */
    entries: () => chosen.filter((entry) => !isZip(entry)).map(({ name }) => ({ file: name })),
  };
}

/** What to say while files are on their way, and after. */
export const uploadStatus = (sent, after) => (sent < 1 ? `Uploading: ${percent(sent)}` : after);
