// Editing a job's clusters. Each edit starts a new job, and opens it.

import { el, fill, setText } from "shared/dom.js";
import { counted, listed } from "shared/format.js";
import { clusterName } from "shared/subject.js";
import { clusterTag } from "shared/widgets.js";
import { jobStarter } from "./api.js";
import { actionButton, attempt, errorBox } from "./controls.js";

const PARTS = [2, 3, 4, 5, 6, 7, 8, "auto"];
const LONGEST_NAME = 200; // as the service allows

/** The clusters that are selected, on the map or in the list. */
function clusterSelection() {
  const [clusters, listeners] = [new Set(), []];
  const changed = () => listeners.forEach((listener) => listener());
  const selection = {
    clusters,
    onChange: (listener) => listeners.push(listener),
    toggle(cluster) {
      if (!clusters.delete(cluster)) clusters.add(cluster);
      changed();
    },
    clear() {
      clusters.clear();
      changed();
    },
    checkbox(cluster) {
      const onchange = () => selection.toggle(cluster);
      const box = el("input", { type: "checkbox", "aria-label": `Select cluster ${cluster}`, onchange });
      listeners.push(() => (box.checked = clusters.has(cluster)));
      return box;
    },
  };
  return selection;
}

/** With the job's data set gone, only names can change. */
export function clusterEditor(job, findings, signal) {
  const edit = jobStarter(signal, `jobs/${job.id}/edits`);
  const selection = clusterSelection();
  const selected = () => [...selection.clusters].sort((a, b) => a - b);
  const errors = errorBox();
  const parts = el("select", { "aria-label": "Parts of a split" }, PARTS.map((count) => el("option", count)));
  const merge = actionButton("button", "Merge", errors, () => edit({ merge: [selected()] }));
  const split = actionButton("button", "Split", errors, () =>
    edit({ split: Object.fromEntries(selected().map((cluster) => [cluster, PARTS[parts.selectedIndex]])) }),
  );
  const drop = actionButton("button", "Drop", errors, () => edit({ drop: selected() }));
  const clear = el("button.small", { type: "button", onclick: () => (name.focus(), selection.clear()) }, "Clear");
  const naming = namingForm(findings.clusters, errors, edit);
  const name = el("button", { type: "button", onclick: () => naming.open(selected()) }, "Name\u2026");
  const status = el("span.muted", { role: "status" });
  const isApplied = findings.reproduction.length > 0;
  const canRefit = Boolean(job.dataset_id) && !isApplied;
  const whyNot = isApplied ? "This job applied another's model" : "The job's data set is deleted";
  const hint = canRefit
    ? "Click clusters' numbers on the map, or tick them in the list. An edit makes a new job, and this one stays."
    : `${whyNot}, so its clusters can only be named.`;

  function update() {
    const { size } = selection.clusters;
    merge.disabled = size < 2;
    split.disabled = parts.disabled = drop.disabled = size === 0;
    clear.hidden = size === 0;
    setText(status, size ? `${counted(size, "cluster")} selected: ${listed(selected())}` : hint);
    setText(errors, "");
  }
  selection.onChange(update);
  update();
  const refitting = canRefit && [merge, el("span.row.split", split, el("span.muted", "into"), parts), drop];
  const bar = el("div.row", { role: "group", "aria-label": "Edit the clusters" }, refitting, name, clear, status);
  return { selection, element: el("div.stack.editor.screen-only", bar, naming.element, errors) };
}

/** `open(clusters)` shows a field for each of these, or for all if there are none. What was typed stays. */
function namingForm(clusters, errors, edit) {
  const fields = clusters.map(({ cluster }) => {
    const attributes = { value: clusterName(cluster), maxlength: LONGEST_NAME, autocomplete: "off" };
    const input = el("input", { ...attributes, "aria-label": `Name of cluster ${cluster}` });
    return { cluster, input, label: el("label.inline", clusterTag(cluster), input) };
  });
  const isChanged = ({ input }) => input.value.trim() !== input.defaultValue;
  const list = el("div.fields.names");
  const save = el("button.primary", "Save names");
  const buttons = el("div.row", save, el("button", { type: "reset" }, "Cancel"));
  const element = el("form.stack", { hidden: true, onreset: () => (element.hidden = true) }, list, buttons);
  element.onsubmit = attempt(save, errors, async () => {
    const changed = fields.filter(isChanged);
    if (changed.length) await edit({ names: Object.fromEntries(changed.map(({ cluster, input }) => [cluster, input.value])) });
    else element.hidden = true;
  });
  function open(chosen) {
    const shown = fields.filter((field) => !chosen.length || chosen.includes(field.cluster) || isChanged(field));
    fill(list, shown.map((field) => field.label));
    element.hidden = false;
    shown[0].input.focus();
  }
  return { element, open };
}

/** A button for each K. The job's own is marked, unless its clusters have been edited since. */
export function resolutionChooser(job, { resolution_tree, clusters }, signal) {
  const edit = jobStarter(signal, `jobs/${job.id}/edits`);
  const errors = errorBox();
  const sizes = String(clusters.map(({ size }) => size));
  const buttons = resolution_tree.map(({ n_clusters, sizes: own }) => {
    const button = actionButton("button.small", n_clusters, errors, () => edit({ resolution: n_clusters }));
    button.ariaLabel = `Take K = ${n_clusters}`;
    if (String(own) === sizes) Object.assign(button, { disabled: true, ariaCurrent: "true" });
    return button;
  });
  return el("div.stack.screen-only", el("div.row.resolutions", el("span.muted", "Take K ="), buttons), errors);
}

export function alternativeAdopter(job, signal) {
  const edit = jobStarter(signal, `jobs/${job.id}/edits`);
  return (alternative) => {
    const errors = errorBox();
    const button = actionButton("button", "Take it", errors, () => edit({ alternative }));
    return el("div.stack.screen-only", el("div.row", button), errors);
  };
}
