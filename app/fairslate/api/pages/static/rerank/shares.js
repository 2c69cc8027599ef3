// Each group's share of exposure, before and after, against its floor and its cap.

import { html } from "../shared/dom.js";
import { measured, percent } from "../shared/format.js";
import { groupName } from "./names.js";

export function shares(list, rules, marks) {
  const names = marks.sorted(Object.keys(list.groups));
  if (!names.length) return html("p", { class: "hint" }, "These items belong to no group.");
  const rows = names.map((name) => {
    const { share, share_before: before } = list.groups[name];
    const bounds = [
      ["floor", Math.max(0, ...floorsOf(name, list)), 0],
      ["cap", Math.min(1, ...capsOf(name, rules)), 1],
    ].filter(([, value, none]) => value !== none);
    return html(
      "li",
      { "--group": marks.colour(name) },
      html(
        "span",
        {},
        marks.label(name, groupName(name)),
        bounds.map(([kind, value]) =>
          html("span", { class: "bounds" }, ` · ${kind} ${percent(Number(value.toFixed(3)))}`),
        ),
      ),
      html("span", { class: "change" }, `${measured(before)} → `, html("strong", {}, measured(share))),
      html(
        "div",
        { class: "track" },
        html("div", { class: "bar", "--value": share }),
        html("div", { class: "bar earlier", "--value": before }),
        bounds.map(([kind, value]) => html("span", { class: `bound ${kind}`, "--value": value })),
      ),
    );
  });
  return [
    html("ul", { class: "shares" }, rows),
    html("p", { class: "hint" }, "Thin bar: before. Upright line: floor or cap."),
  ];
}

/** A relative rule sets a floor too: alpha times what the other group gets. */
function floorsOf(name, { constraints, groups }) {
  return constraints
    .filter((report) => report.group === name && !report.skipped)
    .map(({ type, required, non_protected: other }) => {
      if (type === "RE") return required * groups[other].share;
      return type === "ME" ? required : 0;
    });
}

/** Read from the rules, as a cap on every value of an attribute is reported for the fullest one only. */
function capsOf(name, rules) {
  return rules
    .filter(
      ({ type, by, groups }) => type === "max_exposure" && (by ? name.startsWith(`${by}=`) : groups.includes(name)),
    )
    .map((rule) => rule.alpha);
}
