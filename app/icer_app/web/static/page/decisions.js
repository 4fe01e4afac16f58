// The plan's decisions with their reasons: the guesses in plain sight, and all the others folded away.

import { el } from "shared/dom.js";
import { counted } from "shared/format.js";
import { save } from "shared/saving.js";
import { disclosure, named, table } from "shared/widgets.js";
import { valueControl } from "./fields.js";

const [MOST_LISTED, MOST_NAMED] = [200, 12];

const whereIs = ({ file, part }) => (part === null ? file : `${part} in ${file}`);
const asText = (value) => (typeof value === "object" ? Object.entries(value).map((x) => x.join(": ")).join("; ") : String(value));

/** Each with its `reason`, its `value`, and as `about` the decisions or the rows and columns that share it. */
export function guessesIn(plan) {
  const guesses = new Map();
  const add = ({ basis, reason, value }, about) => {
    if (basis !== "guess") return;
    const key = JSON.stringify([reason, value, about.option ?? whereIs(about.entry)]);
    if (!guesses.has(key)) guesses.set(key, { reason, value, about: [] });
    guesses.get(key).about.push(about);
  };
  for (const entry of plan?.files ?? []) {
    for (const [option, decision] of Object.entries(entry.decisions)) add(decision, { entry, option });
    for (const [name, decision] of Object.entries(entry.names)) add(decision, { entry, name });
  }
  return [...guesses.values()];
}

/** An `editor` has `choose({ entry, option, value })`, which reads the files again, and `choices(option)`. */
export function guessList(guesses, editor) {
  if (!guesses.length) return null;
  const items = guesses.slice(0, MOST_LISTED).map((guess) => {
    const [subject, controls] = guess.about[0].option ? ofDecision(guess, editor) : ofNames(guess, editor);
    return el("li", el("p", el("strong", subject), " ", guess.reason), editor && el("div.row", controls()));
  });
  const title = el("strong", guesses.length === 1 ? "A guess to check" : "Guesses to check");
  return el("section.notice.guesses", { "aria-label": "Guesses" }, title, el("ul", items));
}

function ofDecision({ value, about }, editor) {
  const [{ entry, option }] = about;
  const choose = (value) => about.forEach((own) => editor.choose({ ...own, value }));
  const subject = `${option} of ${whereIs(entry)}`;
  const controls = () => [
    button("That is right", `Confirm ${subject}`, () => choose(value)),
    el("label.inline", "or change it:", valueControl(`Correct ${subject}`, value, editor.choices(option), choose)),
  ];
  return [[named(whereIs(entry)), `: ${option} is `, named(asText(value)), "."], controls];
}

function ofNames({ value, about }, editor) {
  const names = about.slice(0, MOST_NAMED).map(({ name }) => name).join(", ") + (about.length > MOST_NAMED ? ", …" : "");
  const where = whereIs(about[0].entry);
  const use = (option) => () => about.forEach(({ entry, name }) => editor.choose({ entry, option, value: name }));
  const isData = value === "data";
  const other = isData ? "Set aside" : "Read as data";
  const controls = () => [
    button("That is right", `Confirm ${names} of ${where}`, use(isData ? "keep" : "aside")),
    button(other, `${other}: ${names} of ${where}`, use(isData ? "aside" : "keep")),
  ];
  return [[named(where), ": ", named(names), isData ? " read as data." : " set aside."], controls];
}

export const button = (text, label, onclick) => el("button.small", { type: "button", "aria-label": label, onclick }, text);

export function decisionTable(plan, editor) {
  const all = (plan?.files ?? []).flatMap((entry) => Object.entries(entry.decisions).map((pair) => [entry, ...pair]));
  if (!all.length) return null;
  const rows = all.slice(0, MOST_LISTED).map(([entry, option, { value, basis, reason }]) => {
    const choose = (value) => editor.choose({ entry, option, value });
    const label = `Change ${option} of ${whereIs(entry)}`;
    return [
      named(whereIs(entry)),
      el("code", option),
      editor ? valueControl(label, value, editor.choices(option), choose) : named(asText(value)),
      [el(basis === "guess" ? "span.badge.caution" : "span.badge", basis), " ", reason],
    ];
  });
  const unlisted = all.length - rows.length;
  return disclosure(
    "Every decision",
    table("Decisions", ["File", "Decision", "Value", "Why"], rows, "div.decisions"),
    unlisted > 0 && el("p.muted", `The saved plan has ${counted(unlisted, "other")}.`),
  );
}

export function savePlanButton({ plan, name }) {
  const onclick = () => save(new Blob([JSON.stringify(plan, null, 2)], { type: "application/json" }), "plan.json", name);
  return plan ? el("button.small.download", { type: "button", onclick }, "Save the plan") : null;
}
