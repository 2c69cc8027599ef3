// What can be searched, and the ways to split it into groups.

import { counted } from "../shared/format.js";
import { ARTICLES, ARTICLE_ATTRIBUTES } from "./articles.js";

const MOST_DESCRIBED = 10_000; // labels, or values of an attribute, in the description of one collection
const MOST_FLOORS = 20;
const PROMISED = 0.6; // of all exposure, by the floors that a split opens on

export const EXAMPLE = { name: null, title: "Example encyclopedia" };

export const sourceOf = ({ name, items }) => ({ name, title: `${name} (${counted(items, "item")})` });

/** A split has a `title`, the request's `fields`, and its group `names`, the commonest first. */
export function splitsOf(collection) {
  if (!collection) {
    const valuesOf = (by) => [...new Set(ARTICLES.map((article) => article.attributes[by]))];
    return ARTICLE_ATTRIBUTES.map((by) => byAttribute(by, valuesOf(by)));
  }
  const commonest = (sizes) => Object.keys(sizes).sort((one, other) => sizes[other] - sizes[one]);
  const named = (title, names) => (names.length ? { title, fields: { groups: names }, names } : []);
  const labels = commonest(collection.labels);
  const defined = commonest(collection.group_sizes).filter((name) => collection.group_sizes[name] !== null);
  return [
    Object.entries(collection.attributes).map(([by, sizes]) => byAttribute(by, commonest(sizes))),
    named(labels.length < MOST_DESCRIBED ? "its labels" : `its ${counted(labels.length, "commonest label")}`, labels),
    named("its defined groups", defined),
  ].flat();
}

const byAttribute = (by, values) => ({ title: by, fields: { by }, names: values.map((value) => `${by}=${value}`) });

/** Floors that a list has room for, so that a shortfall says something about the query. */
export function firstSettings({ names }, isExample) {
  const floored = names.slice(0, MOST_FLOORS);
  const alpha = Math.min(0.15, Math.floor((100 * PROMISED) / floored.length) / 100);
  return { floored, alpha, final_k: Math.max(10, 2 * floored.length), k: isExample ? 15 : 100 };
}
