// The first view: files go in, and are read again whenever they or the reading options change.

import { el, fill } from "shared/dom.js";
import { card } from "shared/widgets.js";
import { erase, get, patch, post } from "./api.js";
import { heading } from "./controls.js";
import { uploadStatus } from "./files.js";
import { readingCard } from "./reading.js";
import { fileSender } from "./sending.js";
import { refreshSidebar } from "./sidebar.js";
import { startCard } from "./start.js";

export async function showUpload(main, signal) {
  const sender = await fileSender("/datasets", signal, {
    prompt: "Drop your files here",
    hint: "A table for each view, one file with all, a folder or a zip: CSV, TSV, Excel, Parquet, npz, MATLAB, AnnData or 10x.",
    roles: [
      ["file", "Automatic"],
      ["mixed", "Numbers and categories"],
      ["labels", "True labels"],
      ["annotations", "Annotations"],
      ["sample_map", "Sample map"],
    ],
    onChange: read,
  });
  const { files } = sender;
  const start = await startCard(signal, datasetId);
  const name = el("input", { maxlength: 200, placeholder: "optional", onchange: rename });
  const reading = el("div.stack.reading");
  const outcome = el("div.stack", { hidden: true }, reading, start.element);
  let draft = null;
  let reads = 0;
  let queue = Promise.resolve();

  // One upload at a time, and none is aborted: the service might keep it with nobody to erase it.
  function read() {
    const mine = ++reads;
    const focused = reading.contains(document.activeElement) && document.activeElement.closest("[data-view]");
    markStale(true);
    queue = queue.then(sender.ready).then(() => mine === reads && upload(() => mine === reads, focused));
  }

  function markStale(stale) {
    Object.assign(reading, { inert: stale, ariaHidden: String(stale) });
  }

  async function upload(isLatest, focused) {
    try {
      if (draft) await discard(draft);
      draft = null;
      const hasViews = files.has("file", "mixed");
      sender.say(!hasViews && files.has("labels", "annotations") ? "Add the files of the views too." : "");
      if (!hasViews) return;
      const onProgress = (sent) => sender.say(uploadStatus(sent, "Reading the files…"));
      onProgress(0);
      const body = await sender.body();
      body.set("name", name.value.trim());
      draft = await post("datasets", { body, onProgress });
      await sender.ready();
      sender.say("");
      if (!isLatest()) return;
      fill(reading, readingCard(draft, files.offer));
      markStale(false);
      files.tidy();
      start.show(draft);
      if (focused) reading.querySelector(`[data-view="${focused.dataset.view}"]`)?.focus();
    } catch (error) {
      if (isLatest()) sender.fail(error);
    } finally {
      if (isLatest()) outcome.hidden = !draft || reading.inert;
      refreshSidebar();
    }
  }

  function rename() {
    const send = () => draft && patch(`datasets/${draft.id}`, { name: name.value.trim() });
    queue = queue.then(send).then(refreshSidebar, sender.fail);
  }

  async function datasetId() {
    for (let awaited; awaited !== queue; ) await (awaited = queue);
    if (!draft || reading.inert) throw new DOMException("The files were not read.", "AbortError");
    return draft.id;
  }

  const about =
    "A view is one kind of measurement on your samples, and a sample may lack some. Tables are " +
    "joined on their sample IDs. Annotations affect the clusters only as a batch or as known labels.";
  const naming = el("label.inline.naming", "Name of the data set", name);
  fill(main, heading("New job"), card({ title: "Files", about }, sender.elements, naming), outcome);
}

/** An earlier reading goes, unless a job has used it, as one in another tab may have. */
async function discard({ id }) {
  const { jobs } = await get(`jobs?dataset_id=${id}&limit=1`);
  if (!jobs.length) await erase(`datasets/${id}`).catch(unlessGoneOrInUse);
}

function unlessGoneOrInUse(error) {
  if (![404, 409].includes(error.status)) throw error;
}
