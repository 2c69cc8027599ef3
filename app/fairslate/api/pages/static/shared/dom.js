// Elements are only ever built here, from text nodes, so that ids and labels cannot become markup.

export const find = (selector, within = document) => within.querySelector(selector);

/** Browsers must not refill a control after Back or a reload: they would not tell the page. */
export function html(tag, attributes, ...children) {
  const unfilled = (tag === "input" || tag === "select") && { autocomplete: "off" };
  return build(document.createElement(tag), { ...unfilled, ...attributes }, children);
}

/** A user's name for something, which may be in any direction of writing. */
export const nameText = (text) => html("bdi", {}, text);

export const hint = (...children) => html("p", { class: "hint" }, children);

export const button = (label, onclick, attributes) => html("button", { type: "button", onclick, ...attributes }, label);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Children may be nested in arrays, and those that are false, null or undefined are left out. */
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter(isPresent);
  element.replaceChildren(...(element.matches("bdi, p, li") ? present.flatMap(wrappable) : present));
  return element;
}

/** Lets a long name wrap after its punctuation, sooner than inside a word. */
function wrappable(child) {
  if (typeof child !== "string" || !/\S{16}/.test(child)) return child;
  return child.split(/(?<=[_/=:]|\.(?=\D))/).flatMap((piece) => [piece, document.createElement("wbr")]);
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
