// Whether a file is still as it was when it was chosen, and whether two files are the same.

const [END, STEP] = [2 ** 16, 2 ** 24];
const endsWhenChosen = new WeakMap();

export const remember = async (file) => endsWhenChosen.set(file, await endsOf(file));

/** Chromium refuses to read a file that has changed. Firefox would send it at its old length. */
export const isUnchanged = async (file) => same(await endsOf(file), endsWhenChosen.get(file));

export async function areEqual(one, other) {
  if (one.size !== other.size) return false;
  for (let start = 0; start < one.size; start += STEP) {
    const parts = [one, other].map((file) => bytesOf(file.slice(start, start + STEP)));
    if (!same(...(await Promise.all(parts)))) return false;
  }
  return true;
}

async function endsOf(file) {
  const ends = await Promise.all([file.slice(0, END), file.slice(-END)].map(bytesOf));
  return ends.every(Boolean) ? ends.flatMap((end) => [...end]) : null;
}

const bytesOf = (blob) => blob.arrayBuffer().then((bytes) => new Uint8Array(bytes), () => null);

const same = (a, b) => Boolean(a && b) && a.length === b.length && a.every((x, i) => x === b[i]);
