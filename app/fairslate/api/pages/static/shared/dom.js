// Elements are only ever built here, from text nodes, so that ids and labels cannot become markup.

export const find = (selector, within = document) => within.querySelector(selector);

/** Browsers must not refill a control after Back or a reload: they would not tell the page. */
export function html(tag, attributes, ...children) {
  const unfilled = (tag === "input" || tag === "select") && { autocomplete: "off" };
  return build(document.createElement(tag), { ...unfilled, ...attributes }, children);
}

/** A user's name for something. A long one wraps after its punctuation, sooner than inside a word. */
export const nameText = (text) =>
  html(
    "bdi",
    {},
    text.split(/(?<=[_/=.,:])/).map((piece, place) => [place > 0 && html("wbr", {}), piece]),
  );

export const hint = (...children) => html("p", { class: "hint" }, children);

export const button = (label, onclick, attributes) => html("button", { type: "button", onclick, ...attributes }, label);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Children may be nested in arrays, and those that are false, null or undefined are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

const isPresent = (value) => value !== false && value != null;

/** `onclick` and the like add listeners, and `--name` sets a CSS variable. */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (!isPresent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}
