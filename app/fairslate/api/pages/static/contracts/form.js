// The form that adds a contract.

import { Problem, call, path } from "../shared/api.js";
import { fill, find, hint, html } from "../shared/dom.js";
import { choice, numberField, textField } from "../shared/fields.js";
import { inQuotes } from "../shared/format.js";
import { live } from "../shared/live.js";
import { pickSome } from "../shared/pickers.js";
import { ZONE } from "./words.js";

const mapOf = (object) => new Map(Object.entries(object));
const TYPES = mapOf({
  ME: "At least a share of exposure",
  max_exposure: "At most a share of exposure",
  count: "A number of impressions",
  RE: "Exposure relative to another group",
});
const SUBJECTS = mapOf({
  groups: "Each of some groups",
  by: "Each value of an attribute",
  each: "Each item, or each value, inside some groups",
});
const PERIODS = mapOf({
  month: "Every month",
  week: "Every week",
  day: "Every day",
  once: "Once, from a start to an end",
});

const dialog = find("#contract-dialog");
const form = find("#contract-form");
const submission = find(".submission", form);
let entered, policies;

/** `saved` gets the new contract's name. */
export function startContractForm(saved) {
  const submit = live(
    submission,
    (job, { name, body }) => (body ? store(job, name, body) : call(job, "policies")),
    (answer, { body }) => {
      if (body) {
        entered = null;
        dialog.close();
        saved(answer.name);
      } else if (dialog.open) {
        policies = answer.policies.map(({ name }) => name);
        drawFields();
        find("input", form).focus();
      }
    },
  );
  find("#add-contract").onclick = () => {
    entered ??= { type: "ME", subject: "groups", every: "month", time_zone: ZONE, each: "id", policies: [] };
    dialog.showModal();
    submit({});
  };
  find(".cancel", form).onclick = () => dialog.close();
  dialog.onclose = () => submission.ariaBusy === "true" && submit({}); // which calls off a write that waits for a key
  form.onsubmit = (event) => {
    event.preventDefault();
    if (submission.ariaBusy !== "true") submit({ name: entered.name.trim(), body: contract() });
  };
}

async function store(job, name, body) {
  if (!body.policies.length) throw new Problem("Tick a policy", "Only the lists of a policy count toward a contract.");
  if (/[/\\]|^\.*$/.test(name))
    throw new Problem("Choose another name", "It needs more than dots, and cannot hold a slash.");
  try {
    return await call(job, path(["contracts", name]), body, { method: "PUT", headers: { "If-None-Match": "*" } });
  } catch (error) {
    if (error.status === 412)
      throw new Problem("Choose another name", `There already is a contract ${inQuotes(name)}.`);
    throw error;
  }
}

function contract() {
  const { type, subject, every, share, min, max, by, each, start, end, time_zone, max_boost, priority, description } =
    entered;
  const lines = (name) =>
    entered[name]
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  const instant = (local) => local && new Date(local).toISOString();
  let whom;
  if (type === "RE") whom = { protected: lines("protected"), non_protected: lines("non_protected") };
  else
    whom =
      subject === "by"
        ? { by: by.trim() }
        : { groups: lines("groups"), ...(subject === "each" && { each: each.trim() }) };
  const fields = {
    type,
    ...whom,
    ...(type === "count" ? { min, max } : { alpha: Number((share / 100).toPrecision(12)) }),
    policies: entered.policies,
    ...(every !== "once" && { every, time_zone }),
    start: instant(start),
    end: instant(end),
    max_boost,
    priority,
    description,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

function drawFields() {
  const { type, subject, every } = entered;
  if (policies.length === 1) entered.policies = [...policies];
  const wide = (field) => html("div", { class: "wide" }, field);
  const text = (label, name, options) => textField(label, entered, name, null, options);
  const whole = (label, name, optional, least = 0) => numberField(label, entered, name, null, { least, optional });
  const select = (label, options, name) => {
    const field = choice(label, options, entered[name], (value) => {
      entered[name] = value;
      drawFields();
      find(`[name=${name}]`, form).focus();
    });
    find("select", field).name = name;
    return field;
  };
  const names = (label, name) => {
    const oninput = ({ target }) => (entered[name] = target.value);
    const box = html("textarea", { rows: 2, required: true, placeholder: "seller=birch", oninput }, entered[name]);
    return html("label", { class: "field wide" }, `${label}, one a line`, box);
  };
  const time = (label, name) =>
    text(label, name, { type: "datetime-local", optional: every === "once" ? undefined : "" });

  fill(
    find(".fields", form),
    wide(text("Name", "name")),
    select("Promise", TYPES, "type"),
    type === "count"
      ? [whole("At least", "min", "any"), whole("At most", "max", "any")]
      : wide(numberField("Percent", entered, "share", null, { least: 0, most: 100, step: "any" })),
    type === "RE"
      ? [names("Groups to protect", "protected"), names("Groups to compare with", "non_protected")]
      : [
          select("For", SUBJECTS, "subject"),
          subject === "by" ? wide(text("Attribute", "by")) : names("Groups", "groups"),
          subject === "each" && wide(text("Attribute, or “id” for each item", "each")),
        ],
    policies.length
      ? pickSome("In the lists of these policies", entered, "policies", null, policies, String)
      : wide(hint("This server has no policy yet. Store one first, with PUT /policies/{name}.")),
    select("Period", PERIODS, "every"),
    time(every === "once" ? "Start" : "Start (optional)", "start"),
    time(every === "once" ? "End" : "End (optional)", "end"),
    wide(hint(`Start and end are in your time zone, ${ZONE}.`)),
    every !== "once" && wide(text("Time zone of the calendar", "time_zone")),
    numberField("Largest boost", entered, "max_boost", null, { least: 0, step: "any", optional: "automatic" }),
    whole("Priority", "priority", "0", null),
    wide(text("Description", "description", { optional: "optional" })),
  );
}
