// The table of accounts, in which a row opens to show its chart in full.

import { LEAVE_OUT } from "../shared/api.js";
import { button, hint, html, nameText } from "../shared/dom.js";
import { measured, number } from "../shared/format.js";
import { largeChart, smallChart } from "./delivery-chart.js";
import { STATUSES, amount, isCap, promise, span, statusTitle, terms, unit } from "./words.js";

const COLUMNS = ["Account", "Status", "Promised", "Delivered", "Projected", "Of schedule", "Boost", "Supply"];

export const keyOf = ({ contract, group }) => `${contract.name}/${group}`;

/** Each account has its `contract`, and its `track` once a list has counted. `opened` is the key of the open row. */
export function accountsTable(accounts, opened, toggle) {
  const head = COLUMNS.map((title) => html("th", { scope: "col" }, title));
  const rows = accounts.map((account) => {
    const isOpen = keyOf(account) === opened;
    return [row(account, isOpen, toggle), isOpen && details(account)];
  });
  return [
    html("table", { class: "accounts" }, html("thead", {}, html("tr", {}, head)), html("tbody", {}, rows)),
    hint(
      "Solid line: delivered so far. Dashed: due by then, or allowed under a cap. The boost is added to the " +
        "account’s scores. Supply is the share of lists that had a candidate for it.",
    ),
  ];
}

function row(account, isOpen, toggle) {
  const { contract, group, status, track } = account;
  const { tone, meaning } = STATUSES[status];
  const opener = { class: "link", "aria-expanded": String(isOpen), "data-focus": keyOf(account) };
  const cells = [
    html("span", { class: `badge ${tone}`, title: meaning }, statusTitle(status, contract)),
    [promise(contract), html("span", { class: "hint" }, unit(contract))],
    html("strong", {}, amount(account.delivered, contract)),
    amount(account.projected, contract),
    track
      ? html("div", { class: "pace" }, smallChart(track), pace(account))
      : html("span", { class: "hint" }, contract.lists ? "No history kept" : "No list yet"),
    boost(account),
    account.supply === null ? "–" : measured(account.supply),
  ];
  return html(
    "tr",
    { class: `account ${tone}`, onclick: () => getSelection().isCollapsed && toggle(keyOf(account)) },
    html(
      "th",
      { scope: "row" },
      button(nameText(group), null, opener),
      html("span", { class: "hint" }, nameText(contract.name)),
    ),
    cells.map((cell, place) => html("td", { "data-label": COLUMNS[place + 1] }, cell)),
  );
}

function boost({ boost: added }) {
  if (added <= LEAVE_OUT) return "Left out";
  return added > 0 ? `+${number(added)}` : number(added || 0);
}

/** Rounded away from 100%, so that nearly on schedule is not called on schedule. */
function pace({ track, contract }) {
  const [delivered, due] = [track.delivered.at(-1), track.scheduled.at(-1)];
  const round = isCap(contract) ? (value) => Math.ceil(value - 1e-9) : (value) => Math.floor(value + 1e-9);
  return due > 0 && `${number(round((100 * delivered) / due))}%`;
}

function details({ contract, status, track, impressions }) {
  const { tone, meaning } = STATUSES[status];
  const total = (values) => number(values.at(-1));
  const facts = html(
    "div",
    {},
    html("p", {}, html("strong", {}, `${statusTitle(status, contract)}. `), meaning),
    track &&
      html(
        "p",
        {},
        `${track.unit === "exposure" ? "Exposure" : "Impressions"} so far: ${total(track.delivered)}, against ${total(track.scheduled)} `,
        isCap(contract) ? "allowed." : "due.",
        track.unit === "exposure" && ` Impressions: ${number(impressions)}.`,
      ),
    hint(terms(contract)),
    hint(span(contract)),
  );
  const content = html("div", { class: "opened" }, track && largeChart(track), facts);
  return html("tr", { class: `details ${tone}` }, html("td", { colspan: COLUMNS.length }, content));
}
