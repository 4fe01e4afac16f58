// Numbers as text. A missing one is a dash.

const orDash =
  (format) =>
  (value, ...more) =>
    value == null ? "–" : format(value, ...more);

export const whole = orDash((value) => value.toLocaleString("en"));
export const fixed = orDash((value, digits = 2) => value.toFixed(digits));
export const percent = orDash((value, digits = 0) => `${(100 * value).toFixed(digits)}%`);

/** Three significant digits, for values in the data's own units. */
export const rounded = orDash((value) => {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-3 || size >= 1e7) return value.toExponential(1);
  return size >= 100 ? whole(Math.round(value)) : value.toPrecision(3);
});

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
