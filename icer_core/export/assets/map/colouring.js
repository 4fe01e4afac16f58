// The ways to colour the map, and the controls that choose among them.

import { clusterColour } from "shared/colours.js";
import { el, fill } from "shared/dom.js";
import { featureScale, scaleFor } from "map/scales.js";
import { named, swatch } from "shared/widgets.js";

export const byCluster = ({ labels }) => ({ colour: (i) => clusterColour(labels[i]), keys: [] });

/**
 * `onChange(colouring)` hears of each choice, whose `name` is what the printed map takes as colour_by.
 * On the page, `featureFinder(onFound)` gives the `elements` that find a feature, and can `clear` them.
 */
export function colourChooser({ scatter, dataset }, onChange, featureFinder) {
  const ways = colourings(scatter, dataset.views.map((view) => view.name));
  const legend = el("ul.legend", { "aria-label": "Colours" });
  const list = el("select", { onchange: choose }, ways.map(({ title }) => el("option", title)));
  const featureOption = el("option");

  function show(colouring) {
    fill(legend, colouring.keys.map(([colour, text]) => el("li.tag", swatch(colour), named(text))));
    onChange(colouring);
  }
  function choose() {
    const { name, make } = ways[list.selectedIndex];
    featureOption.remove();
    finder?.clear();
    show({ name, ...make() });
  }
  const finder = featureFinder?.(({ view, feature, is_logged, values }) => {
    list.append(fill(featureOption, `${feature} (${view})${is_logged ? ", log" : ""}`));
    featureOption.selected = true;
    show({ name: `${view}:${feature}`, ...featureScale(values) });
  });
  const controls = el("div.row.colouring.screen-only", el("label.inline", "Colour by", list), finder?.elements);
  return { controls, legend };
}

function colourings(scatter, views) {
  const { confidence, missing, annotations } = scatter;
  const lacks = (lacking) =>
    lacking.length ? `lacks ${lacking.map((v) => views[v]).join(", ")}` : "has all views";
  return [
    { title: "Cluster", make: () => byCluster(scatter) },
    { title: "Confidence", name: "confidence", make: () => ({ ...scaleFor(confidence), text: undefined }) },
    missing && { title: "Missing views", name: "missing views", make: () => scaleFor(missing.map(lacks)) },
    ...Object.entries(annotations).map(([name, values]) => ({ title: name, name, make: () => scaleFor(values) })),
  ].filter(Boolean);
}
