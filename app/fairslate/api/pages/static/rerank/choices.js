// What the rule editor can offer for a request: its ids, its attributes and its group names.

const DATE = /^\d{4}-\d\d-\d\d/;

/** `collection` is the server's description of the one that the request names, if it names one. */
export function choicesFor({ candidates }, collection) {
  const items = Array.isArray(candidates) ? candidates : asObjects(candidates);
  const values = new Map();
  for (const [name, held] of [
    ...items.flatMap((item) => Object.entries(item.attributes ?? {})),
    ...Object.entries(collection?.attributes ?? {}).map(([name, sizes]) => [name, Object.keys(sizes)]),
  ]) {
    for (const value of [held ?? []].flat()) values.set(name, (values.get(name) ?? new Set()).add(String(value)));
  }
  const attributesWhere = (test) => [...values.keys()].filter((name) => [...values.get(name)].every(test));
  const stored = Object.keys(collection?.groups ?? {}).filter((name) => collection.group_sizes[name] !== null);
  const labels = [...Object.keys(collection?.labels ?? {}), ...items.flatMap((item) => item.groups ?? [])];
  const pairs = [...values].flatMap(([name, held]) => [...held].map((value) => `${name}=${value}`));
  const numeric = attributesWhere((value) => Number.isFinite(Number(value)));
  const dated = attributesWhere((value) => DATE.test(value));
  const isMeasure = (name) => numeric.includes(name) || dated.includes(name);
  const isValueOfMeasure = (group) => isMeasure(group.split("=", 1)[0]);
  return {
    ids: items.map((item) => item.id),
    scores: items.map((item) => Number(item.score)).sort((one, other) => one - other),
    // Attributes that name things come before those that measure them.
    attributes: [...values.keys()].sort((one, other) => isMeasure(one) - isMeasure(other)),
    groups: [...new Set([...stored, ...labels, ...pairs])].sort((a, b) => isValueOfMeasure(a) - isValueOfMeasure(b)),
    hasLabels: stored.length + labels.length > 0,
    stored,
    numeric,
    dated,
  };
}

const asObjects = ({ ids, scores, groups, attributes }) =>
  ids.map((id, row) => ({
    id,
    score: scores[row],
    groups: groups?.[row],
    attributes: Object.fromEntries(Object.entries(attributes ?? {}).map(([name, column]) => [name, column[row]])),
  }));
