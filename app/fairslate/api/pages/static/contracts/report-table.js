// A report's rows as a table, with a row for each value and a column for each stretch of time.

import { hint, html, nameText } from "../shared/dom.js";
import { counted, fine, number } from "../shared/format.js";
import { sum } from "./ledger.js";

const MOST_ROWS = 30;
const MOST_COLUMNS = 48;
const UNNAMED = "(not kept by name)";
const HEADINGS = {
  hour: { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" },
  day: { day: "numeric", month: "short" },
  week: { weekday: "short", day: "numeric", month: "short" },
  month: { month: "short", year: "numeric" },
};

export function reportTable({ by, rows, exposure }, interval, find) {
  const starts = [...new Set(rows.map((row) => row.start))];
  const columns = starts.slice(-MOST_COLUMNS);
  const wanted = find.trim().toLowerCase();
  const values = [...Map.groupBy(rows, (row) => row.group ?? UNNAMED)]
    .filter(([name]) => name.toLowerCase().includes(wanted))
    .map(([name, own]) => {
      const [share, impressions] = [
        sum(own.map((row) => row.exposure)) / (exposure || 1),
        sum(own.map((row) => row.impressions)),
      ];
      return { name, total: { share, impressions }, byStart: new Map(own.map((row) => [row.start, row])) };
    })
    .sort((one, other) => other.total.share - one.total.share);
  if (!values.length) return html("p", { class: "empty hint" }, "No value matches.");

  const shown = values.slice(0, MOST_ROWS);
  const greatest =
    Math.max(...shown.flatMap(({ byStart }) => columns.map((start) => byStart.get(start)?.share ?? 0))) || 1;
  const cell = ({ share, impressions } = { share: 0, impressions: 0 }, kind) =>
    html(
      "td",
      { class: kind, "--value": share / (kind ? shown[0].total.share || 1 : greatest) },
      fine(share),
      html("span", { class: "hint" }, number(impressions)),
    );
  const heading = (text) => html("th", { scope: "col" }, text);
  const format = new Intl.DateTimeFormat("en-GB", HEADINGS[interval]);
  const head = [by, "In all", ...columns.map((start) => format.format(new Date(start)))].map(heading);
  const body = shown.map(({ name, total, byStart }) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, nameText(name)),
      cell(total, "total"),
      columns.map((start) => cell(byStart.get(start))),
    ),
  );
  const table = html("table", { class: "report" }, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body));
  const left = [
    values.length > shown.length && `the ${MOST_ROWS} largest of ${counted(values.length, "value")}`,
    starts.length > columns.length && `the last ${MOST_COLUMNS} of ${counted(starts.length, interval)}`,
  ].filter(Boolean);
  return [
    html("div", { class: "scroller", tabindex: 0, role: "region", "aria-label": `Exposure by ${by}` }, table),
    left.length > 0 && hint(`Shown: ${left.join(", and ")}. The CSV has everything.`),
  ];
}
