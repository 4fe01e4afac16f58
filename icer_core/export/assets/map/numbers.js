// The clusters' numbers on the map, each in a disc that covers no other. Lengths are in pixels.

import { clusterColour } from "shared/colours.js";

const [DISC, SMALL_DISC, MOST_LARGE_DISCS] = [22, 16, 30];
const [GOLDEN_ANGLE, MOST_STEPS] = [2.4, 2000];
const INK = "#1b2230";

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const quantile = (values, part) => values.toSorted((a, b) => a - b)[Math.floor(part * values.length)];

/** `groups` has each cluster's points. A number that has no room at the `middle` stands beside it. */
export function placeNumbers(groups, { width, height }) {
  const size = groups.length <= MOST_LARGE_DISCS ? DISC : SMALL_DISC;
  const numbers = [];
  const isInside = ({ x, y }) => Math.min(x, y, width - x, height - y) > size / 2;
  const isFree = (place) => numbers.every((other) => distance(place, other) > size + 2);
  for (const { cluster, points } of groups.toSorted((a, b) => b.points.length - a.points.length)) {
    const median = { x: quantile(points.map((p) => p.x), 0.5), y: quantile(points.map((p) => p.y), 0.5) };
    const middle = points.reduce((best, point) => (distance(point, median) < distance(best, median) ? point : best));
    const wouldHide = quantile(points.map((point) => distance(point, median)), 0.8) < size / 2;
    let place;
    for (let step = 0; step < MOST_STEPS; step++) {
      const [radius, angle] = [(wouldHide ? size : 0) + (size / 3) * Math.sqrt(step), GOLDEN_ANGLE * step];
      place = { x: middle.x + radius * Math.sin(angle), y: middle.y - radius * Math.cos(angle) };
      if (isInside(place) && isFree(place)) break;
    }
    numbers.push({ cluster, middle, size, ...place });
  }
  return numbers;
}

export const numberAt = (numbers, place) => numbers.find((number) => distance(number, place) <= number.size / 2);

export function drawNumbers(ctx, numbers, selected) {
  ctx.save();
  Object.assign(ctx, { strokeStyle: INK, lineWidth: 1, textAlign: "center", textBaseline: "middle" });
  ctx.beginPath();
  for (const { middle, x, y } of numbers) {
    ctx.moveTo(middle.x, middle.y);
    ctx.lineTo(x, y);
  }
  ctx.stroke();
  for (const { cluster, size, x, y } of numbers) {
    const [fillStyle, ink] = selected.has(cluster) ? [INK, "#fff"] : ["#fff", INK];
    const font = `600 ${Math.round(0.55 * size)}px ${Chart.defaults.font.family}`;
    Object.assign(ctx, { font, fillStyle, strokeStyle: clusterColour(cluster), lineWidth: 1.5 });
    ctx.beginPath();
    ctx.arc(x, y, size / 2, 0, 2 * Math.PI);
    ctx.fill();
    ctx.stroke();
    ctx.fillStyle = ink;
    ctx.fillText(cluster, x, y + 0.5);
  }
  ctx.restore();
}
