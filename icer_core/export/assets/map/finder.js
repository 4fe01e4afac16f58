// Finding a sample by its ID.

import { viewColour } from "shared/colours.js";
import { el, fill } from "shared/dom.js";
import { fixed, percent, whole } from "shared/format.js";
import { clusterTitle } from "shared/subject.js";
import { bar, named, table, viewTag } from "shared/widgets.js";

const MOST_LISTED = 12;

/**
 * `mark(index)` rings a sample on the map, and `pick(index)` shows one that was clicked there.
 * The page's `service` can `search(text, limit)` all samples, and give `sharesOf(id)` any.
 */
export function sampleFinder({ scatter, dataset }, mark, service) {
  if (!scatter.sample_ids) return namelessSamples(scatter, dataset, mark);
  const placeholder = scatter.sample_ids[0];
  const field = el("input", { type: "search", placeholder, oninput: () => find(field.value) });
  const found = el("div.stack.sample", { role: "status" });
  const held = [
    ...scatter.sample_ids.map((sample_id, i) => {
      return { sample_id, label: scatter.labels[i], confidence: scatter.confidence[i] };
    }),
    ...scatter.unlabelled.map((sample_id) => ({ sample_id, label: -1 })),
    ...scatter.dropped.map((sample_id) => ({ sample_id, label: -1, confidence: 1 })),
  ];
  const holdsAll = held.length === dataset.n_samples;
  let turn = 0;

  async function find(typed) {
    const [mine, text] = [++turn, typed.trim()];
    mark(-1);
    fill(found);
    if (!text) return;
    try {
      const search = holdsAll || !service ? (...given) => searchIn(held, ...given) : service.search;
      const { samples, more } = await search(text, MOST_LISTED + 1);
      if (mine === turn) showMatches(text, samples, more);
    } catch (error) {
      if (mine === turn) fill(found, el("p.muted", error.message));
    }
  }

  /** Only the sample that was asked for is shown. Others are offered. */
  function showMatches(text, samples, more) {
    const same = samples.filter(({ sample_id }) => sample_id.toLowerCase() === text.toLowerCase());
    const exact = same.find(({ sample_id }) => sample_id === text) ?? (same.length === 1 && same[0]);
    const others = samples.filter((sample) => sample !== exact);
    const none =
      holdsAll || service
        ? "No sample has that ID."
        : `This report holds ${whole(held.length)} of the samples, and none with that ID. The file of labels has all.`;
    const offers = others.map(({ sample_id }) => {
      const onclick = () => (field.focus(), find((field.value = sample_id)));
      return el("li", el("button.small", { type: "button", onclick }, named(sample_id)));
    });
    const label = "IDs that contain it";
    fill(
      found,
      exact ? details(exact) : el("p.muted", none),
      offers.length > 0 && [
        el("p.muted", `${exact ? "Other " : ""}${label}${more ? ", among more" : ""}:`),
        el("ul.row.offers", { "aria-label": label }, offers),
      ],
    );
  }

  function details({ sample_id, label, confidence }) {
    const name = el("strong", named(sample_id));
    if (label < 0 && confidence > 0) return el("p", name, " was in a cluster that has been dropped.");
    if (label < 0) return el("p", name, " is in no cluster, since it has none of the views in use.");
    const index = scatter.sample_ids.indexOf(sample_id);
    mark(index);
    const place = placeText(label, confidence);
    if (index >= 0) return [el("p", name, place), sharesTable(scatter.shares[index], dataset)];
    const later = el("div");
    const onclick = () =>
      service.sharesOf(sample_id).then((shares) => sharesTable(shares, dataset), (error) => el("p.muted", error.message))
        .then((shown) => fill(later, shown));
    fill(later, el("button.small", { type: "button", onclick }, "Show its shares"));
    return [el("p", name, place, " It is not among those on the map."), later];
  }

  function pick(index) {
    turn++;
    field.value = scatter.sample_ids[index];
    fill(found, details(held[index]));
  }

  return { elements: [el("label.inline.screen-only", "Find a sample", field), found], pick };
}

/** A report without samples has nothing to search, but a click still shows a point's shares. */
function namelessSamples(scatter, dataset, mark) {
  const hint = el("p.muted.screen-only", "Click a point to see each view's share in that sample.");
  const found = el("div.stack.sample", { role: "status" }, hint);
  function pick(index) {
    mark(index);
    const place = placeText(scatter.labels[index], scatter.confidence[index]);
    fill(found, el("p", "This sample", place), sharesTable(scatter.shares[index], dataset));
  }
  return { elements: [found], pick };
}

const placeText = (label, confidence) =>
  ` is in cluster ${clusterTitle(label)}, with confidence ${fixed(confidence)}.`;

function sharesTable(shares, dataset) {
  const rows = shares.map((share, v) => [
    viewTag(dataset.views[v].name, v),
    bar(share, percent(share), { colour: viewColour(v) }),
  ]);
  return table("The sample's own shares", ["View", "Share in this sample"], rows);
}

/** As the service searches: the exact ID, and then the shortest that hold the text. */
function searchIn(samples, text, limit) {
  const part = text.toLowerCase();
  const rank = ({ sample_id }) => (sample_id === text ? 0 : sample_id.length);
  const matches = samples.filter(({ sample_id }) => sample_id.toLowerCase().includes(part));
  matches.sort((a, b) => rank(a) - rank(b));
  return { samples: matches.slice(0, limit), more: matches.length > limit };
}
