// The figures that `icer_core/export/figures` draws: showing one, and saving it.

import { el, fill } from "shared/dom.js";
import { rasterised } from "shared/png.js";
import { save, saveButton } from "shared/saving.js";
import { subject } from "shared/subject.js";

const NEAR = "100% 0px"; // a figure is asked for once it is within a screen's height of sight

/**
 * `source.file(name, format, query)` gives the Blob of an SVG or a PDF. `query()` is asked when a
 * button is pressed, and a failure is told in `status`.
 */
export function figureButtons(source, name, status, query = () => "") {
  const { name: title } = subject;
  async function download(format) {
    fill(status);
    try {
      const file = await source.file(name, format === "pdf" ? "pdf" : "svg", query());
      save(format === "png" ? await rasterised(await imageOf(file)) : file, `${name}.${format}`, title);
    } catch (error) {
      fill(status, error.message);
    }
  }
  return ["svg", "pdf", "png"].map((format) =>
    saveButton(`${name}.${format}`, format.toUpperCase(), () => download(format)),
  );
}

/**
 * The figure's `element` and `buttons`. It is larger than in print, and on a narrow screen it scrolls
 * before its type gets too small. `description` stands in for it, for those who cannot see it.
 */
export function shownFigure(source, name, description, query = "") {
  const frame = el("div.figure", { tabindex: 0, role: "group", "aria-label": `Figure ${name}` });
  const status = el("p.muted.figure-status");
  async function load() {
    fill(status, "Drawing\u2026");
    try {
      const image = await imageOf(await source.file(name, "svg", query));
      image.alt = description;
      image.style.setProperty("--width", `${image.naturalWidth}px`);
      fill(frame, image);
      fill(status);
    } catch (error) {
      fill(status, `${error.message} `, el("button.small", { type: "button", onclick: load }, "Draw it again"));
    }
  }
  if (source.isRemote) whenNear(frame, load);
  else load();
  return { element: el("div", frame, status), buttons: figureButtons(source, name, status, () => query) };
}

function whenNear(element, action) {
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      action();
    },
    { rootMargin: NEAR },
  );
  observer.observe(element);
}

/** As an image, an SVG can run no script and load no file, whatever its names hold. */
async function imageOf(svg) {
  const image = el("img", { src: `data:image/svg+xml,${encodeURIComponent(await svg.text())}` });
  await image.decode();
  return image;
}
