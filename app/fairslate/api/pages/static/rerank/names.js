// What the groups of the open request are called on the page.

let shortNames = new Map();

/** With only one attribute, `seller=Fern` can be `Fern`. That takes a value that reads as a name and is not in use. */
export function shortenNames({ attributes, groups }) {
  const prefix = `${attributes[0]}=`;
  const names = attributes.length === 1 ? groups.filter((name) => name.startsWith(prefix)) : [];
  const pairs = names.map((name) => [name, name.slice(prefix.length)]);
  shortNames = new Map(pairs.filter(([, value]) => /^\p{Lu}/u.test(value) && !groups.includes(value)));
}

export const groupName = (name) => shortNames.get(name) ?? name;
