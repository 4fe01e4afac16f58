// Numbers as text. A missing one is a dash.

const orDash =
  (format) =>
  (value, ...more) =>
    value == null ? "–" : format(value, ...more);

export const whole = orDash((value) => value.toLocaleString("en"));
export const fixed = orDash((value, digits = 2) => value.toFixed(digits));
export const percent = orDash((value, digits = 0) => `${(100 * value).toFixed(digits)}%`);

/** Three significant digits unless told, for values in the data's own units. */
export const rounded = orDash((value, digits = 3) => {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-3 || size >= 1e7) return value.toExponential(Math.max(digits - 2, 1));
  if (size >= 1e4 && size >= 10 ** (digits - 1)) return whole(Math.round(value));
  return size >= 10 ** (digits - 1) ? value.toFixed() : value.toPrecision(digits);
});

/** `rounded`, with the digits that it takes to tell these values apart, such as 2015.2 and 2015.7.
 * Whole numbers may be codes, and are written in full. */
export function distinctly(values) {
  const known = values.filter((value) => value != null);
  if (known.every(Number.isSafeInteger))
    return (value) => (Number.isInteger(value) ? String(value) : rounded(value));
  const [size, range] = [Math.max(...known.map(Math.abs)), Math.max(...known) - Math.min(...known)];
  const shared = range > 0 ? Math.floor(Math.log10(size)) - Math.floor(Math.log10(range)) : 0;
  const apart = (digits) => new Set(known.map((value) => rounded(value, digits))).size;
  let digits = Math.min(Math.max(3, shared + 1), 9);
  for (const most = Math.min(digits + 2, 9); digits < most && apart(digits) < apart(most); ) digits++;
  return (value) => rounded(value, digits);
}

export const pValue = (value) => (value < 1e-16 ? "p < 1e-16" : `p = ${rounded(value, 2)}`);

/** For a table's cell, with `none` for a test that was not made. */
export function smallP(value, none = "–") {
  if (value == null) return none;
  return value < 1e-16 ? "< 1e-16" : rounded(value, 2);
}

/** As "a, b and c", in pieces, so that the items may be elements. */
export const joined = (items) => items.flatMap((item, i) => [i ? (i < items.length - 1 ? ", " : " and ") : "", item]);
export const listed = (items) => joined(items).join("");

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
