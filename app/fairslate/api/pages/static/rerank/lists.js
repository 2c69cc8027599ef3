// The list before and after, rank by rank, with a line from where each item was to where it went.

import { html, svg } from "../shared/dom.js";
import { measured, number } from "../shared/format.js";
import { groupName } from "./names.js";

export function lists({ before, results, status }, marks) {
  if (!results.length) return html("p", { class: "hint" }, "No candidate is left to show.");
  const total = results.reduce((sum, item) => sum + item.exposure, 0) || 1;
  const heaviest = Math.max(...results.map((item) => item.exposure)) || 1;
  const was = new Map(before.map((item) => [item.index, item.rank]));
  const stays = new Set(results.map((item) => item.index));
  const colour = (item) => (item.groups.length ? marks.colour(item.groups[0]) : null);

  function cell(side, item, note) {
    const groups = item.groups.map((name) => marks.label(name, groupName(name)));
    const tip = [item.id, ...item.groups.map(groupName), `score ${number(item.original_score)}`].join("\n");
    return html(
      "td",
      { class: side },
      html(
        "div",
        { class: stays.has(item.index) ? "item" : "item dropped", title: tip, "--group": colour(item) },
        html("bdi", { class: "id" }, String(item.id)),
        html("span", { class: "groups" }, groups),
        note,
      ),
    );
  }

  const paths = results.map((item) => {
    const [from, to] = [(was.get(item.index) ?? results.length + 0.5) - 0.5, item.rank - 0.5];
    const d = was.has(item.index) ? `M0 ${from}C.5 ${from} .5 ${to} 1 ${to}` : `M.3 ${from}C.3 ${to} .5 ${to} 1 ${to}`;
    return svg("path", { d, class: !was.has(item.index) && "new", "--group": colour(item) });
  });
  const lines = svg("svg", { viewBox: `0 0 1 ${results.length}`, preserveAspectRatio: "none" }, paths);

  const rows = results.map((item, row) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, item.rank),
      html("td", { class: "weight", "--value": item.exposure / heaviest }, measured(item.exposure / total)),
      cell("before", before[row], !stays.has(before[row].index) && move("out", "Left the list")),
      row === 0 && html("td", { class: "lines", rowspan: results.length, "aria-hidden": "true" }, lines),
      cell("after", item, moveOf(item, was.get(item.index))),
    ),
  );
  const heading = (kind, text) => html("th", { scope: "col", class: kind }, text);
  const head = html(
    "tr",
    {},
    heading("rank", html("span", { class: "unseen" }, "Rank")),
    heading("weight", "Weight"),
    heading("before", "Before"),
    html("td", { class: "lines", "aria-hidden": "true" }),
    heading("after", status === "relaxed" ? "Closest list" : "After"),
  );
  return [
    html("table", { class: "lists" }, html("thead", {}, head), html("tbody", {}, rows)),
    html("p", { class: "hint" }, "A rank’s weight is its part of all the exposure. “Before” is ordered by relevance."),
  ];
}

function moveOf({ rank, original_rank: original }, was) {
  if (was === undefined) return move("new", `New, from rank ${original}`, "new");
  if (was === rank) return false;
  return was > rank ? move(`↑${was - rank}`, `Up ${was - rank}`) : move(`↓${rank - was}`, `Down ${rank - was}`);
}

const move = (short, long, kind = "") =>
  html("span", { class: `move ${kind}`, role: "img", title: long, "aria-label": long }, short);
