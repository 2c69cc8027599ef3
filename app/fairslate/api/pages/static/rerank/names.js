// What the rules, groups and items of the open request are called on the page.

const LONG_ID = 24;
const LEAST_CUT = 8;

let shortNames = new Map();
let cut = { start: 0, end: 0 }; // how much all long ids have in common

/** The name under which a rule is sent, and by which reports, conflicts and the frontier lead back to it. */
export const ruleName = (place) => `Rule ${place + 1}`;

export const groupName = (name) => shortNames.get(name) ?? name;

/** Long ids, such as URLs, lose the start and the end that they all share. */
export function itemName(id) {
  const text = String(id);
  if (text.length <= LONG_ID || !cut.ids?.has(text)) return text;
  return (cut.start ? "…" : "") + text.slice(cut.start, text.length - cut.end) + (cut.end ? "…" : "");
}

export function shortenNames({ attributes, groups, ids }) {
  // `seller=Fern` can be `Fern`, if that reads as a name and stands for nothing else.
  const valueOf = (name) => name.slice(name.indexOf("=") + 1);
  const meanings = Map.groupBy(groups, valueOf);
  const isClear = (name) => /^\p{Lu}/u.test(valueOf(name)) && meanings.get(valueOf(name)).length === 1;
  const values = groups.filter((name) => attributes.includes(name.split("=", 1)[0]));
  shortNames = new Map(values.filter(isClear).map((name) => [name, valueOf(name)]));

  const long = ids.map(String).filter((id) => id.length > LONG_ID);
  const start = sharedStart(long);
  const end = sharedStart(long.map((id) => id.slice(start).split("").reverse().join("")));
  cut = { start, end, ids: new Set(long) };
}

/** How many characters all the texts start with, in whole words. Too few to be worth cutting count as none. */
function sharedStart(texts) {
  if (texts.length < 2) return 0;
  let shared = texts[0];
  for (const text of texts) while (shared && !text.slice(0, -1).startsWith(shared)) shared = shared.slice(0, -1);
  const { length } = shared.replace(/[^\p{P}\s=]*$/u, "");
  return length >= LEAST_CUT ? length : 0;
}
