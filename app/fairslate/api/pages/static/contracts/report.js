// The exposure report: a policy's exposure by an attribute's values and by time, and the same as a CSV file.

import { call, path } from "../shared/api.js";
import { fill, find, hint, html } from "../shared/dom.js";
import { choice, textField } from "../shared/fields.js";
import { counted, inQuotes } from "../shared/format.js";
import { live } from "../shared/live.js";
import { keepFresh } from "./refresh.js";
import { reportTable } from "./report-table.js";
import { ZONE } from "./words.js";

const USUAL_DAYS = 7;
const REFRESH_MS = { empty: 3000, filled: 10_000 };
const INTERVALS = new Map(["hour", "day", "week", "month"].map((interval) => [interval, `By ${interval}`]));

const panel = find("#report");
const update = live(panel, ask, draw);
const download = live(
  find("#report-file"),
  (job, query) => call(job, reportPath({ ...query, format: "csv" })),
  offerFile,
);

const settings = { interval: "day", first: daysFromNow(1 - USUAL_DAYS), last: undefined, find: "" };
const attributesOf = new Map(); // "name/version" to that version's `report_by`
let offered = ""; // the choices that the fields were drawn for
let drawn = null;

function daysFromNow(days) {
  const day = new Date();
  day.setDate(day.getDate() + days);
  return day.toLocaleDateString("sv"); // Swedish dates are ISO
}

const reportPath = (query) => path(["reports", "exposure"], query);
const changed = () => update({});

export function startReport() {
  find("#report-csv").onclick = () => download({ ...drawn.query });
  keepFresh(panel, changed, () => REFRESH_MS[drawn?.report?.rows.length ? "filled" : "empty"]);
}

async function ask(job) {
  const { policies } = await call(job, "policies");
  const choices = [];
  for (const { name, version } of policies) {
    const key = `${name}/${version}`;
    if (!attributesOf.has(key)) attributesOf.set(key, (await call(job, path(["policies", name]))).report_by ?? []);
    if (attributesOf.get(key).length) choices.push([name, attributesOf.get(key)]);
  }
  drawFields(new Map(choices));
  if (!choices.length) return {};
  const { policy, by, interval, first, last } = settings;
  const query = { policy, by, interval, time_zone: ZONE, from: midnight(first, 0), to: midnight(last, 1) };
  return { query, report: await call(job, reportPath(query)) };
}

function midnight(day, daysLater) {
  if (!day) return null;
  const instant = new Date(`${day}T00:00`);
  instant.setDate(instant.getDate() + daysLater);
  return instant.toISOString();
}

function drawFields(choices) {
  if (!choices.has(settings.policy)) [settings.policy] = choices.keys();
  const attributes = choices.get(settings.policy) ?? [];
  if (!attributes.includes(settings.by)) [settings.by] = attributes;
  const wanted = JSON.stringify([[...choices.keys()], attributes]);
  if (wanted === offered) return;
  offered = wanted;

  const plain = (names) => new Map([...names].map((name) => [name, name]));
  const select = (label, options, name) =>
    choice(label, options, settings[name], (value) => {
      settings[name] = value;
      changed();
    });
  const day = (label, name) => textField(label, settings, name, changed, { type: "date", optional: "" });
  fill(
    find("#report-fields"),
    choices.size > 0 && [
      select("Policy", plain(choices.keys()), "policy"),
      select("Attribute", plain(attributes), "by"),
      select("Interval", INTERVALS, "interval"),
      textField("Find a value", settings, "find", () => drawn && draw(drawn), { type: "search", optional: "" }),
      day("First day", "first"),
      day("Last day", "last"),
    ],
  );
}

function draw(found) {
  drawn = found;
  const { report, query } = found;
  const answer = find(":scope > .answer", panel);
  const scrolled = find(".scroller", answer)?.scrollLeft;
  find("#report-csv").hidden = !report?.rows.length;
  if (!report) {
    const example = html("code", {}, '"report_by": ["seller"]');
    return fill(
      answer,
      hint("No policy keeps a report yet. Add ", example, " to one, and its lists are counted from then on."),
    );
  }
  if (!report.rows.length) return fill(answer, hint(`No list of ${inQuotes(query.policy)} was counted in these days.`));
  fill(
    answer,
    reportTable(report, query.interval, settings.find ?? ""),
    hint(
      `${counted(report.lists, "list")}. Each cell has the share of all exposure, and the impressions. Times are in ${ZONE}.`,
    ),
  );
  find(".scroller", answer)?.scrollTo(scrolled ?? Number.MAX_SAFE_INTEGER, 0);
}

function offerFile(file, { policy, by }) {
  const href = URL.createObjectURL(file);
  html("a", { href, download: `exposure-${policy}-by-${by}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
