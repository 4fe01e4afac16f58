// Choosing files, by dropping them or through the browser's dialog.

import { el, fill } from "shared/dom.js";
import { percent } from "shared/format.js";
import { named } from "shared/widgets.js";
import { fileSize } from "./controls.js";
import { chosenFiles, droppedFiles } from "./dropping.js";
import { areEqual, isUnchanged, remember } from "./file-contents.js";
import { fileOptions } from "./file-options.js";

const EXTENSION = /(\.\w+)?(\.(gz|bz2|xz))?$/i;

/**
 * `roles` are `[form field, label]`, of which a new file has the first; "mixed" is a `file` of that
 * kind. `schemas` are the reading options. `onChange()` hears whenever the files or theirs change.
 */
export function filePicker({ prompt, hint, roles, schemas, onChange }) {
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
      for (const { file, name } of await coming) await addOne(file, name, before);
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
    const options = fileOptions(schemas, onChange);
    const entry = { file, given: name, name, role: roles[0][0], options, namesake: namesakes[0] };
    for (let n = 2; chosen.some((other) => other.name === entry.name); n++)
      entry.name = name.replace(EXTENSION, `_${n}$&`);
    chosen.push(entry);
  }

  function draw() {
    fill(list, chosen.map(fileRow));
    zone.classList.toggle("compact", chosen.length > 0);
  }

  function remove(entry) {
    chosen = chosen.filter((other) => other !== entry);
    input.focus();
    draw();
    onChange();
  }

  function fileRow(entry) {
    const onchange = (event) => {
      entry.role = event.target.value;
      entry.hasText = false;
      event.target.parentElement.querySelector(".text-notice")?.remove();
      onChange();
    };
    const options = roles.map(([value, label]) =>
      el("option", { value, selected: value === entry.role }, label),
    );
    const { name } = entry;
    const removal = { type: "button", "aria-label": `Remove ${name}`, onclick: () => remove(entry) };
    const hasNamesake = chosen.some((other) => other !== entry && other.given === entry.given);
    const [adder, fields] = entry.options.draw(name);
    return el(
      "li",
      hasNamesake ? nameField(entry) : named(name),
      el("span.muted", fileSize(entry.file.size)),
      roles.length > 1 && el("select", { "aria-label": `What ${name} holds`, onchange }, options),
      adder,
      el("button.small", removal, "Remove"),
      chosen.includes(entry.namesake) && namesakeNotice(entry),
      entry.hasText && textNotice(entry),
      fields,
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
        Object.assign(entry, { role, hasText: false });
        input.focus();
        draw();
        onChange();
      };
      return el("button.small", { type: "button", onclick }, text);
    };
    const buttons = [button("annotations", "Use it as annotations"), button("mixed", "Cluster on it too")];
    return el("p.row.aside.text-notice", "It has text among its numbers, as a clinical table does.", buttons);
  }

  /** The file that the service calls by this name, or else the archive that it may lie in. */
  function holderOf(file) {
    const stem = (name) => name.replace(EXTENSION, "");
    const calls = ({ name }) => [name, stem(name), ...name.split("/").flatMap((x) => [x, stem(x)])];
    const [entry, ...others] = chosen.filter((entry) => calls(entry).includes(file));
    if (entry && !others.length) return [entry, null];
    return [chosen.find(({ name }) => /\.zip$/i.test(name)) ?? entry ?? chosen[0], file];
  }

  return {
    element: el("div.stack", zone, list),
    /** Resolves once all that was dropped is listed. */
    settled: () => adding,
    has: (...some) => chosen.some((entry) => some.includes(entry.role)),
    choice: () => chosen.map(({ file, name, role, options }) => [file, name, role, options.pairs(name)]),
    /** Adds the files to a form, and their options to those for all files. */
    async appendTo(body) {
      const join = (option, text) => body.set(option, [...body.getAll(option), text].join(","));
      for (const { file, name, role, options } of chosen) {
        if (!(await isUnchanged(file)))
          throw new Error(`${name} cannot be read. If it has changed since you chose it, choose it again.`);
        body.append(role === "mixed" ? "file" : role, file, name);
        if (role === "mixed") join("view_kinds", `${name}=mixed`);
        for (const pair of options.pairs(name)) join(...pair);
      }
      return body;
    },
    /** Puts a field for a suggested option beside its file, or with a `value`, sets the option. */
    offer({ file, ...choice }) {
      const [entry, part] = holderOf(file);
      const asksRole = choice.option === "view_kinds" && !part && roles.some(([role]) => role === "mixed");
      if (asksRole) entry.hasText = true;
      else entry.options.offer({ part, ...choice });
      draw();
      if (choice.value) onChange();
    },
    /** Once the files have been read, what was suggested and not used goes. */
    tidy() {
      if (chosen.filter((entry) => entry.options.tidy()).length) draw();
    },
  };
}

/** What to say while files are on their way, and after. */
export const uploadStatus = (sent, after) => (sent < 1 ? `Uploading: ${percent(sent)}` : after);
