// Labelled inputs that edit one field of an object in place, and then call `changed`.

import { html } from "./dom.js";
import { percent } from "./format.js";

/** An `optional` field is removed when its box is emptied. Anything else that is invalid leaves the value as it is. */
export function numberField(label, target, name, changed, { least = 1, optional = null } = {}) {
  const input = html("input", {
    type: "number",
    min: least,
    value: target[name],
    required: !optional,
    placeholder: optional,
    oninput() {
      if (!input.validity.valid) return;
      if (input.value) target[name] = input.valueAsNumber;
      else delete target[name];
      changed();
    },
    onblur() {
      input.value = target[name] ?? "";
    },
  });
  return html("label", { class: "field" }, label, input);
}

export function alphaSlider(label, target, changed) {
  const shown = html("span", { class: "alpha", "aria-hidden": "true" });
  const input = html("input", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.01,
    value: target.alpha,
    oninput() {
      target.alpha = input.valueAsNumber;
      show();
      changed();
    },
  });
  function show() {
    shown.textContent = input.ariaValueText = percent(target.alpha);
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
  return html("label", { class: "tick" }, input, html("bdi", {}, label));
}

/** For a field that is a list of some of the `values`. */
export function tickBoxes(label, target, name, changed, values, text) {
  const boxes = [...new Set([...values, ...(target[name] ?? [])])].map((value) =>
    tickBox(text(value), target[name]?.includes(value), (ticked) => {
      const others = (target[name] ?? []).filter((each) => each !== value);
      target[name] = ticked ? [...others, value] : others;
      changed();
    }),
  );
  const body = boxes.length ? boxes : html("p", { class: "hint" }, "These items have no labels or attributes.");
  return html("fieldset", { class: "wide" }, html("legend", {}, label), html("div", { class: "ticks" }, body));
}
