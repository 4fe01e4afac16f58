// How well each view can be estimated from the others.

import { el } from "shared/dom.js";
import { rounded, whole } from "shared/format.js";
import { recordsButton } from "shared/saving.js";
import { card, table, viewTag } from "shared/widgets.js";

export function imputationCard({ imputation_errors: errors }) {
  if (errors.every((view) => view.error === null)) return null;
  const rows = errors.map(({ view, n_rows, error, mean_error, neighbours_error }, v) => [
    [
      viewTag(view, v),
      error !== null && error >= mean_error && el("span.badge.caution", "no better than the mean"),
    ],
    el("strong", rounded(error)),
    rounded(mean_error),
    rounded(neighbours_error),
    whole(n_rows),
  ]);
  const headings = ["View", ">ICER", ">Column means", ">Nearest neighbours", ">Held-out rows"];
  const fields = ["view", "n_rows", "error", "mean_error", "neighbours_error"];
  const actions = recordsButton("imputation-errors", errors, fields);
  const about =
    "The root mean squared error when a view is estimated from the others, on held-out rows and in the " +
    "view's own units, beside two simple rivals. Lower is better.";
  return card({ title: "Imputing missing views", about, actions }, table("Errors", headings, rows));
}
