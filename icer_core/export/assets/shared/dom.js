// Building elements. A string only ever becomes a text node or an attribute's value.

/** `el("p.muted", { onclick, style, ...attributes }, ...children)`; the attributes are optional. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style")
      for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace the children. Arrays are flattened, and false and null are left out. */
export function fill(element, ...children) {
  const kept = document.createDocumentFragment();
  for (const child of children.flat(Infinity))
    if (child !== false && child != null) kept.append(child);
  element.replaceChildren(kept);
  return element;
}

/** Change the text only if it differs, so that a screen reader does not repeat it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
