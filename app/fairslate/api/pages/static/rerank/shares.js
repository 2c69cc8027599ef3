// Each group's share of exposure, before and after, against its floor and its cap.

import { hint, html } from "../shared/dom.js";
import { measured, percent } from "../shared/format.js";
import { groupName } from "./names.js";

export function shares(list, rules, marks) {
  const names = marks.sorted([...list.shares.keys()]);
  if (!names.length) return hint("No item in either list has a label.");
  const whole = rules.filter((rule) => !rule.fault && !rule.ranks); // the others' shares are of their own ranks
  const rows = names.map((name) => {
    const { before, after } = list.shares.get(name);
    const bounds = [
      ["floor", Math.max(0, ...floorsOf(name, whole, list.shares)), 0],
      ["cap", Math.min(1, ...capsOf(name, whole)), 1],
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
      html("span", { class: "change" }, `${measured(before)} → `, html("strong", {}, measured(after))),
      html(
        "div",
        { class: "track" },
        html("div", { class: "bar", "--value": after }),
        html("div", { class: "bar earlier", "--value": before }),
        bounds.map(([kind, value]) => html("span", { class: `bound ${kind}`, "--value": value })),
      ),
    );
  });
  return [html("ul", { class: "shares" }, rows), hint("Thin bar: before. Upright line: floor or cap.")];
}

/** A relative rule sets a floor too: alpha times what the other group gets. */
function floorsOf(name, rules, shareOf) {
  return rules
    .flatMap((rule) => rule.reports)
    .filter((report) => report.group === name && !report.skipped)
    .map(({ type, required, non_protected: other }) => {
      if (type === "RE") return required * shareOf.get(other).after;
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
