// The list of rules, which edits a request's constraints in place.

import { fill, find, html } from "../shared/dom.js";
import { alphaSlider } from "../shared/fields.js";
import { KINDS, isMissed, ruleName, sentence } from "./kinds.js";
import { ruleForm } from "./rule-form.js";

const list = find("#rules");
const adder = find("#add-rule");
const kind = fill(
  find("select", adder),
  Object.entries(KINDS).map(([type, { title }]) => html("option", { value: type }, title)),
);

/** `changed` gets the rule that was touched, or nothing when one was removed. */
export function editRules(request, choices, changed) {
  const rules = request.constraints;
  const draw = () => fill(list, rules.map(card));

  function card(rule, place) {
    const words = html("p", { class: "sentence" }, sentence(rule));
    const edited = () => {
      words.textContent = sentence(rule);
      changed(rule);
    };
    const remove = () => {
      rules.splice(place, 1);
      draw();
      kind.focus();
      changed();
    };
    const form = html("details", {}, html("summary", { "aria-label": `Edit rule ${place + 1}` }, "Edit"));
    // Built when first opened: a pasted request may have a thousand rules.
    form.addEventListener("toggle", () => form.append(ruleForm(rule, choices, edited)), { once: true });
    return html(
      "li",
      { class: "rule" },
      html("h3", {}, `${ruleName(place)} · `, html("bdi", {}, rule.name ?? KINDS[rule.type].title)),
      html("span", { class: "badge" }),
      words,
      "alpha" in rule &&
        alphaSlider(["Alpha", html("span", { class: "unseen" }, ` of rule ${place + 1}`)], rule, edited),
      html(
        "div",
        { class: "actions" },
        form,
        html("button", { class: "remove", "aria-label": `Remove rule ${place + 1}`, onclick: remove }, "Remove"),
      ),
    );
  }

  adder.onsubmit = (event) => {
    event.preventDefault();
    const rule = { type: kind.value, ...KINDS[kind.value].first(choices, request.k) };
    rules.push(rule);
    draw();
    find("details", list.lastChild).open = true;
    find("input, summary", list.lastChild).focus();
    changed(rule);
  };
  draw();
}

/** Say on each card how its rule fared in the list that is shown. */
export function markRules(reports, conflict) {
  list.querySelectorAll(".badge").forEach((badge, place) => {
    const own = reports.filter((report) => report.name === ruleName(place));
    let [tone, text] = ["", ""];
    if (own.some(isMissed)) [tone, text] = ["bad", "✕ Missed"];
    else if (conflict?.includes(ruleName(place))) [tone, text] = ["bad", "In conflict"];
    else if (own.some((report) => report.skipped)) [tone, text] = ["", "Skipped"];
    else if (own.length) [tone, text] = ["good", "✓ Holds"];
    badge.className = `badge ${tone}`;
    badge.textContent = text;
  });
}
