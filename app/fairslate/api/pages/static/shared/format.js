const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 6 });
const NUMBER = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
  maximumFractionDigits: 0,
});
const FINE = Object.fromEntries(
  ["halfExpand", "floor", "ceil"].map((roundingMode) => [
    roundingMode,
    new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3, roundingMode }),
  ]),
);
const BRIEF = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const LISTS = { and: new Intl.ListFormat("en-GB"), or: new Intl.ListFormat("en-GB", { type: "disjunction" }) };
const MOST_LISTED = 5;

/** A setting or a tick on an axis. */
export const percent = (share) => PERCENT.format(share);

/** A result, to one decimal. Rounding never turns "some" into none, or "nearly all" into all. */
export function measured(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1 - 1e-12) return ">99.9%";
  return share === 0 || share === 1 ? percent(share) : `${(share * 100).toFixed(1)}%`;
}

/** To three digits however small. `roundingMode` lets a share that is just short be shown as short. */
export const fine = (share, roundingMode = "halfExpand") => FINE[roundingMode].format(share.toPrecision(12));

export const number = (value) => NUMBER.format(value);

/** For an axis. */
export const brief = (value) => BRIEF.format(value);

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const inQuotes = (name) => `“${name}”`;

export function listed(names, joint = "and") {
  const more = names.length - MOST_LISTED;
  return LISTS[joint].format(more > 1 ? [...names.slice(0, MOST_LISTED), `${more} more`] : names);
}
