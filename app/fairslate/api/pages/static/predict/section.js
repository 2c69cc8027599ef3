// The prediction half of the page: a query, where to search, and the forecast.

import { call, path } from "../shared/api.js";
import { offerCopies } from "../shared/copy.js";
import { button, fill, find, html } from "../shared/dom.js";
import { numberField, slider } from "../shared/fields.js";
import { live } from "../shared/live.js";
import { Marks } from "../shared/marks.js";
import { recall, remember } from "../shared/memory.js";
import { pickSome } from "../shared/pickers.js";
import { ARTICLES, SUGGESTIONS } from "./articles.js";
import { forecast } from "./forecast.js";
import { EXAMPLE, firstSettings, sourceOf, splitsOf } from "./sources.js";

const PATH = "predict-exposure";

const form = find("#predict-form");
const glance = find(".glance", form);
const { query, source, split } = form.elements;
const update = live(find("#forecast"), ask, draw, glance);
const listSources = live(find("#collections"), call, showSources);

const settings = recall("predict") ?? { query: SUGGESTIONS[0], collection: null };
let sources = [EXAMPLE];
let described = { name: null, splits: splitsOf(null) }; // the source whose splits are on offer
let versions = new Map();
let marks;

export function startPredict() {
  query.value = settings.query;
  query.oninput = () => change({ query: query.value });
  source.onchange = () => change({ collection: sources[source.selectedIndex].name, split: null });
  split.onchange = () => change({ split: split.value, floored: null });
  form.onsubmit = (event) => event.preventDefault();
  const suggestion = (text) => button(text, () => change({ query: (query.value = text) }));
  fill(find("#suggestions"), SUGGESTIONS.map(suggestion));
  offerCopies(find("#predict-copy"), PATH, currentRequest);

  // Collections are stored from elsewhere, so look again whenever the visitor comes back.
  const lookAgain = () => listSources("collections");
  addEventListener("focus", lookAgain);
  form.onpointerenter = source.onfocus = lookAgain;
  lookAgain();
  drawSources();
  change({});
}

function showSources({ collections }) {
  const earlier = versions;
  versions = new Map(collections.map(({ name, version }) => [name, version]));
  sources = [EXAMPLE, ...collections.map(sourceOf)];
  const { collection } = settings;
  if (collection !== null && !versions.has(collection)) change({ collection: null, split: null });
  else if (earlier.get(collection) !== versions.get(collection)) change({});
  drawSources();
}

function drawSources() {
  const options = sources.map(({ name, title }) => html("option", { selected: name === settings.collection }, title));
  const isSame = options.every((option, place) => option.text === source.options[place]?.text);
  if (!isSame || options.length !== source.length) fill(source, options); // only then, as it closes an open menu
}

function change(fields) {
  Object.assign(settings, fields);
  find("#suggestions").hidden = settings.collection !== null;
  update({});
}

async function describe(job) {
  const name = settings.collection;
  const isCurrent = described.name === name && !(described.version < versions.get(name));
  if (!isCurrent) {
    const collection = name === null ? null : await call(job, path(["collections", name]));
    job.signal.throwIfAborted();
    if (name !== settings.collection) return describe(job);
    described = { name, version: collection?.version, splits: splitsOf(collection) };
  }
  const chosen = described.splits.find(({ title }) => title === settings.split) ?? described.splits[0];
  if (chosen !== described.drawn || !chosen || !settings.floored) drawSettings(chosen);
  return chosen;
}

function drawSettings(chosen) {
  described.drawn = chosen;
  fill(
    split,
    described.splits.map(({ title }) => html("option", { value: title, selected: title === chosen.title }, title)),
  );
  if (!chosen) return fill(find("#predict-numbers"));
  if (chosen.title !== settings.split || !settings.floored)
    Object.assign(settings, { split: chosen.title }, firstSettings(chosen, settings.collection === null));
  const changed = () => change({});
  const { by } = chosen.fields;
  const text = (name) => (by ? name.slice(by.length + 1) : name);
  marks = new Marks(chosen.names.map(text));
  const floors = pickSome("Groups with a floor", settings, "floored", changed, chosen.names, text);
  fill(
    find("#predict-numbers"),
    numberField("Results fetched", settings, "k", changed),
    numberField("Items in the list", settings, "final_k", changed),
    slider("Floor for each group", settings, "alpha", changed),
    floors,
  );
}

function currentRequest() {
  const { query, collection, k, final_k, alpha, floored } = settings;
  const constraints = floored?.length ? [{ type: "ME", groups: floored, alpha }] : [];
  const searched = collection === null ? { documents: ARTICLES } : { collection };
  return { query, predictor: "sketch", ...described.drawn?.fields, k, final_k, constraints, ...searched };
}

async function ask(job) {
  const chosen = await describe(job);
  remember("predict", settings);
  if (!chosen) return { title: "This collection has no labels, attributes or groups to split by" };
  const request = currentRequest();
  if (!request.query.trim()) return { title: "Type a query to begin" };
  const { constraints, final_k, ...withoutOutlook } = request;
  const asked = [{ ...withoutOutlook, predictor: "gep" }, request];
  return { request, answers: await Promise.all(asked.map((each) => call(job, PATH, each))) };
}

function draw({ title, answers, request }) {
  const answer = fill(find("#forecast .answer"), title ? html("h2", {}, title) : forecast(answers, request, marks));
  const tone = find(".headline", answer)?.classList[1];
  fill(glance, html("strong", { class: tone }, find("h2", answer).textContent));
}
