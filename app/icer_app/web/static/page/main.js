// The page's entry point: shows the view that the address names.

import { destroyCharts } from "shared/charts.js";
import { fill } from "shared/dom.js";
import { setSubject } from "shared/subject.js";
import { errorBox, heading } from "./controls.js";
import { showDataset } from "./dataset.js";
import { showGroup } from "./group.js";
import { showJob } from "./job.js";
import { refreshSidebar } from "./sidebar.js";
import { showUpload } from "./upload.js";
import { showUsage } from "./usage.js";

const ADDRESS = /^#\/((jobs|groups|datasets)\/[\w-]+)(?:\?again=([\w-]+))?$/;
const main = document.querySelector("main");
let visit = new AbortController();

/** A view draws into `main`, and stops its requests when `signal` says that the user has left. */
async function route() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  destroyCharts(main);
  fill(main);
  setSubject();
  refreshSidebar();
  const [, address, kind, again] = location.hash.match(ADDRESS) ?? [];
  const plain = location.hash === "#/usage" ? showUsage : showUpload;
  const show = { jobs: showJob, groups: showGroup, datasets: showDataset }[kind] ?? plain;
  try {
    await show(main, signal, address, again);
  } catch (error) {
    if (signal.aborted) return;
    destroyCharts(main);
    fill(main, heading("This cannot be shown"), errorBox(error.message));
  }
}

// A file that is dropped beside its zone would otherwise replace the page.
const ignoreFiles = (event) => event.dataTransfer.types.includes("Files") && event.preventDefault();
addEventListener("dragover", ignoreFiles);
addEventListener("drop", ignoreFiles);
addEventListener("hashchange", route);
// A link to the address that is open fires no hashchange, and New job must still give an empty form.
addEventListener("click", ({ target, ctrlKey, metaKey, shiftKey }) => {
  const opensElsewhere = ctrlKey || metaKey || shiftKey;
  if (location.hash === "#/" && target.closest('a[href="#/"]') && !opensElsewhere) route();
});
route();
