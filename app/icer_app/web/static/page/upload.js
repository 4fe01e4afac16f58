// The first view: files go in, and are read again whenever they or the reading options change.

import { el, fill } from "shared/dom.js";
import { card } from "shared/widgets.js";
import { get, post, unlessGone } from "./api.js";
import { heading } from "./controls.js";
import { uploadStatus } from "./files.js";
import { keepingFocus } from "./focus.js";
import { nameIn, nameSaved, saveName, setWaitingName, waitingName } from "./naming.js";
import { readingCard } from "./reading.js";
import { fileSender } from "./sending.js";
import { refreshSidebar } from "./sidebar.js";
import { startCard } from "./start.js";
import { storedReadings } from "./stored-readings.js";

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
  const name = el("input", { value: waitingName(), maxlength: 200, placeholder: "optional", oninput: rename });
  const stored = storedReadings(signal);
  const reading = el("div.stack.reading");
  const outcome = el("div.stack", { hidden: true }, reading, start.element);
  // The reading of the files as they are now. What is typed names this one, and never an earlier one.
  let latest = { name: "", dataset: null };
  let queue = Promise.resolve();
  // A reload does not abort.
  signal.addEventListener("abort", () => {
    setWaitingName("");
    queue = queue.then(stored.leave);
  });

  // One upload at a time, and none is aborted: the service might keep it with nobody to erase it.
  function read() {
    const mine = (latest = { name: nameIn(name), dataset: null });
    markStale(true);
    queue = queue.then(sender.ready).then(() => mine === latest && upload(mine));
  }

  function markStale(stale) {
    Object.assign(reading, { inert: stale, ariaHidden: String(stale) });
  }

  async function upload(mine) {
    try {
      await stored.retire();
      if (mine !== latest) return;
      const hasViews = files.has("file", "mixed");
      sender.say(!hasViews && files.has("labels", "annotations") ? "Add the files of the views too." : "");
      if (!hasViews) return;
      const [choice, body] = [sender.choice(), await sender.body()];
      const sentName = mine.name;
      body.set("name", sentName);
      const onProgress = (sent) => sender.say(uploadStatus(sent, "Reading the files…"));
      onProgress(0);
      mine.dataset = await stored.obtain(choice, sentName, () => post("datasets?draft=true", { body, onProgress }));
      if (mine.name !== sentName) sendName(mine);
      if (mine.name === waitingName()) setWaitingName("");
      await sender.ready();
      sender.say("");
      if (mine !== latest) return;
      sender.wereReadBy(mine.dataset.plan);
      start.show(mine.dataset);
      keepingFocus(reading, () => {
        fill(reading, readingCard(mine.dataset, start.recipeOf, sender.editor));
        markStale(false);
      });
      keepingFocus(main, files.tidy);
    } catch (error) {
      if (mine === latest) sender.fail(error);
    } finally {
      if (mine === latest) keepingFocus(main, () => (outcome.hidden = reading.inert));
      refreshSidebar();
    }
  }

  function rename() {
    latest.name = nameIn(name);
    if (latest.dataset) sendName(latest);
    else setWaitingName(latest.name);
  }

  /** The name of an earlier reading is sent again before the next upload, which tells of a failure. */
  function sendName(own) {
    saveName(own.dataset.id, own.name).then(
      () => own === latest && sender.say(""),
      (error) => {
        if (own !== latest) return;
        if (error.status === 404) read();
        else sender.fail({ ...error, message: `The name is not saved. ${error.message}` });
      },
    );
  }

  async function latestDataset() {
    for (let awaited; awaited !== queue; ) await (awaited = queue);
    if (!latest.dataset) throw new DOMException("The files were not read.", "AbortError");
    return latest.dataset;
  }

  /** If the data set was deleted elsewhere, the files are read again. */
  async function datasetId() {
    if (!(await get(`datasets/${(await latestDataset()).id}`).catch(unlessGone))) read();
    const { id } = await latestDataset();
    await nameSaved(id);
    return id;
  }

  const about =
    "A view is one kind of measurement on your samples, and a sample may lack some. Tables are " +
    "joined on their sample IDs. Annotations affect the clusters only if corrected for, or as known labels.";
  const naming = el("label.inline.naming", "Name of the data set", name);
  fill(main, heading("New job"), card({ title: "Files", about }, sender.elements, naming, stored.element), outcome);
}
