// The cards of a draft's rules and groups, which edit it in place.

import { button, fill, find, html, nameText } from "../shared/dom.js";
import { GROUP_KINDS, describe, groupForm } from "./definitions.js";
import { renameGroup } from "./draft.js";
import { KINDS, sentence } from "./kinds.js";
import { ruleName } from "./names.js";
import { mainControl, ruleForm } from "./rule-form.js";

const [ruleList, groupList, undoLine] = [find("#rules"), find("#groups"), find("#undo")];
const adder = find("#add-rule");
const kind = find("select", adder);

/** The second click of a double click lands on whatever moved up under the pointer. */
const singly = (action) => (event) => event.detail > 1 || action();

/** `changed` gets the rule that was touched, if one was. */
export function editRules(draft, offered, changed) {
  const removed = [];
  const opened = new WeakSet();

  function choices() {
    const defined = draft.groups.map((group) => group.name);
    const named = offered.groups.filter((name) => !offered.numeric.concat(offered.dated).includes(name.split("=")[0]));
    const likely = [...named, ...defined].slice(-1);
    return { ...offered, defined, likely, groups: [...new Set([...defined, ...offered.groups])] };
  }

  function draw() {
    drawRules();
    fill(groupList, draft.groups.map(groupCard));
    const last = removed.at(-1);
    fill(undoLine, last && [`Removed: ${last.words} `, button("Undo", singly(undo), { class: "link" })]);
  }

  const drawRules = () => fill(ruleList, draft.rules.map(ruleCard));

  function undo() {
    const { list, place, entry } = removed.pop();
    if (list === draft.groups) entry.name = freeName(entry.name);
    list.splice(place, 0, entry);
    draw();
    kind.focus({ preventScroll: true });
    changed(entry);
  }

  /** The line with "Edit" and "Remove". The form is built when first opened: there may be a thousand rules. */
  function actions(list, entry, whose, words, buildForm) {
    function remove() {
      const place = list.indexOf(entry);
      list.splice(place, 1);
      removed.push({ list, place, entry, words: words.textContent });
      draw();
      kind.focus({ preventScroll: true });
      changed();
    }
    function ontoggle() {
      opened[details.open ? "add" : "delete"](entry);
      if (details.open && details.childElementCount === 1) details.append(buildForm());
    }
    const summary = html("summary", { "aria-label": `Edit ${whose}` }, "Edit");
    const details = html("details", { open: opened.has(entry), hidden: !buildForm, ontoggle }, summary);
    const removal = button("Remove", singly(remove), { class: "link remove", "aria-label": `Remove ${whose}` });
    return html(
      "div",
      { class: "actions" },
      details,
      html("span", { class: "cost hint", title: "The utility that would come back without this rule" }),
      removal,
    );
  }

  function ruleCard(rule, place) {
    const whose = ruleName(place).toLowerCase();
    const words = html("p", { class: "sentence" }, sentence(rule));
    const edited = () => {
      fill(words, sentence(rule));
      changed(rule);
    };
    const form = rule.type !== "max_loss" && (() => ruleForm(rule, choices(), draft, edited));
    return html(
      "li",
      { class: "rule" },
      html("h3", {}, `${ruleName(place)} · `, nameText(rule.name ?? KINDS[rule.type].title)),
      html("span", { class: "badge" }),
      words,
      mainControl(rule, whose, edited),
      actions(draft.rules, rule, whose, words, form),
      html("p", { class: "remark hint" }),
    );
  }

  function groupCard(group) {
    const title = html("h3", {}, "Group · ", nameText(group.name));
    const words = html("p", { class: "sentence" }, describe(group));
    const edited = () => {
      fill(words, describe(group));
      changed();
    };
    function rename(name) {
      if (name === group.name) return;
      if (!name || choices().groups.includes(name)) return name ? "Another group has this name." : "Give it a name.";
      renameGroup(draft, group, name);
      fill(title, "Group · ", nameText(name));
      drawRules();
      changed();
    }
    const form = () => groupForm(group, choices(), edited, rename);
    return html(
      "li",
      { class: "rule" },
      title,
      words,
      actions(draft.groups, group, `group ${group.name}`, words, form),
    );
  }

  function freeName(wanted) {
    const taken = choices().groups;
    let name = wanted;
    for (let count = 2; taken.includes(name); count++) name = `${wanted} ${count}`;
    return name;
  }

  adder.onsubmit = (event) => {
    event.preventDefault();
    const isRule = kind.value in KINDS;
    const entry = (KINDS[kind.value] ?? GROUP_KINDS[kind.value]).first(choices(), draft);
    if (isRule) draft.rules.push({ type: kind.value, ...entry });
    else draft.groups.push({ ...entry, name: freeName(entry.name) });
    const added = (isRule ? draft.rules : draft.groups).at(-1);
    if (kind.value !== "max_loss") opened.add(added);
    draw();
    find("input, summary", (isRule ? ruleList : groupList).lastChild).focus();
    changed(added);
  };

  const options = (kinds) =>
    Object.entries(kinds)
      .filter(([, { needs }]) => !needs || offered[needs].length)
      .map(([value, { title }]) => html("option", { value }, title));
  fill(
    kind,
    html("optgroup", { label: "Rules" }, options(KINDS)),
    html("optgroup", { label: "Groups for rules to name" }, options(GROUP_KINDS)),
  );
  draw();
}

/** Say on each card how its rule fared: a `tone`, a word for the `badge`, its `cost`, and a `remark`. */
export function markRules(standings) {
  ruleList.childNodes.forEach((card, place) => {
    const { tone = "", badge = "", cost = "", remark = "" } = standings[place] ?? {};
    Object.assign(find(".badge", card), { className: `badge ${tone}`, textContent: badge });
    find(".cost", card).textContent = cost;
    Object.assign(find(".remark", card), { className: `remark hint ${tone}`, textContent: remark });
  });
}
