// Each view's share, with its interval.

import { viewColour } from "shared/colours.js";
import { percent } from "shared/format.js";
import { INK, bottomAxis, box, drawing, plain, segment, stroke, text, widthOf } from "figures/svg.js";

const [WIDTH, ROW, TOP, BELOW] = [240, 18, 8, 34];

export function sharesFigure(contributions) {
  const names = contributions.map((view) => plain(view.name));
  const [left, height] = [widthOf(names) + 14, ROW * names.length + 4];
  const most = 1.02 * Math.max(0.01, ...contributions.flatMap((c) => [c.share, c.interval[1]]));
  const x = (share) => left + (WIDTH * share) / most;
  const step = [0.01, 0.02, 0.05, 0.1, 0.2].find((size) => most < 6 * size);
  const ticks = Array.from({ length: most / step + 1 }, (_, i) => [x(i * step), percent(i * step)]);
  const rows = contributions.map(({ share, interval }, v) => {
    const [y, [low, high]] = [TOP + 2 + ROW * (v + 0.5), interval.map(x)];
    const caps = segment(low, y - 2.5, 0, 5) + segment(high, y - 2.5, 0, 5);
    return [
      text(left - 4, y, names[v], { anchor: "end" }),
      box(left, y - 6, x(share) - left, 12, viewColour(v)),
      stroke(segment(low, y, high - low, 0) + caps, INK, 0.8),
      text(Math.max(high, x(share)) + 4, y, percent(share, 1)),
    ];
  });
  return drawing(
    "Each view's share",
    left + WIDTH + 44,
    TOP + height + BELOW,
    rows,
    stroke(segment(left, TOP, 0, height)),
    bottomAxis(left, WIDTH, TOP + height, ticks, "Share in the clustering, with its 95% interval"),
  );
}
