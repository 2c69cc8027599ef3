// The inputs of a rule: the one that stands on its card, and those under its "Edit".

import { fill, html } from "../shared/dom.js";
import { choice, numberField, realField, slider, tickBox } from "../shared/fields.js";
import { pickOne, pickSome } from "../shared/pickers.js";
import { isConstraint } from "./draft.js";
import { groupName, itemName } from "./names.js";

/** `whose` tells the control apart for a screen reader. */
export function mainControl(rule, whose, changed) {
  const label = (text) => [text, html("span", { class: "unseen" }, ` of ${whose}`)];
  if ("alpha" in rule) return slider(label("Alpha"), rule, "alpha", changed);
  if ("share" in rule) return slider(label("Limit"), rule, "share", changed);
  return "amount" in rule && realField(label("Amount"), rule, "amount", changed);
}

export function ruleForm(rule, choices, draft, changed) {
  const groups = (label, name) => pickSome(label, rule, name, changed, choices.groups, groupName);
  const number = (label, name, options) => numberField(label, rule, name, changed, options);

  function subject() {
    const boxes = html("div", { class: "wide" });
    const show = () => fill(boxes, !rule.by && groups("Groups", "groups"));
    const attributes = rule.by ? [...choices.attributes, rule.by] : choices.attributes;
    const options = new Map([[null, "Chosen groups"], ...attributes.map((name) => [name, `Each ${name}`])]);
    show();
    const select = choice("Applies to", options, rule.by ?? null, (by) => {
      delete rule[by ? "groups" : "by"];
      Object.assign(rule, by ? { by } : { groups: choices.groups.slice(0, 1) });
      show();
      changed();
    });
    return [attributes.length > 0 && select, boxes];
  }

  function ranks() {
    const span = { first: rule.ranks?.[0], last: rule.ranks?.[1] };
    function spanChanged() {
      if (span.first || span.last) rule.ranks = [span.first ?? 1, span.last ?? Math.max(draft.fields.k, span.first)];
      else delete rule.ranks;
      changed();
    }
    return [
      numberField("From rank", span, "first", spanChanged, { optional: "first" }),
      numberField("To rank", span, "last", spanChanged, { optional: "last" }),
    ];
  }

  const option = (label, name, value) =>
    tickBox(label, rule[name] === value, (ticked) => {
      if (ticked) rule[name] = value;
      else delete rule[name];
      changed();
    });

  const inputs = {
    ME: subject,
    RE: () => [groups("Protect", "protected"), groups("Compared with", "non_protected")],
    max_exposure: subject,
    count: () => [
      subject(),
      number("At least", "min", { least: 0, optional: "any" }),
      number("At most", "max", { least: 0, optional: "any" }),
      "top" in rule && [number("In the top", "top", { optional: "all" }), html("span", {}, " ")],
    ],
    spacing: () => [
      subject(),
      number("At most", "max", { least: 0, optional: "1" }),
      number("In any run of", "window"),
    ],
    pin: () => [pickOne("Item", rule, "id", changed, choices.ids, itemName), number("Rank", "rank")],
    exclude: () => [groups("Groups", "groups"), pickSome("Items", rule, "ids", changed, choices.ids, itemName)],
    boost: () => pickOne("Group", rule, "group", changed, choices.groups, groupName),
  }[rule.type]();

  const canBend = isConstraint(rule) && rule.type !== "exclude";
  return html(
    "div",
    { class: "fields" },
    inputs,
    isConstraint(rule) && rule.type !== "pin" && ranks(),
    canBend && [number("Priority", "priority", { least: null, optional: "0" }), option("Never bend", "hard", true)],
    ["ME", "RE", "count", "pin"].includes(rule.type) &&
      html("div", { class: "wide" }, option("Skip what has no candidate", "if_absent", "skip")),
  );
}
