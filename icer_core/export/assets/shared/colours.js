// Clusters, views and an annotation's levels have different palettes, so that none is taken for
// another. `icer_core/export/figures/colours.py` has the same.

const CLUSTER_COLOURS = (
  "#4269d0 #efb118 #ff725c #6cc5b0 #3ca951 #ff8ab7 #a463f2 #97bbf5 #9c6b4e #9498a0 " +
  "#b5173a #0b6e6e #b4cf3c #5b2a86 #17b8dc #d63fb0 #6b7416 #f5c39a #1d2f5e #cdb4f0"
).split(" ");
const VIEW_COLOURS = "#0f7b8a #d9730d #7048a8 #b8336a #5c8a1f #24488f #8a6d1d #55606e".split(" ");
const LEVEL_COLOURS =
  "#332288 #e69f00 #44aa99 #cc6677 #88ccee #117733 #ddcc77 #882255 #0072b2 #999933 #d55e00 #aa4499".split(" ");

export const ACCENT = "#2f55c4";
export const GREY = "#7b8494";

// Past the palette, hues step by the golden angle, which keeps neighbours apart.
const fromPalette = (palette, lightness) => (index) =>
  palette[index] ?? hex(Math.round(index * 137.5) % 360, (lightness + 8 * (index % 3)) / 100);

/** From HSL with a saturation of 61%, as in Python. */
function hex(hue, lightness) {
  const reach = 0.61 * Math.min(lightness, 1 - lightness);
  const channels = [0, 8, 4].map((offset) => {
    const turn = (offset + hue / 30) % 12;
    return lightness - reach * Math.max(-1, Math.min(turn - 3, 9 - turn, 1));
  });
  return `#${channels.map((part) => Math.round(255 * part).toString(16).padStart(2, "0")).join("")}`;
}

export const levelColour = fromPalette(LEVEL_COLOURS, 35);
export const clusterColour = fromPalette(CLUSTER_COLOURS, 42);
export const viewColour = fromPalette(VIEW_COLOURS, 28);
