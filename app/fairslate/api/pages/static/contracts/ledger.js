// Fetches the accounts that a view of the table needs, and the charts' figures for the one page in view.

import { call, path } from "../shared/api.js";
import { STATUSES } from "./words.js";

export const USUAL_ACCOUNTS = 1000; // of each contract, the worst, unless some are looked for
const ALL_ACCOUNTS = 1_000_000;
const ORDER = Object.keys(STATUSES);
const BY_NAME = new Intl.Collator("en", { numeric: true });

export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** `view` has the `contract` and the instant `at` in its period, a `status`, text to `find`, a `page`, and `loadsAll`. */
export async function fetchAccounts(job, view, pageSize) {
  const wanted = view.find.trim().toLowerCase();
  const limit = view.loadsAll || view.status || wanted ? ALL_ACCOUNTS : USUAL_ACCOUNTS;
  const { contracts } = await call(job, path(["contracts"], { accounts: view.contract ? 1 : limit }));
  const chosen = view.contract && contracts.some(({ name }) => name === view.contract);
  if (view.contract && !chosen) return fetchAccounts(job, { ...view, contract: null, at: null }, pageSize);
  const shown = chosen ? [await call(job, path(["contracts", view.contract], { at: view.at, limit }))] : contracts;

  const loaded = shown.flatMap((contract) => contract.accounts.map((account) => ({ ...account, contract })));
  const matching = loaded
    .filter(({ status }) => !view.status || status === view.status)
    .filter(({ group, contract }) => `${group} ${contract.name}`.toLowerCase().includes(wanted))
    .sort(
      (one, other) =>
        ORDER.indexOf(one.status) - ORDER.indexOf(other.status) || BY_NAME.compare(one.group, other.group),
    );
  const page = Math.max(0, Math.min(view.page, Math.ceil(matching.length / pageSize) - 1));
  const accounts = matching.slice(page * pageSize, (page + 1) * pageSize);
  const byContract = Map.groupBy(accounts, (account) => account.contract);
  await Promise.all([...byContract].map(([contract, own]) => addTracks(job, contract, own)));

  const counts = Object.fromEntries(
    ORDER.map((status) => [status, sum(shown.map((each) => each.statuses[status] ?? 0))]),
  );
  const unloaded = sum(Object.values(counts)) - loaded.length;
  return {
    contracts,
    shown,
    chosen: chosen ? shown[0] : null,
    counts,
    unloaded,
    accounts,
    page,
    matching: matching.length,
  };
}

async function addTracks(job, { name, period }, accounts) {
  const query = { at: period.start, group: accounts.map((account) => account.group) };
  const { accounts: tracks, ...shared } = await call(job, path(["contracts", name, "progress"], query));
  for (const account of shared.times.length ? accounts : []) {
    const track = tracks.find(({ group }) => group === account.group);
    if (track) account.track = { ...shared, ...track };
  }
}
