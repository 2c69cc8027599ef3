// The Contracts view: every account against its schedule, those in trouble first. It refreshes itself.

import { SERVER, call, path } from "../shared/api.js";
import { button, fill, find, hint, html, nameText } from "../shared/dom.js";
import { counted, inQuotes, listed, number } from "../shared/format.js";
import { live } from "../shared/live.js";
import { accountsTable } from "./accounts.js";
import { startContractForm } from "./form.js";
import { USUAL_ACCOUNTS, fetchAccounts, sum } from "./ledger.js";
import { keepFresh } from "./refresh.js";
import { startReport } from "./report.js";
import { STATUSES, span, terms } from "./words.js";

const PAGE_SIZE = 25;
const REFRESH_MS = 3000;

const panel = find("#accounts");
const [contractFilter, accountFilter] = [find("#contract-filter"), find("#account-filter")];
const update = live(panel, (job, asked) => fetchAccounts(job, asked, PAGE_SIZE), draw);
const remove = live(
  find("#removal"),
  (job, { name }) => call(job, path(["contracts", name]), undefined, { method: "DELETE" }),
  () => change({ contract: null, at: null }),
);

let view = { contract: null, at: null, status: null, find: "", page: 0, loadsAll: false };
let opened = null; // the key of the row that is open
let drawn = null;

export function startContracts() {
  find("#no-contracts pre code").textContent =
    `uv run --no-dev python examples/marketplace.py ${SERVER.replace(/\/$/, "")}`;
  contractFilter.onchange = () => change({ contract: contractFilter.value || null, at: null, status: null });
  accountFilter.oninput = () => change({ find: accountFilter.value });
  startContractForm((name) => change({ contract: name, at: null, status: null, find: (accountFilter.value = "") }));
  startReport();
  keepFresh(
    panel,
    () => update(view),
    () => REFRESH_MS,
  );
}

function change(fields) {
  view = { ...view, page: 0, ...fields };
  update(view);
}

function draw(found) {
  drawn = found;
  const { contracts, shown, chosen } = found;
  find("#no-contracts").hidden = contracts.length > 0;
  find("#some-contracts").hidden = contracts.length === 0;

  const names = ["", ...contracts.map(({ name }) => name)];
  if (names.join("/") !== [...contractFilter.options].map(({ value }) => value).join("/"))
    fill(
      contractFilter,
      names.map((value) => html("option", { value }, value || "All contracts")),
    );
  contractFilter.value = chosen?.name ?? "";

  const idle = shown.filter(({ accounts, warning }) => !accounts.length && !warning).map(({ name }) => inQuotes(name));
  const cautions = [
    ...shown.map(({ name, warning }) => warning && `${inQuotes(name)}: ${warning}`),
    idle.length > 0 &&
      `There is no account in this period for ${listed(idle)}: no list has brought a candidate for one.`,
  ].filter(Boolean);
  redraw(find("#statuses"), statusButtons(found.counts));
  redraw(
    find("#terms"),
    chosen && contractTerms(chosen),
    cautions.length > 0 &&
      html(
        "ul",
        { class: "cautions" },
        cautions.map((each) => html("li", {}, each)),
      ),
  );
  redraw(find("#account-rows"), rows(found), paging(found));
}

/** Leaves alone what has not changed, and keeps the keyboard's place in what has. */
function redraw(container, ...children) {
  const fresh = fill(container.cloneNode(), children);
  if (fresh.isEqualNode(container)) return;
  const { focus } = container.contains(document.activeElement) ? document.activeElement.dataset : {};
  fill(container, [...fresh.childNodes]);
  if (focus) find(`[data-focus="${CSS.escape(focus)}"]`, container)?.focus({ preventScroll: true });
}

const action = (label, onclick, attributes) => button(label, onclick, { "data-focus": label, ...attributes });

function statusButtons(counts) {
  const chip = (status, title, count, tone = "") =>
    button([html("strong", {}, number(count)), title], () => change({ status }), {
      class: tone,
      "aria-pressed": String(view.status === status),
      "data-focus": title,
    });
  return [
    chip(null, "All", sum(Object.values(counts))),
    Object.entries(STATUSES)
      .filter(([status]) => counts[status] || status === view.status)
      .map(([status, { title, tone }]) => chip(status, title, counts[status], tone)),
  ];
}

function contractTerms(contract) {
  const { name, period, every, start, end, description } = contract;
  const [from, to] = [Date.parse(period.start), Date.parse(period.end)];
  const go = (label, instant, isPossible) =>
    action(label, () => change({ at: new Date(instant).toISOString() }), { disabled: !isPossible });
  const removal = () =>
    confirm(`Delete the contract ${inQuotes(name)}? Its totals go with it, for good.`) && remove({ name });
  return html(
    "div",
    { class: "terms" },
    html(
      "div",
      {},
      html("h3", {}, nameText(name)),
      description && html("p", {}, description),
      html("p", {}, terms(contract)),
      hint(span(contract)),
    ),
    html(
      "div",
      { class: "buttons" },
      every && go(`Previous ${every}`, from - 1000, !(from <= Date.parse(start))),
      every && go(`Next ${every}`, to, to <= Date.now() && !(to >= Date.parse(end))),
      action("Delete", removal),
    ),
  );
}

function rows({ accounts, counts }) {
  if (!accounts.length)
    return sum(Object.values(counts)) > 0 && html("p", { class: "empty hint" }, "No account matches.");
  return accountsTable(accounts, opened, (key) => {
    opened = opened === key ? null : key;
    draw(drawn);
  });
}

function paging({ page, matching, accounts, unloaded }) {
  const first = page * PAGE_SIZE;
  const turn = (label, step, isPossible) =>
    action(label, () => change({ page: drawn.page + step }), { disabled: !isPossible });
  return html(
    "div",
    { class: "buttons paging" },
    matching > PAGE_SIZE && [
      turn("Previous", -1, page > 0),
      html(
        "span",
        { class: "hint" },
        `${number(first + 1)} to ${number(first + accounts.length)} of ${number(matching)}`,
      ),
      turn("Next", 1, first + PAGE_SIZE < matching),
    ],
    unloaded > 0 &&
      hint(
        `Only each contract’s worst ${number(USUAL_ACCOUNTS)} are loaded, which leaves out ${counted(unloaded, "account")}. `,
        action("Load them all", () => change({ loadsAll: true }), { class: "link" }),
      ),
  );
}
