// The rerank half of the page: a scenario or a pasted request, its rules, and the answer.

import { Problem, call } from "../shared/api.js";
import { offerCopies } from "../shared/copy.js";
import { fill, find, html } from "../shared/dom.js";
import { numberField } from "../shared/fields.js";
import { asJson } from "../shared/json.js";
import { live } from "../shared/live.js";
import { Marks } from "../shared/marks.js";
import { choicesFor } from "./choices.js";
import { showFrontier } from "./frontier.js";
import { lacksGroups, ruleName } from "./kinds.js";
import { lists } from "./lists.js";
import { shortenNames } from "./names.js";
import { readOwnRequest } from "./own-request.js";
import { editRules, markRules } from "./rules.js";
import { SCENARIOS } from "./scenarios.js";
import { shares } from "./shares.js";
import { holdsEveryRule, utilityKept, verdict } from "./verdict.js";

const ownForm = find("#own-form");
const ownText = find("#own-text");
const update = live(find("#outcome"), ask, draw);
let current; // the request being edited

export function startRerank() {
  const runOwn = live(
    ownForm,
    (job, { text }) => readOwnRequest(job, text),
    (own) => {
      if (!ownForm.hidden) open(own); // or a scenario was chosen meanwhile
    },
  );
  ownForm.onsubmit = (event) => {
    event.preventDefault();
    runOwn({ text: ownText.value });
  };
  const own = { title: "Your own request", summary: "Paste the JSON" };
  fill(find("#scenarios"), [...SCENARIOS, own].map(option));
  offerCopies(find("#rerank-copy"), "rerank", () => current);
  open(SCENARIOS[0]);
}

function option(scenario, place) {
  function onchange() {
    ownForm.hidden = Boolean(scenario.request);
    if (scenario.request) return open(scenario);
    const isUntouched = ownText.value === ownText.defaultValue;
    if (isUntouched) ownText.value = ownText.defaultValue = asJson(current);
    ownForm.requestSubmit();
  }
  return html(
    "label",
    {},
    html("input", { type: "radio", name: "scenario", class: "unseen", checked: place === 0, onchange }),
    html("strong", {}, scenario.title),
    html("span", {}, scenario.summary),
  );
}

function open({ story, groups, collection, request: original }) {
  const request = (current = { ...original, constraints: structuredClone(original.constraints) });
  const marks = new Marks(groups);
  let charted; // the rule with an alpha that was touched last

  function changed(rule) {
    if (rule && "alpha" in rule) charted = rule;
    if (!request.constraints.includes(charted)) charted = request.constraints.find((each) => "alpha" in each);
    const constraints = request.constraints.map((each, place) => ({ ...each, name: ruleName(place) }));
    update({ request: { ...request, constraints }, varied: request.constraints.indexOf(charted), marks });
  }

  find("#story").textContent = story;
  const choices = choicesFor(request, collection);
  shortenNames(choices);
  editRules(request, choices, changed);
  fill(find("#length"), numberField("Items in the list", request, "k", changed));
  changed();
}

function ask(job, { request }) {
  const unfinished = request.constraints.find(lacksGroups);
  if (unfinished) throw new Problem(`${unfinished.name} needs a group`, "Tick at least one under its “Edit”.");
  return call(job, "rerank", { ...request, explain: true });
}

function draw(answer, { request, varied, marks }) {
  const list = answer.code ? answer.closest : answer;
  find("#outcome").classList.toggle("listless", !list);
  markRules(list?.constraints ?? [], answer.conflict);
  fill(find("#verdict"), verdict(answer, list, request));
  const [spoken, title] = [find("#spoken-verdict"), find("#verdict h2").textContent];
  if (spoken.textContent !== title) spoken.textContent = title; // once, not at every step of a slider
  fill(find("#shares"), list && shares(list, request.constraints, marks));
  fill(find("#lists"), list && lists(list, marks));
  showFrontier(request, varied, holdsEveryRule(answer) ? utilityKept(answer) : null);
}
