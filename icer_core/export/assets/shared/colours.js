// Clusters and views have different palettes, so that one is not taken for the other.

const CLUSTER_COLOURS = [
  "#4269d0",
  "#efb118",
  "#ff725c",
  "#6cc5b0",
  "#3ca951",
  "#ff8ab7",
  "#a463f2",
  "#97bbf5",
  "#9c6b4e",
  "#9498a0",
];
const VIEW_COLOURS = [
  "#0f7b8a",
  "#d9730d",
  "#7048a8",
  "#b8336a",
  "#5c8a1f",
  "#24488f",
  "#8a6d1d",
  "#55606e",
];

export const ACCENT = "#2f55c4";
export const GREY = "#7b8494";

// Past the palette, hues step by the golden angle, which keeps neighbours apart.
const fromPalette = (palette, lightness) => (index) =>
  palette[index] ?? `hsl(${Math.round(index * 137.5) % 360}, 60%, ${lightness + 8 * (index % 3)}%)`;

export const clusterColour = fromPalette(CLUSTER_COLOURS, 42);
export const viewColour = fromPalette(VIEW_COLOURS, 28);
