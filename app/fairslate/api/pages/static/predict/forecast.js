// Both predictors' shares for each group, and whether the search is likely to feed its floor.

import { html } from "../shared/dom.js";
import { counted, listed, measured, number, percent } from "../shared/format.js";

const MOST_ROWS = 12;

export function forecast([gep, sketch], { request, marks }) {
  if (gep.status === "no_match" && sketch.status === "no_match") {
    return [html("h2", {}, "Nothing matches this query"), html("p", { class: "hint" }, "Try other words.")];
  }
  const outlooks = new Map(sketch.outlook.map((entry) => [entry.group, entry]));
  const weight = (name) => sketch.distribution[name] + gep.distribution[name];
  const names = Object.keys(sketch.distribution).sort((one, other) => weight(other) - weight(one));
  const [shown, more] = [names.slice(0, MOST_ROWS), names.length - MOST_ROWS];
  const longest = Math.max(...shown.flatMap((name) => [gep.distribution[name], sketch.distribution[name]]));

  const bar = (label, share) =>
    html(
      "td",
      { "data-label": label },
      html("div", { class: "meter" }, html("span", { class: "bar", "--value": share / longest }), measured(share)),
    );
  const rows = shown.map((name) =>
    html(
      "tr",
      { "--group": marks.colour(name) },
      html("th", { scope: "row" }, marks.label(name, name)),
      bar("GEP", gep.distribution[name]),
      bar("Sketch", sketch.distribution[name]),
      html("td", {}, outlook(outlooks.get(request.by ? `${request.by}=${name}` : name))),
    ),
  );
  const head = ["Group", "GEP", "Sketch", "Outlook"].map((text) => html("th", { scope: "col" }, text));
  const notes = [
    more > 0 && `Not shown: ${counted(more, "group")} with smaller shares.`,
    sketch.unknown_terms.length > 0 && `No item has ${listed(sketch.unknown_terms.map((term) => `“${term}”`))}.`,
    "GEP (Group Exposure Prediction) estimates each group’s share from word statistics. The sketch also sees that " +
      "groups compete for the same ranks, so it can count candidates, and the outlook rests on it.",
  ];
  return [
    headline(sketch.outlook, request),
    html("table", { class: "predictions" }, html("thead", {}, html("tr", {}, head)), html("tbody", {}, rows)),
    notes.map((note) => note && html("p", { class: "hint" }, note)),
  ];
}

function headline(entries, { k, final_k: length, constraints: [{ alpha }] }) {
  const short = entries.filter((entry) => !entry.likely).length;
  const total = alpha * entries.length; // the server judges each floor alone
  const caution =
    total > 1 + 1e-9 &&
    `Together they ask for ${percent(total)} of the exposure, which no list can give unless groups overlap.`;
  let title = caution ? "The floors may not fit together" : "Every group is likely to have enough candidates";
  if (short) title = `${short} of ${counted(entries.length, "group")} may come up short`;
  const detail = `For a floor of ${percent(alpha)} each in a list of ${length}, chosen from the top ${number(k)} results.`;
  return html(
    "div",
    { class: short || caution ? "headline bad" : "headline good" },
    html("h2", {}, title),
    html("p", {}, detail),
    caution && html("p", {}, caution),
  );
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
