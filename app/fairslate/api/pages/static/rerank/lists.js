// The list before and after, rank by rank, with a line from where each item was to where it went.

import { hint, html, svg } from "../shared/dom.js";
import { measured } from "../shared/format.js";
import { showItem } from "./item.js";
import { groupName, itemName } from "./names.js";

const KEPT_END = 8; // characters of an id that stay in view when its middle does not fit

export function lists({ before, after, status }, rules, marks) {
  if (!before.length) return hint("No candidate is left to show.");
  const total = before.reduce((sum, item) => sum + item.exposure, 0) || 1;
  const heaviest = Math.max(...before.map((item) => item.exposure)) || 1;
  const [earlier, later] = [before, after].map((items) => new Map(items.map((item) => [item.index, item])));
  const isSettled = rules.every(({ reports }) => reports.every(({ cost }) => cost != null));
  const colour = (item) => (item.groups.length ? marks.colour(marks.sorted(item.groups)[0]) : null);

  function cell(side, item, movement, cause) {
    const [was, now] = [earlier.get(item.index), later.get(item.index)];
    const attributes = {
      type: "button",
      class: now ? "item" : "item dropped",
      title: String(item.id),
      "--group": colour(item),
      onclick: () => showItem(was, now, causes(now, rules), isSettled, marks),
    };
    const groups = marks.sorted(item.groups).map((name) => marks.label(name, groupName(name)));
    const content = [idText(item.id), html("span", {}, html("span", { class: "groups" }, groups), cause, movement)];
    return html("td", { class: side }, html("button", attributes, content));
  }

  const paths = after.map((item) => {
    const was = earlier.get(item.index);
    const [from, to] = [(was?.rank ?? before.length + 0.5) - 0.5, item.rank - 0.5];
    const d = was ? `M0 ${from}C.5 ${from} .5 ${to} 1 ${to}` : `M.3 ${from}C.3 ${to} .5 ${to} 1 ${to}`;
    return svg("path", { d, class: !was && "new", "--group": colour(item) });
  });
  const lines = svg("svg", { viewBox: `0 0 1 ${before.length}`, preserveAspectRatio: "none" }, paths);

  function afterCell(item) {
    if (!item) return html("td", { class: "after" }, html("div", { class: "item dropped vacant" }, "Empty"));
    const was = earlier.get(item.index);
    return cell("after", item, moveOf(item, was), reason(causes(item, rules)));
  }

  const rows = before.map((item, row) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, item.rank),
      html("td", { class: "weight", "--value": item.exposure / heaviest }, measured(item.exposure / total)),
      cell("before", item, !later.has(item.index) && move("out", "Left the list")),
      row === 0 && html("td", { class: "lines", rowspan: before.length, "aria-hidden": "true" }, lines),
      afterCell(after[row]),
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
    hint(
      "“Before” is the list with no rules. A rank’s weight is its part of all the exposure. ",
      after.length < before.length && "The shorter list’s shares are of its own ranks. ",
      "Select an item to see why it moved.",
    ),
  ];
}

/** Ids that start alike differ at the end, so it is the middle of a long one that gives way. */
function idText(id) {
  const letters = [...itemName(id)];
  const isPhrase = letters.length < 3 * KEPT_END && letters.includes(" ");
  const cut = isPhrase || letters.length < 2 * KEPT_END ? letters.length : letters.length - KEPT_END;
  const pieces = [letters.slice(0, cut), letters.slice(cut)].map((piece) => html("span", {}, piece.join("")));
  return html("bdi", { class: "id" }, pieces);
}

/** The rules without which the item would not have moved. */
function causes(now, rules) {
  const names = now?.because ?? [];
  const nameInAnswer = ({ type, name, group }) => (type === "boost" ? `boost:${group}` : name);
  return rules.filter((rule) => !rule.fault && names.includes(nameInAnswer(rule)));
}

function reason(rules) {
  const numbers = rules.map((rule) => rule.name.split(" ")[1]);
  return (
    rules.length > 0 && html("span", { class: "because" }, `rule${rules.length > 1 ? "s" : ""} ${numbers.join(", ")}`)
  );
}

function moveOf({ rank, original_rank: original }, was) {
  if (!was) return move("new", `New, from rank ${original}`, "new");
  const rise = was.rank - rank;
  if (!rise) return false;
  return rise > 0 ? move(`↑${rise}`, `Up ${rise}`) : move(`↓${-rise}`, `Down ${-rise}`);
}

const move = (short, long, kind = "") =>
  html("span", { class: `move ${kind}`, role: "img", title: long, "aria-label": long }, short);
