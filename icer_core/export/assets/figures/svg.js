// Drawing in SVG, in points. `icer_core/export/figures` draws the same figures in matplotlib.

import { fill } from "shared/dom.js";

export const [SIZE, SMALL] = [8, 7];
export const [INK, MUTED] = ["#1b2230", "#566070"];
const FONT = "Arial, Helvetica, sans-serif";
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu;
const ruler = document.createElement("canvas").getContext("2d");

export const short = (number) => Math.round(100 * number) / 100;

export function shape(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes))
    if (value != null) element.setAttribute(name, typeof value === "number" ? short(value) : value);
  return fill(element, children);
}

/** `description` stands in for the picture, for those who cannot see it. */
export function drawing(description, width, height, ...children) {
  [width, height] = [Math.ceil(width), Math.ceil(height)];
  const size = { width: `${width}pt`, height: `${height}pt`, viewBox: `0 0 ${width} ${height}` };
  const type = { "font-family": FONT, "font-size": SIZE, fill: INK };
  const meaning = { role: "img", "aria-label": description };
  const paper = box(0, 0, width, height, "#fff");
  return shape("svg", { ...size, ...type, ...meaning }, paper, children);
}

export const box = (x, y, width, height, colour, more) =>
  shape("rect", { x, y, width, height, fill: colour, ...more });

export const stroke = (d, colour = INK, width = 0.6) =>
  shape("path", { d, fill: "none", stroke: colour, "stroke-width": width });

export const segment = (x, y, dx, dy) => `M${short(x)} ${short(y)}l${short(dx)} ${short(dy)}`;

/** `y` is the middle of the letters. Editors ignore a baseline that is set by an attribute. */
export function text(x, y, content, { size = SIZE, anchor, bold, upright, ...more } = {}) {
  const type = { "font-size": size, "text-anchor": anchor, "font-weight": bold ? "bold" : null };
  const transform = upright ? `rotate(-90 ${short(x)} ${short(y)})` : null;
  return shape("text", { x, y: y + 0.35 * size, transform, ...type, ...more }, String(content));
}

/** Of the widest. */
export function widthOf(texts, size = SIZE, bold = false) {
  ruler.font = `${bold ? "bold " : ""}100px ${FONT}`;
  return Math.max(0, ...texts.map((content) => (ruler.measureText(content).width * size) / 100));
}

/** A user's name, shortened in the middle, with nothing that XML forbids. */
export function plain(name, most = 32) {
  const letters = [...String(name).replace(UNPRINTABLE, "\ufffd")];
  if (letters.length > most) letters.splice(most - 9, letters.length - most + 1, "\u2026");
  return letters.join("");
}

/** An axis at `y`. Each of the `ticks` is `[x, label]`. */
export function bottomAxis(left, width, y, ticks, title) {
  const marks = ticks.map(([x]) => segment(x, y, 0, 3.5)).join("");
  return [
    stroke(segment(left, y, width, 0) + marks),
    ticks.map(([x, label]) => text(x, y + 10, label, { anchor: "middle" })),
    text(left + width / 2, y + (ticks.length ? 23 : 11), title, { anchor: "middle" }),
  ];
}

/** An axis at `x`. Each of the `ticks` is `[y, label]`. */
export function leftAxis(x, top, height, ticks, title) {
  const marks = ticks.map(([y]) => segment(x, y, -3.5, 0)).join("");
  return [
    stroke(segment(x, top, 0, height) + marks),
    ticks.map(([y, label]) => text(x - 6, y, label, { anchor: "end" })),
    text(x - (ticks.length ? 27 : 11), top + height / 2, title, { anchor: "middle", upright: true }),
  ];
}
