// The prediction half of the page: a query, where to search, and the forecast.

import { call } from "../shared/api.js";
import { offerCopies } from "../shared/copy.js";
import { fill, find, html } from "../shared/dom.js";
import { alphaSlider, numberField } from "../shared/fields.js";
import { counted } from "../shared/format.js";
import { live } from "../shared/live.js";
import { Marks } from "../shared/marks.js";
import { ARTICLES, ARTICLE_ATTRIBUTES, SUGGESTIONS } from "./articles.js";
import { forecast } from "./forecast.js";

const PATH = "predict-exposure";

const form = find("#predict-form");
const { query, source, split } = form.elements;
const numbers = { k: 15, final_k: 10, alpha: 0.15 };
const update = live(find("#forecast"), ask, draw);

// A source has the request `fields` that name it, and its `splits`: a title and the fields for each way to group it.
const byAttribute = (by) => [by, { by }];
const sources = [
  {
    title: "Example encyclopedia",
    fields: { documents: ARTICLES },
    splits: ARTICLE_ATTRIBUTES.map(byAttribute),
  },
];
let marks;

export function startPredict() {
  query.value = SUGGESTIONS[0];
  query.oninput = changed;
  source.onchange = sourceChanged;
  split.onchange = splitChanged;
  form.onsubmit = (event) => event.preventDefault();
  fill(find("#suggestions"), SUGGESTIONS.map(suggestion));
  fill(
    find("#predict-numbers"),
    numberField("Results fetched", numbers, "k", changed),
    numberField("Items in the list", numbers, "final_k", changed),
    alphaSlider("Floor for each group", numbers, changed),
  );
  offerCopies(find("#predict-copy"), PATH, currentRequest);
  fill(source, html("option", {}, sources[0].title));
  sourceChanged();
  live(find("#collections"), call, ({ collections }) => collections.forEach(addSource))("collections");
}

function suggestion(text) {
  function onclick() {
    query.value = text;
    changed();
  }
  return html("button", { type: "button", onclick }, text);
}

function addSource({ name, items, attributes, labels, groups }) {
  const named = [
    ["its labels", { groups: Object.keys(labels) }],
    ["its defined groups", { groups: Object.keys(groups) }],
  ].filter(([, fields]) => fields.groups.length);
  const splits = [...Object.keys(attributes).map(byAttribute), ...named];
  const title = `${name} (${splits.length ? counted(items, "item") : "no groups to split by"})`;
  sources.push({ title, fields: { collection: name }, splits });
  source.append(html("option", { disabled: !splits.length }, title));
}

function sourceChanged() {
  find("#suggestions").hidden = source.selectedIndex > 0;
  fill(
    split,
    sources[source.selectedIndex].splits.map(([title]) => html("option", {}, title)),
  );
  splitChanged();
}

function splitChanged() {
  marks = new Marks();
  changed();
}

function changed() {
  update({ request: currentRequest(), marks });
}

function currentRequest() {
  const { fields, splits } = sources[source.selectedIndex];
  const [, groups] = splits[split.selectedIndex];
  const { k, final_k, alpha } = numbers;
  const constraints = [{ type: "ME", ...groups, alpha }];
  return { query: query.value, predictor: "sketch", ...groups, k, final_k, constraints, ...fields };
}

function ask(job, { request }) {
  if (!request.query.trim()) return null;
  const { constraints, final_k, ...withoutOutlook } = request;
  return Promise.all([call(job, PATH, { ...withoutOutlook, predictor: "gep" }), call(job, PATH, request)]);
}

function draw(answers, question) {
  fill(find("#forecast .answer"), answers ? forecast(answers, question) : html("h2", {}, "Type a query to begin"));
}
