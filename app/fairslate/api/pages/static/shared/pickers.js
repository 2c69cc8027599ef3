// Lists to pick one or several values from. A long one can be searched.

import { button, fill, hint, html, nameText } from "./dom.js";
import { number } from "./format.js";

const MOST_UNSEARCHED = 12;
const MOST_SHOWN = 50;
let pickers = 0;

/** For a field that is a list of some of the `values`. `text` gives what a value is shown as. */
export function pickSome(label, target, name, changed, values, text) {
  const chosen = () => target[name] ?? [];
  function pick(value, ticked) {
    target[name] = [...chosen().filter((each) => each !== value), ...(ticked ? [value] : [])];
    changed?.();
  }
  return picker(label, "checkbox", values, text, chosen, pick);
}

/** For a field that is one of the `values`. */
export function pickOne(label, target, name, changed, values, text) {
  function pick(value) {
    target[name] = value;
    changed?.();
  }
  return picker(label, "radio", values, text, () => [target[name] ?? []].flat(), pick);
}

function picker(label, type, offered, text, chosen, pick) {
  const isLong = offered.length > MOST_UNSEARCHED;
  const values = [...new Set(isLong ? [...chosen(), ...offered] : [...offered, ...chosen()])];
  const name = `picker-${++pickers}`;
  const options = html("div", { class: "ticks" });
  const search = html("input", {
    type: "search",
    placeholder: `Search ${number(values.length)}`,
    "aria-label": `Search: ${label}`,
    oninput: () => show(MOST_SHOWN),
  });

  function option(value) {
    const checked = chosen().includes(value);
    const input = html("input", { type, name, checked, onchange: () => pick(value, input.checked) });
    return html("label", { class: "tick", title: String(value) }, input, nameText(text(value)));
  }

  function show(most) {
    const wanted = search.value.trim().toLowerCase();
    const found = values.filter((value) => String(value).toLowerCase().includes(wanted));
    const more = found.length - most;
    fill(
      options,
      found.slice(0, most).map(option),
      more > 0 && button(`${number(more)} more`, () => show(most * 4), { class: "link" }),
      !found.length && hint(values.length ? "Nothing matches." : "There is nothing to choose from."),
    );
  }

  show(MOST_SHOWN);
  const legend = html("legend", {}, label);
  return html("fieldset", { class: "wide" }, legend, isLong && html("div", { class: "field" }, search), options);
}
