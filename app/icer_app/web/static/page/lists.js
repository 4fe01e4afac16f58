// Several values in one text field. Commas part them, and quotation marks hold one that has a comma.

const ITEM = /\s*"((?:[^"]|"")*)"\s*(?=,|$)|[^,]+/g;

export function splitList(text) {
  const items = [...text.matchAll(ITEM)].map(([plain, quoted]) => quoted?.replaceAll('""', '"') ?? plain.trim());
  return items.filter(Boolean);
}

export function joinList(items) {
  const isPlain = (item) => !/[,"]|^\s|\s$/.test(item);
  return items.map((item) => (isPlain(item) ? item : `"${item.replaceAll('"', '""')}"`)).join(", ");
}
