// The rerank half of the page: a scenario or a pasted request, its rules, and the answer.

import { offerCopies } from "../shared/copy.js";
import { fill, find, html } from "../shared/dom.js";
import { choice, numberField } from "../shared/fields.js";
import { live } from "../shared/live.js";
import { Marks } from "../shared/marks.js";
import { recall, remember } from "../shared/memory.js";
import { choicesFor } from "./choices.js";
import { compared, holdsEveryRule, scaleOf, standingOf } from "./comparison.js";
import { toDraft, toRequest } from "./draft.js";
import { faultsOf } from "./faults.js";
import { showFrontier } from "./frontier.js";
import { lists } from "./lists.js";
import { shortenNames } from "./names.js";
import { offerOwnForm, showAsText, startOwnForm } from "./own-form.js";
import { ask, questionOf } from "./question.js";
import { editRules, markRules } from "./rules.js";
import { SCENARIOS } from "./scenarios.js";
import { shares } from "./shares.js";
import { glance, verdict } from "./verdict.js";

const OWN = { title: "Your own request", summary: "Paste the JSON" };
const TABS = [...SCENARIOS, OWN];
const SAVE_MS = 300; // writing a large request out at every step of a slider would make it stutter

const update = live(find("#outcome"), ask, draw, find("#rerank .glance"));
const sheets = new Map(); // for each tab that was opened: its story, draft, collection and lens
let tab;
let saving = null;

export function startRerank() {
  const first = TABS.find(({ title }) => title === recall("tab")) ?? TABS[0];
  fill(
    find("#scenarios"),
    TABS.map((each) => option(each, each === first)),
  );
  startOwnForm((own) => {
    sheets.set(OWN, own);
    keep(OWN);
    if (tab === OWN) open(OWN);
  });
  offerCopies(find("#rerank-copy"), "rerank", appliedRequest);
  find("#reset").onclick = () => {
    sheets.set(tab, freshSheet(tab));
    keep(tab);
    open(tab);
  };
  addEventListener("pagehide", save);
  find("#own-form").addEventListener("focusin", save);
  find("#own-form").addEventListener("submit", save, { capture: true });
  open(first);
}

const option = (each, checked) =>
  html(
    "label",
    {},
    html("input", { type: "radio", name: "scenario", class: "unseen", checked, onchange: () => open(each) }),
    html("strong", {}, each.title),
    html("span", {}, each.summary),
  );

function appliedRequest() {
  const { draft } = sheets.get(tab);
  const faults = faultsOf(draft);
  return toRequest({ ...draft, rules: draft.rules.filter((_, place) => !faults[place]) });
}

/** One's own request starts as a copy of the one in view. */
function freshSheet(chosen) {
  if (chosen.request) return { story: chosen.story, draft: toDraft(chosen.request) };
  const request = tab ? appliedRequest() : SCENARIOS[0].request;
  showAsText(request);
  return { story: "What you change here changes the JSON above too.", draft: toDraft(request) };
}

function keep(kept) {
  find("#unsaved").hidden = remember(kept.title, sheets.get(kept));
}

function save() {
  if (saving === null) return;
  clearTimeout(saving);
  saving = null;
  if (tab === OWN) showAsText(toRequest(sheets.get(OWN).draft));
  keep(tab);
}

function open(chosen) {
  save();
  if (!sheets.has(chosen)) sheets.set(chosen, recall(chosen.title) ?? freshSheet(chosen));
  tab = chosen;
  remember("tab", tab.title);
  if (tab === OWN) keep(OWN);
  offerOwnForm(tab === OWN);

  const sheet = sheets.get(tab);
  const { draft } = sheet;
  const choices = choicesFor(draft.fields, sheet.collection);
  const marks = new Marks(tab.groups);
  if (sheet.lens === undefined) sheet.lens = firstLens(draft, choices);
  let charted; // the rule with an alpha that was touched last

  function refresh(touched) {
    if (touched && "alpha" in touched) charted = touched;
    if (!draft.rules.includes(charted)) charted = draft.rules.find((rule) => "alpha" in rule);
    update({ ...questionOf(draft, choices, sheet.lens), varied: draft.rules.indexOf(charted), marks });
  }

  function changed(touched) {
    clearTimeout(saving);
    saving = setTimeout(save, SAVE_MS);
    refresh(touched);
  }

  function look(lens) {
    sheet.lens = lens;
    keep(tab);
    refresh();
  }

  find("#story").textContent = sheet.story;
  find("#reset").hidden = tab === OWN;
  shortenNames(choices);
  editRules(draft, choices, changed);
  const most = draft.fields.position_bias?.constructor === Array ? draft.fields.position_bias.length : null;
  fill(find("#length"), numberField("Items in the list", draft.fields, "k", changed, { most }));
  const lenses = new Map([[null, "Nothing more"], ...choices.attributes.map((name) => [name, `Each ${name}`])]);
  const hasChoice = choices.attributes.length > (sheet.lens && !choices.hasLabels ? 1 : 0);
  fill(find("#lens"), hasChoice && choice("Beside labels and the rules’ groups, show", lenses, sheet.lens, look));
  refresh();
}

/** The attribute that the rules are about, or else the first if the items have no other groups. */
function firstLens({ rules }, { attributes, hasLabels }) {
  const mentioned = rules.flatMap((rule) => rule.by ?? rule.groups?.map((name) => name.split("=")[0]) ?? []);
  return mentioned.find((name) => attributes.includes(name)) ?? (hasLabels ? null : (attributes[0] ?? null));
}

function draw({ answer, plain }, question) {
  const { marks } = question;
  const found = answer.code ? answer.closest : answer;
  const list = found && compared(found, plain);
  const scale = scaleOf(plain, question.choices);
  const rules = question.rules.map((rule) => standingOf(rule, list, answer.conflict, scale));
  const outcome = { answer, list, rules, scale };

  find("#outcome").classList.toggle("listless", !list);
  markRules(rules);
  fill(find("#verdict"), verdict(outcome, question));
  const [spoken, title] = [find("#spoken-verdict"), find("#verdict h2").textContent];
  if (spoken.textContent !== title) spoken.textContent = title; // once, not at every step of a slider
  fill(find("#shares"), list && shares(list, rules, marks));
  fill(find("#lists"), list && lists(list, rules, marks));
  fill(find("#rerank .glance"), glance(find("#verdict .headline"), outcome, marks));
  showFrontier(question.request, rules[question.varied], scale, holdsEveryRule(answer) ? answer.utility : null);
}
