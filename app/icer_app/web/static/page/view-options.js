// The training options that go by view: each step of its recipe, its weight and its number of features.

import { el, fill, setText } from "shared/dom.js";
import { disclosure, viewTag } from "shared/widgets.js";
import { get } from "./api.js";
import { button } from "./decisions.js";
import { pointerReleased } from "./focus.js";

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

/**
 * They begin as in the `earlier` options. What is set for a view stays while the files are read again,
 * as `datasetId()` has them if their data set is gone.
 */
export function viewOptions(schemas, signal, datasetId, earlier = {}) {
  const chosen = new Map(VIEW_OPTIONS.map((option) => [option, new Map(Object.entries(earlier[option] ?? {}))]));
  let dataset = null;
  let blocks = new Map(); // by view
  let asking = new AbortController();
  const list = el("div.stack", { onchange: () => pointerReleased().then(showRecipes) });
  const element = disclosure("Preparation and weight of each view", list);
  element.classList.add("view-options");
  element.open = [...chosen.values()].some((byView) => byView.size);

  function control(option, view) {
    const [{ title, choices, blank = "auto" }, byView] = [OPTIONS[option], chosen.get(option)];
    const attributes = {
      "aria-label": `${title} of ${view === EVERY_VIEW ? "every view" : view}`,
      title: schemas.get(option).description,
      oninput: ({ target }) => (target.value.trim() ? byView.set(view, target.value.trim()) : byView.delete(view)),
    };
    const choice = ([value, text]) => el("option", { value, selected: value === byView.get(view) }, text);
    return choices
      ? el("select", attributes, [["", blank], ...Object.entries(choices)].map(choice))
      : el("input", { ...attributes, value: byView.get(view), placeholder: blank, autocomplete: "off" });
  }

  /** A view's controls. Its recipe stands in words below them, and in the `line` that its preview shows. */
  function block(title, view) {
    const options = VIEW_OPTIONS.filter((option) => view !== EVERY_VIEW || !OPTIONS[option].onlyByName);
    const controls = new Map(options.map((option) => [option, control(option, view)]));
    const fields = [...controls].map(([option, own]) => el("label.field", OPTIONS[option].title, own));
    const [below, inPreview] = [el("p.muted", { role: "status" }), el("span")];
    const change = button("Change", `Change the preparation of ${view}`, () => {
      element.open = true;
      controls.get(options[0]).focus();
    });

    /** A step that is left blank says what it comes to in the `recipe`. */
    function tell(words, recipe) {
      for (const own of [below, inPreview]) setText(own, words);
      for (const [option, own] of controls) {
        const { step, choices } = OPTIONS[option];
        if (!step) continue;
        const auto = recipe && !own.value ? `auto: ${choices?.[recipe[step]] ?? recipe[step] ?? "none"}` : "auto";
        if (choices) setText(own.options[0], auto);
        else own.placeholder = auto;
      }
    }
    const fieldset = el("fieldset", el("legend", title), el("div.fields", fields), below);
    return { fieldset, line: el("p.muted", inPreview, " ", change), tell };
  }

  function show(given) {
    dataset = given;
    blocks = new Map(dataset.views.map(({ name }, v) => [name, block(viewTag(name, v), name)]));
    const all = [...blocks.values(), block("Every view that has no setting of its own", EVERY_VIEW)];
    fill(list, all.map(({ fieldset }) => fieldset));
    showRecipes();
  }

  /** One step that is overruled may change the others, so the service works out each recipe anew. */
  async function showRecipes() {
    asking.abort();
    asking = new AbortController();
    const own = AbortSignal.any([signal, asking.signal]);
    const steps = set().filter(([option]) => OPTIONS[option].step);
    let recipes = dataset.previews.map((preview) => preview.recipe);
    try {
      if (steps.length) {
        for (const { tell } of blocks.values()) tell("Preparation: being worked out…");
        const query = new URLSearchParams(steps.map(([option, values]) => [option, JSON.stringify(values)]));
        ({ recipes } = await get(`datasets/${await datasetId()}/recipes?${query}`, own));
      }
    } catch (error) {
      if (!own.aborted) for (const { tell } of blocks.values()) tell(`Preparation: not known. ${error.message}`);
      return;
    }
    dataset.views.forEach(({ name }, v) => {
      const isLeftOut = Number(chosen.get("view_weights").get(name)) === 0;
      const words = `Preparation: ${recipes[v]?.words ?? "decided by the fit"}.`;
      blocks.get(name).tell(isLeftOut ? `${words} Its weight of 0 leaves it out.` : words, recipes[v]);
    });
  }

  /** Each option that is set, with its values by view. */
  function set() {
    const applies = ([view]) => view === EVERY_VIEW || blocks.has(view);
    const used = [...chosen].map(([option, byView]) => [option, [...byView].filter(applies)]);
    return used.filter(([, pairs]) => pairs.length).map(([option, pairs]) => [option, Object.fromEntries(pairs)]);
  }

  return { element, show, set, recipeOf: (view) => blocks.get(view).line };
}
