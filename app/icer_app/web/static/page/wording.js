// The service's messages, less what only a program can act on: routes and IDs.

const ID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
const REWRITES = [
  [/^There is no (job|group|data set) '.*'\./, "This $1 does not exist. It may have been deleted."],
  [/(?<=\.) (GET|POST) [^.]*\.|; GET [^.]*|, as \/jobs\/\S+ shows|, and \/labels lists them all/g, ""],
  [new RegExp(` \\(${ID}\\)`, "g"), ""],
  [new RegExp(`^Job ${ID}`), "A job"],
];

export const forPeople = (message) =>
  REWRITES.reduce((text, [pattern, wording]) => text.replace(pattern, wording), message);
