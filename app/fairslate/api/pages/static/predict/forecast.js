// Both predictors' shares for each group, and whether the search is likely to feed its floor.

import { button, fill, hint, html } from "../shared/dom.js";
import { counted, inQuotes, listed, measured, number, percent } from "../shared/format.js";

const USUAL_ROWS = 12;

let showsAll = false;

export function forecast([gep, sketch], request, marks) {
  const unknown = sketch.unknown_words.length > 0 && `No item has ${listed(sketch.unknown_words.map(inQuotes), "or")}.`;
  if (gep.status === "no_match" && sketch.status === "no_match") {
    return [html("h2", {}, "Nothing matches this query"), hint(unknown, " Try other words.")];
  }
  const outlooks = new Map((sketch.outlook ?? []).map((entry) => [entry.group, entry]));
  const outlookOf = (name) => outlooks.get(request.by ? `${request.by}=${name}` : name);
  const isShort = (name) => outlookOf(name)?.likely === false;
  const weight = (name) => sketch.distribution[name] + gep.distribution[name];
  const names = Object.keys(sketch.distribution).sort(
    (one, other) => isShort(other) - isShort(one) || weight(other) - weight(one),
  );
  const longest = names.reduce((most, name) => Math.max(most, gep.distribution[name], sketch.distribution[name]), 0);

  const bar = (label, share) =>
    html(
      "td",
      { "data-label": label },
      html("div", { class: "meter" }, html("span", { class: "bar", "--value": share / longest }), measured(share)),
    );
  const row = (name) =>
    html(
      "tr",
      { "--group": marks.colour(name) },
      html(
        "th",
        { scope: "row" },
        marks.label(name, request.groups && !request.groups.includes(name) ? "In none of these" : name),
      ),
      bar("GEP", gep.distribution[name]),
      bar("Sketch", sketch.distribution[name]),
      html("td", {}, outlook(outlookOf(name))),
    );

  const usual = Math.max(USUAL_ROWS, names.filter(isShort).length);
  const body = html("tbody", {});
  const toggle = button("", () => show(!showsAll), { hidden: names.length <= usual });
  function show(all) {
    showsAll = all;
    fill(body, (all ? names : names.slice(0, usual)).map(row));
    toggle.textContent = all ? "Show fewer" : `Show all ${counted(names.length, "group")}`;
  }
  show(showsAll);

  const head = ["Group", "GEP", "Sketch", "Outlook"].map((text) => html("th", { scope: "col" }, text));
  return [
    headline(sketch, request),
    unknown && html("ul", { class: "cautions" }, html("li", {}, unknown)),
    html("table", { class: "predictions" }, html("thead", {}, html("tr", {}, head)), body),
    toggle,
    hint(
      "GEP (Group Exposure Prediction) estimates each group’s share from word statistics. The sketch also sees that " +
        "groups compete for the same ranks, so it can count candidates, and the outlook rests on it.",
    ),
  ];
}

function headline({ outlook: entries, together }, { k, final_k: length, constraints: [floor] }) {
  if (!floor) return html("h2", {}, "Tick a group to give it a floor");
  const short = entries.filter((entry) => !entry.likely).length;
  const total = floor.alpha * entries.length;
  let [tone, title, advice] = ["good", "The floors are likely to hold together"];
  if (!together.likely) {
    [tone, title] = ["bad", "Each floor could hold alone, but not all together"];
    if (together.depth !== null) advice = `Fetch ${number(together.depth)} or more.`;
    else if (total > 1 + 1e-9) advice = `Together they ask for ${percent(total)} of the exposure.`;
    else advice = "Fetching more is unlikely to be enough: lower the floor, or lengthen the list.";
  }
  if (short) [tone, title] = ["bad", `${short} of ${counted(entries.length, "group")} may come up short`];
  const detail = `For a floor of ${percent(floor.alpha)} each in a list of ${length}, chosen from the top ${number(k)} results.`;
  return html("div", { class: `headline ${tone}` }, html("h2", {}, title), html("p", {}, detail, " ", advice));
}

function outlook(entry) {
  if (!entry) return html("span", { class: "hint" }, "No floor");
  const { likely, needed, expected_count: expected, depth } = entry;
  const expects = Math.round(expected) ? `about ${number(Math.round(expected))}` : "none";
  const advice = depth === null ? "Fetching more is unlikely to help." : `Fetch ${number(depth)} or more.`;
  return html(
    "div",
    { class: "outlook" },
    html("span", { class: likely ? "badge good" : "badge bad" }, likely ? "✓ Likely" : "✕ Short"),
    html("span", { class: "hint" }, `Needs ${needed}, expects ${expects}. `, !likely && advice),
  );
}
