// Whether the clusters differ in survival.

import { el } from "shared/dom.js";
import { shownFigure } from "shared/figures.js";
import { counted, distinctly, joined, pValue, smallP, whole } from "shared/format.js";
import { csvButton, saveButton, saveCsv } from "shared/saving.js";
import { withNames } from "shared/subject.js";
import { card, clusterTag, listItems, named, table } from "shared/widgets.js";

const RATIO = ["hazard_ratio", "low", "high", "p_value"];
const RATIO_HEADINGS = [">Hazard ratio", ">95% interval", ">p", ">Proportional, p"];

/** `chooser` is the page's form that asks for other columns, and `query` names those that it got. */
export function survivalCard({ survival }, figures, { chooser, query } = {}) {
  const title = "Survival";
  if (!survival) {
    const about = "Kaplan-Meier curves, the log-rank test and hazard ratios need no new fit.";
    return chooser && card({ title, about }, chooser);
  }
  const { curves, hazard_ratios, covariate_ratios, reference, columns, notes, p_value } = survival;
  const ratioOf = (k) => hazard_ratios.find((ratio) => ratio.cluster === k);
  const time = distinctly(curves.map((curve) => curve.median));
  const rows = curves.map(({ cluster, n_samples, n_events, median, median_interval: [low, high] }) => [
    clusterTag(cluster),
    whole(n_samples),
    whole(n_events),
    median === null ? "not reached" : time(median),
    high === null && low !== null ? `${time(low)} or more` : [...new Set([time(low), time(high)])].join(" to "),
    ...(cluster === reference ? ["reference", "", "", ""] : ratioCells(ratioOf(cluster))),
  ]);
  const headings = ["Cluster", ">Samples", ">Events", ">Median", ">95% interval", ...RATIO_HEADINGS];
  const others = covariate_ratios.map((ratio) => [
    named(ratio.covariate),
    ratio.level === null ? "per unit" : [named(ratio.level), " against ", named(ratio.reference)],
    ...ratioCells(ratio),
  ]);

  const tested = hazard_ratios.some((ratio) => ratio.too_few) ? "the clusters that are large enough" : "all clusters";
  const test = p_value === null ? "" : ` The log-rank test over ${tested} gives ${pValue(p_value)}.`;
  const adjusted = columns.covariates.map((name, i) => [
    i ? ", " : " The hazard ratios are adjusted for ",
    named(name),
  ]);
  const about = [
    [`${counted(survival.n_events, "event")} in ${counted(survival.n_samples, "sample")}, by `],
    [named(columns.time), " and ", named(columns.event), `.${test} A tick marks a censored sample.`],
    adjusted.length > 0 && [adjusted, "; the curves and the test are not."],
  ];
  const figure =
    curves.length > 0 && shownFigure(figures, "survival", `Survival curves of ${counted(curves.length, "cluster")}`, query);
  const actions = [
    figure.buttons,
    saveButton("survival.csv", "CSV", () => saveCsv("survival", clusterRows(survival, ratioOf))),
    csvButton("survival-curves", () => curveRows(curves), "Curves"),
  ];
  return card(
    { title, about, actions },
    figure.element,
    curves.length > 0 && table("Survival by cluster", headings, rows),
    others.length > 0 && table("Covariates", ["Covariate", "Contrast", ...RATIO_HEADINGS], others),
    proportionalityText(survival),
    notes.length > 0 && el("div.notice", el("ul", listItems(notes))),
    chooser,
  );
}

function proportionalityText({ proportionality }) {
  if (!proportionality.length) return null;
  const tests = proportionality.map(({ covariate, p_value }) => [`${pValue(p_value)} for `, covariate === null ? "the clusters" : named(covariate)]);
  return el("p.muted", "The test of proportional hazards gives ", joined(tests), ". A small p says that a ratio changes with time.");
}

function ratioCells({ hazard_ratio, low, high, p_value, too_few, proportional_p_value }) {
  if (too_few) return ["too few to judge", "", "", ""];
  if (hazard_ratio === null) return ["no estimate", "", "", ""];
  const format = distinctly([low, hazard_ratio, high]);
  return [format(hazard_ratio), `${format(low)} to ${format(high)}`, smallP(p_value), smallP(proportional_p_value)];
}

/** As the service's own CSV. */
function clusterRows({ curves, reference, p_value }, ratioOf) {
  const header = [
    ...["cluster", "n_samples", "n_events", "median", "median_low", "median_high", "hazard_ratio"],
    ...["hazard_ratio_low", "hazard_ratio_high", "p_value", "reference", "log_rank_p_value", "too_few"],
  ];
  const rows = curves.map(({ cluster, n_samples, n_events, median, median_interval }) => {
    const ratio = RATIO.map((key) => (ratioOf(cluster) ?? { hazard_ratio: 1 })[key]);
    const tooFew = ratioOf(cluster)?.too_few ?? false;
    return [cluster, n_samples, n_events, median, ...median_interval, ...ratio, reference, p_value, tooFew];
  });
  const proportional = ["proportional_p_value", ...curves.map(({ cluster }) => ratioOf(cluster)?.proportional_p_value)];
  return withNames([header, ...rows]).map((row, i) => [...row, proportional[i]]);
}

function curveRows(curves) {
  const fields = ["time", "survival", "low", "high", "at_risk", "censored"];
  const rowsOf = (curve) => curve.time.map((_, i) => [curve.cluster, ...fields.map((f) => curve[f][i])]);
  return [["cluster", ...fields], ...curves.flatMap(rowsOf)];
}
