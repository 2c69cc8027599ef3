// The inputs under a rule's "Edit", for everything but its alpha.

import { fill, html } from "../shared/dom.js";
import { choice, numberField, tickBox, tickBoxes } from "../shared/fields.js";
import { groupName } from "./names.js";

export function ruleForm(rule, choices, changed) {
  const groups = (label, name) => tickBoxes(label, rule, name, changed, choices.groups, groupName);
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

  const pinned = () =>
    choice("Item", new Map([...choices.ids, rule.id].map((id) => [id, String(id)])), rule.id, (id) => {
      rule.id = id;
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
      number("In the top", "top", { optional: "all" }),
    ],
    spacing: () => [
      subject(),
      number("At most", "max", { least: 0, optional: "1" }),
      number("In any run of", "window"),
    ],
    pin: () => [pinned(), number("Rank", "rank")],
    exclude: () => [groups("Groups", "groups"), tickBoxes("Items", rule, "ids", changed, choices.ids, String)],
  }[rule.type]();

  const inConflict = rule.type !== "exclude" && [
    number("Priority", "priority", { least: null, optional: "0" }),
    tickBox("Never bend this rule", rule.hard, (hard) => {
      if (hard) rule.hard = true;
      else delete rule.hard;
      changed();
    }),
  ];
  return html("div", { class: "fields" }, inputs, inConflict);
}
