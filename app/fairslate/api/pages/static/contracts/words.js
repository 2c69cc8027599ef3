// Contracts, statuses and times in plain words.

import { counted, fine, inQuotes, listed, number, percent } from "../shared/format.js";

/** The worst first. */
export const STATUSES = {
  missed: { tone: "bad", title: "Missed", meaning: "The period ended with the promise broken." },
  starved: {
    tone: "bad",
    title: "Starved",
    meaning: "The first stage brings too few candidates, so no boost would do.",
  },
  behind: { tone: "warn", title: "Behind", meaning: "At this rate the promise will be broken." },
  on_track: { tone: "good", title: "On track", meaning: "At this rate the promise will be kept." },
  scheduled: { tone: "", title: "Scheduled", meaning: "The period has not begun." },
  kept: { tone: "good", title: "Kept", meaning: "The promise was kept." },
};

export const isCap = ({ type, min }) => type === "max_exposure" || (type === "count" && min == null);

export const statusTitle = (status, contract) =>
  status === "behind" && isCap(contract) ? "Heading over" : STATUSES[status].title;

/** What an account has, or is heading for, in the contract's own unit. Rounding never makes a miss look kept. */
export function amount(value, contract) {
  if (value === null) return "–";
  const rounding = isCap(contract) ? "ceil" : "floor";
  return contract.type === "count" ? number(Math[rounding](value.toPrecision(12))) : fine(value, rounding);
}

export function promise({ type, alpha, min, max }) {
  if (type !== "count") return `at ${type === "max_exposure" ? "most" : "least"} ${percent(alpha)}`;
  if (min != null && max != null) return `${number(min)} to ${number(max)}`;
  return min == null ? `at most ${number(max)}` : `at least ${number(min)}`;
}

export const unit = ({ type }) => ({ count: "impressions", RE: "of the other’s exposure" })[type] ?? "of exposure";

export function terms(contract) {
  const { groups, by, each, every, policies } = contract;
  const names = (list) => listed(list.map(inQuotes));
  let whom;
  if (contract.type === "RE") whom = `${names(contract.protected)} against ${names(contract.non_protected)}`;
  else if (by) whom = `each ${by}`;
  else if (each) whom = `each ${each === "id" ? "item" : each} in ${names(groups)}`;
  else whom = `${groups.length > 1 ? "each of " : ""}${names(groups)}`;
  const when = every ? `, afresh every ${every} (${contract.time_zone ?? "UTC"})` : "";
  return `For ${whom}: ${promise(contract)} ${unit(contract)} in the lists of ${names(policies)}${when}.`;
}

const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const COARSE = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
const FULL = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });
const HOUR_MS = 3_600_000;

export const ZONE = FULL.resolvedOptions().timeZone;

/** An instant on an axis that spans `length` milliseconds. */
export const tick = (instant, length) => (length <= HOUR_MS ? CLOCK : COARSE).format(instant);

export function span({ period, lists }) {
  const [start, end] = [Date.parse(period.start), Date.parse(period.end)];
  const last = (end - start <= HOUR_MS ? CLOCK : FULL).format(end);
  return `${FULL.format(start)} to ${last} (${ZONE}) · ${counted(lists, "list")}`;
}
