// The files in a drop, also those inside its folders.

/** Each as `{ file, name }`, where the name has the folders in front. */
export async function droppedFiles({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return chosenFiles(files);
  return (await Promise.all(entries.map(filesIn))).flat();
}

export const chosenFiles = (files) => [...files].map((file) => ({ file, name: asSent(file.name) }));

/** The service takes a backslash for the end of a folder's name, no control character, and %22 for a quotation mark. */
const asSent = (name) => name.replace(/[\\\0-\x1f]/g, "_").replaceAll("%22", '"');

async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile)
    return [{ file: await new Promise(entry.file.bind(entry)), name: asSent(entry.fullPath.slice(1)) }];
  const [reader, inside] = [entry.createReader(), []];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; )
    inside.push(...some);
  inside.sort((a, b) => a.name.localeCompare(b.name, "en"));
  return (await Promise.all(inside.map(filesIn))).flat();
}
