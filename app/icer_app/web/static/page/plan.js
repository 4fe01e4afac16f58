// The plan by which the service reads the files: finding its entries, and sending the user's edits.

/** The options that list rows and columns, with what a plan calls each use. */
export const USES = { keep: "data", aside: "aside", ignore: "ignored" };
export const EXTENSION = /(\.\w+)?(\.(gz|bz2|xz))?$/i;
const ONLY_IN_PLANS = ["role", "view", "columns", "aside"];
const NOT_IN_PLANS = ["stack", "mask_from", "view_kinds"];
const LISTS = ["keep", "ignore", "id_column"];

export const stemOf = (name) => name.replace(EXTENSION, "");

/** What messages and options call the file, sheet or variable of an entry. */
export const nameOf = ({ file, part }) => part ?? stemOf(file);

/** The entries that gave this view. Stacked files give several. */
export const entriesOfView = (plan, view) =>
  plan?.files.filter(({ decisions }) => decisions.view?.value === view && decisions.samples_in) ?? [];

/** The entry from which this row or column was set aside. */
export function entryOfAside(plan, { file, name }) {
  const called = plan?.files.filter((entry) => nameOf(entry) === file) ?? [];
  return called.find((entry) => Object.hasOwn(entry.names, name)) ?? called[0];
}

export async function readPlan(file) {
  const plan = await new Response(file).json().catch(() => null);
  if (Array.isArray(plan?.files) && plan.files.every((entry) => typeof entry?.file === "string")) return plan;
  throw new Error(`${file.name} is not a plan. A plan is JSON with a list "files", as Save the plan writes it.`);
}

/**
 * Adds the `loaded` plan, if any, with the `edits` to a form. An edit has an `option`, its `values`, the
 * `name` of what it is for, and if that is known, the `place` in a plan. The service infers the rest.
 */
export function appendPlan(body, loaded, edits) {
  const plan = structuredClone(loaded) ?? { files: [] };
  const entryAt = ({ file, part }) =>
    plan.files.find((entry) => (entry.part ?? null) === part && `/${file}`.endsWith(`/${entry.file}`));
  // A loaded plan may know a file by its features alone, which a new entry under its name would undo.
  const hasNoPlace = ({ option, place }) => NOT_IN_PLANS.includes(option) || !place || (loaded && !entryAt(place));
  // An option beats the plan, so once it is set for any file, the others need it too.
  const options = new Set([...body.keys(), ...edits.filter(hasNoPlace).map(({ option }) => option)]);
  const isOption = ({ option }) => options.has(option) && !ONLY_IN_PLANS.includes(option);
  appendOptions(body, edits.filter(isOption));

  for (const { option, values, place, entry: inferred } of edits.filter((edit) => !isOption(edit))) {
    let entry = plan.files.find(({ file, part }) => file === place.file && (part ?? null) === place.part);
    if (loaded) entry ??= entryAt(place);
    if (!entry) plan.files.push((entry = { ...(loaded && givenIn(inferred)), ...place }));
    if (option in USES) entry.names = { ...entry.names, ...Object.fromEntries(values.map((x) => [x, USES[option]])) };
    else entry.decisions = { ...entry.decisions, [option]: values[0] };
  }
  if (plan.files.length) body.set("plan", new Blob([JSON.stringify(plan)]), "plan.json");
}

/** As JSON by name. What the form has for every file goes under "*". */
function appendOptions(body, edits) {
  for (const option of new Set(edits.map((edit) => edit.option))) {
    const isList = LISTS.includes(option);
    const forAll = body.getAll(option).map((text) => ["*", isList ? text.split(",").map((x) => x.trim()) : text]);
    const own = edits.filter((edit) => edit.option === option).map(({ name, values }) => [name, isList ? values : values[0]]);
    body.set(option, JSON.stringify(Object.fromEntries([...forAll, ...own])));
  }
}

function givenIn({ decisions, names }) {
  const given = (all) => Object.fromEntries(Object.entries(all).filter(([, own]) => own.basis === "given"));
  return { decisions: given(decisions), names: given(names) };
}
