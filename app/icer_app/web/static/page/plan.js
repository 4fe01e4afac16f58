// The plan by which the service reads the files: finding its entries, and writing the user's edits into it.

/** The options that list rows and columns, with what a plan calls each use. */
export const USES = { keep: "data", aside: "aside", ignore: "ignored" };
export const EXTENSION = /(\.\w+)?(\.(gz|bz2|xz))?$/i;

const stemOf = (name) => name.replace(EXTENSION, "");

/** What messages call the file, sheet or variable of an entry. */
export const nameOf = ({ file, part }) => part ?? stemOf(file);

/** The entries that gave this view. Stacked files give several. */
export const entriesOfView = (plan, view) =>
  plan?.files.filter(({ decisions }) => decisions.view?.value === view && decisions.samples_in) ?? [];

/** The entry from which this row or column was set aside. Files of one name are called after their folders. */
export function entryOfAside(plan, { file, name }) {
  const entries = plan?.files ?? [];
  const called = entries.filter((entry) => nameOf(entry) === file || entry.file.startsWith(`${file}/`));
  const having = entries.filter((entry) => Object.hasOwn(entry.names, name));
  return called.find((entry) => having.includes(entry)) ?? called[0] ?? (having.length === 1 ? having[0] : null);
}

export async function readPlan(file) {
  const plan = await new Response(file).json().catch(() => null);
  if (Array.isArray(plan?.files) && plan.files.every((entry) => typeof entry?.file === "string")) return plan;
  throw new Error(`${file.name} is not a plan. A plan is JSON with a list "files", as Save the plan writes it.`);
}

/**
 * The `loaded` plan, if any, with the `edits`. Each gives an `option` its `values` for the `part` of a `file`.
 * The service infers what the plan leaves out.
 */
export function editedPlan(loaded, edits) {
  const plan = structuredClone(loaded) ?? { files: [] };
  const saved = [...plan.files];

  /** A saved entry leaves out a file's folders, and takes nothing over from the entry of its whole file. */
  function entriesAt(file, part) {
    const isThere = (entry) => `/${file}`.endsWith(`/${entry.file}`) && (part === null || entry.part === part);
    if (saved.some(isThere)) return saved.filter(isThere);
    const named = saved.find((entry) => `/${file}`.endsWith(`/${entry.file}`))?.file ?? file;
    const isOwn = (entry) => entry.file === named && entry.part === part;
    if (!plan.files.some(isOwn)) plan.files.push({ file: named, part });
    return plan.files.filter(isOwn);
  }

  const wholeFilesFirst = edits.toSorted((a, b) => (a.part !== null) - (b.part !== null));
  for (const { file, part, option, values } of wholeFilesFirst)
    for (const entry of entriesAt(file, part)) {
      if (option in USES) entry.names = { ...entry.names, ...Object.fromEntries(values.map((x) => [x, USES[option]])) };
      else entry.decisions = { ...entry.decisions, [option]: values[0] };
    }
  return plan;
}
