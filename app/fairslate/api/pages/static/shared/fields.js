// Labelled inputs that edit one field of an object in place, and then call `changed`, if they are live.

import { html, nameText } from "./dom.js";
import { percent } from "./format.js";

/** An `optional` field is removed when its box is emptied. Anything else that is invalid leaves the value as it is. */
export function numberField(label, target, name, changed, { least = 1, most, step, optional } = {}) {
  const attributes = { type: "number", min: least, max: most, step };
  return inputField(label, target, name, changed, attributes, optional, (input) => input.valueAsNumber);
}

/** Any number, of any sign. */
export const realField = (label, target, name, changed, optional) =>
  numberField(label, target, name, changed, { least: null, step: "any", optional });

export const textField = (label, target, name, changed, { type = "text", optional } = {}) =>
  inputField(label, target, name, changed, { type }, optional, (input) => input.value);

function inputField(label, target, name, changed, attributes, optional, valueOf) {
  const input = html("input", {
    ...attributes,
    value: target[name],
    required: optional === undefined,
    placeholder: optional,
    oninput() {
      if (!input.validity.valid) return;
      if (input.value) target[name] = valueOf(input);
      else delete target[name];
      changed?.();
    },
    // A live field must show the value in use. One that is submitted must keep a mistake, so that it is refused.
    onblur: changed && (() => (input.value = target[name] ?? "")),
  });
  return html("label", { class: "field" }, label, input);
}

/** For a share from 0 to 1. */
export function slider(label, target, name, changed) {
  const shown = html("span", { class: "alpha", "aria-hidden": "true" });
  const input = html("input", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.01,
    value: target[name],
    oninput() {
      target[name] = input.valueAsNumber;
      show();
      changed();
    },
  });
  function show() {
    shown.textContent = input.ariaValueText = percent(target[name]);
  }
  show();
  return html("label", { class: "slider" }, html("span", {}, label), shown, input);
}

/** `options` maps each value, of any type, to its text. */
export function choice(label, options, chosen, choose) {
  const values = [...options.keys()];
  const select = html(
    "select",
    { onchange: () => choose(values[select.selectedIndex]) },
    values.map((value) => html("option", { selected: value === chosen }, options.get(value))),
  );
  return html("label", { class: "field wide" }, label, select);
}

export function tickBox(label, checked, toggle) {
  const input = html("input", { type: "checkbox", checked, onchange: () => toggle(input.checked) });
  return html("label", { class: "tick" }, input, nameText(label));
}
