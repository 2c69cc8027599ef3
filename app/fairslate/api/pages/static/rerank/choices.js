// What the rule editor can offer for a request: its ids, its attributes and its group names.

const MOST = 100; // of each; any other can be named in the request's JSON

const some = (values) => [...new Set(values)].slice(0, MOST);

/** `collection` is the server's description of the one that the request names, if it names one. */
export function choicesFor({ candidates, groups }, collection) {
  const items = Array.isArray(candidates) ? candidates : asObjects(candidates);
  const pairs = [
    ...items.flatMap((item) => Object.entries(item.attributes ?? {})),
    ...Object.entries(collection?.attributes ?? {}).map(([name, sizes]) => [name, Object.keys(sizes)]),
  ].flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, value]));
  return {
    ids: some(items.map((item) => item.id)),
    attributes: some(pairs.map(([name]) => name)),
    groups: some([
      ...Object.keys({ ...groups, ...collection?.groups, ...collection?.labels }),
      ...items.flatMap((item) => item.groups ?? []),
      ...pairs.map(([name, value]) => `${name}=${value}`),
    ]),
  };
}

const asObjects = ({ ids, groups, attributes }) =>
  ids.map((id, row) => ({
    id,
    groups: groups?.[row],
    attributes: Object.fromEntries(Object.entries(attributes ?? {}).map(([name, column]) => [name, column[row]])),
  }));
