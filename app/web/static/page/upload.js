// The first view: files go in, and are read again whenever they or the reading options change.

import { el, fill, setText } from "shared/dom.js";
import { card } from "shared/widgets.js";
import { erase, post } from "./api.js";
import { errorBox, heading } from "./controls.js";
import { readingOptions } from "./fields.js";
import { filePicker, uploadStatus } from "./files.js";
import { readingCard } from "./reading.js";
import { refreshSidebar } from "./sidebar.js";
import { startCard } from "./start.js";

export async function showUpload(main, signal) {
  const options = await readingOptions(read, signal);
  const start = await startCard(signal);
  const status = el("p.muted", { role: "status" });
  const errors = errorBox();
  const outcome = el("div.stack");
  const files = filePicker({
    prompt: "Drop your files here",
    hint: "A table for each view, or one file with all: CSV, TSV, Excel, Parquet, npz, MATLAB or AnnData.",
    roles: [
      ["file", "Automatic"],
      ["labels", "True labels"],
      ["annotations", "Annotations"],
    ],
    onChange: read,
  });
  let draft = null;
  let reads = 0;
  let queue = Promise.resolve();

  // One upload at a time, and none is aborted: the service might keep it with nobody to erase it.
  function read() {
    const mine = ++reads;
    fill(outcome);
    setText(errors, "");
    queue = queue.then(() => mine === reads && upload(() => mine === reads));
  }

  async function upload(isLatest) {
    try {
      if (draft) await erase(`datasets/${draft.id}`).catch(unlessGoneOrInUse);
      draft = null;
      const hasOthers = files.has("labels") || files.has("annotations");
      setText(status, hasOthers ? "Add the files of the views too." : "");
      if (!files.has("file")) return;
      const onProgress = (sent) => setText(status, uploadStatus(sent, "Reading the files…"));
      onProgress(0);
      draft = await post("datasets", { body: files.appendTo(options.filledIn()), onProgress });
      setText(status, "");
      if (isLatest()) fill(outcome, readingCard(draft), start.on(draft));
    } catch (error) {
      setText(status, "");
      if (!isLatest()) return;
      setText(errors, error.message);
      options.openFor(error);
    } finally {
      refreshSidebar();
    }
  }

  const about =
    "A view is one kind of measurement on your samples, and a sample may lack some. " +
    "Tables are joined on their sample IDs. True labels and annotations never affect the clusters.";
  const body = [files.element, status, errors, options.element];
  fill(main, heading("New job"), card({ title: "Files", about }, body), outcome);
}

function unlessGoneOrInUse(error) {
  if (![404, 409].includes(error.status)) throw error;
}
