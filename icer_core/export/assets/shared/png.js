// An SVG image as a PNG of 300 dpi. The browser's fonts have more scripts than a server's.

const [DPI, CSS_DPI, INCHES_PER_METRE] = [300, 96, 39.3701];
const AFTER_HEADER = 33; // a PNG's signature and its first chunk

export async function rasterised(image) {
  const [width, height] = [image.naturalWidth, image.naturalHeight].map((pixels) => Math.round((pixels * DPI) / CSS_DPI));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  const png = await new Promise((resolve) => canvas.toBlob(resolve));
  const parts = [png.slice(0, AFTER_HEADER), resolutionChunk(), png.slice(AFTER_HEADER)];
  return new Blob(parts, { type: "image/png" });
}

/** A canvas records no resolution, and a journal's checks then take it for 72 dpi. */
function resolutionChunk() {
  const bytes = new Uint8Array(21);
  const view = new DataView(bytes.buffer);
  view.setUint32(0, 9);
  bytes.set(new TextEncoder().encode("pHYs"), 4);
  for (const offset of [8, 12]) view.setUint32(offset, Math.round(DPI * INCHES_PER_METRE));
  bytes[16] = 1;
  let crc = ~0;
  for (const byte of bytes.subarray(4, 17)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  view.setInt32(17, ~crc);
  return bytes;
}
