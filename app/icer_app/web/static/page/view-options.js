// The training options that go by view: each step of its recipe, its weight and its number of features.

import { el, fill } from "shared/dom.js";
import { disclosure, viewTag } from "shared/widgets.js";

const EVERY_VIEW = "*";

/** `step` is the option's key in a recipe, and `choices` say its values in words. */
const OPTIONS = {
  view_kinds: {
    title: "Kind",
    step: "kind",
    onlyByName: true,
    choices: { continuous: "continuous", counts: "counts", binary: "zeros and ones", text: "counts of words", mixed: "mixed" },
  },
  view_depths: {
    title: "Depth or loading",
    step: "depth",
    choices: { none: "kept", ratios: "removed by ratios", totals: "removed by totals" },
  },
  view_transforms: { title: "Transform", step: "transform", choices: { none: "none", roots: "square roots", logs: "logs" } },
  view_gaps: {
    title: "Gaps",
    step: "gaps",
    choices: { random: "missing at random", low: "below detection", mean: "the feature's mean" },
  },
  view_gap_marks: { title: "Number that marks a gap", step: "gap_mark" },
  view_weights: { title: "Weight", onlyByName: true, blank: "auto; 0 leaves it out" },
  top_features: { title: "Most variable features", blank: "all" },
};

export const VIEW_OPTIONS = Object.keys(OPTIONS);

/** They begin as in the `earlier` options. What is set for a view stays while the files are read again. */
export function viewOptions(schemas, earlier = {}) {
  const chosen = new Map(VIEW_OPTIONS.map((option) => [option, new Map(Object.entries(earlier[option] ?? {}))]));
  let names = [EVERY_VIEW];
  const blocks = el("div.stack");
  const element = disclosure("Preparation and weight of each view", blocks);
  element.classList.add("view-options");
  element.open = [...chosen.values()].some((byView) => byView.size);

  function field(option, view, recipe) {
    const { title, step, choices, blank } = OPTIONS[option];
    const [byView, found] = [chosen.get(option), recipe?.[step]];
    const auto = blank ?? (recipe ? `auto: ${choices?.[found] ?? found ?? "none"}` : "auto");
    const attributes = {
      "aria-label": `${title} of ${view === EVERY_VIEW ? "every view" : view}`,
      title: schemas.get(option).description,
      oninput: ({ target }) => (target.value.trim() ? byView.set(view, target.value.trim()) : byView.delete(view)),
    };
    const choice = ([value, text]) => el("option", { value, selected: value === byView.get(view) }, text);
    const control = choices
      ? el("select", attributes, [["", auto], ...Object.entries(choices)].map(choice))
      : el("input", { ...attributes, value: byView.get(view), placeholder: auto, autocomplete: "off" });
    return el("label.field", title, control);
  }

  function block(title, view, recipe) {
    const options = VIEW_OPTIONS.filter((option) => view !== EVERY_VIEW || !OPTIONS[option].onlyByName);
    const fields = options.map((option) => field(option, view, recipe));
    return el("fieldset", el("legend", title), el("div.fields", fields));
  }

  function show({ views, previews }) {
    names = [EVERY_VIEW, ...views.map((view) => view.name)];
    const own = views.map(({ name }, v) => block(viewTag(name, v), name, previews[v]?.recipe));
    fill(blocks, own, block("Every view that has no setting of its own", EVERY_VIEW));
  }

  /** Each option that is set, with its values by view. */
  function set() {
    const ofTheseViews = ([option, byView]) => [option, [...byView].filter(([view]) => names.includes(view))];
    const used = [...chosen].map(ofTheseViews).filter(([, pairs]) => pairs.length);
    return used.map(([option, pairs]) => [option, Object.fromEntries(pairs)]);
  }

  return { element, show, set };
}

/** Takes the user to the controls of the view with this number. */
export function goToViewOptions(v) {
  const element = document.querySelector(".view-options");
  element.open = true;
  element.querySelectorAll("fieldset")[v].querySelector("select").focus();
}
