// The Progress screen. The score is worked out only while someone is looking at it.

import { api, coalesced, live, refresh, watcher } from "./api.js";
import { chart } from "./chart.js";
import { $, count, fill, h, labelText, named, percent, shortened, toast } from "./dom.js";
import * as explore from "./explore.js";
import * as outbox from "./outbox.js";
import { relabel } from "./relabel.js";

const METRICS = { accuracy: "Accuracy", macro_f1: "Macro-F1", micro_f1: "Micro-F1", weighted_f1: "Weighted F1", binary_f1: "F1" };
const SAVES = { model: "the model", table: "the labelled table" };
const workChanged = watcher();
const reportChanged = watcher();
const savesChanged = watcher();
const settled = new Map();
let report;

const points = (gain) => `${gain < -0.0005 ? "−" : "+"}${Math.abs(100 * gain).toFixed(1)}`;
const range = ({ low, high }) => `${percent(low)} to ${percent(high)}`;
const tile = (title, value, words) =>
  h("div.card", null, h("dt", null, title), h("dd.value", null, value), h("dd.muted", null, words));
const panel = (title, ...content) => h("section.card", null, h("h2", null, title), ...content);
const nothing = (words) => h("p.muted.nothing", null, words);

function tiles({ labels, random_labels: random, metric, score, forecast, rules, agreement }) {
  const [next] = forecast;
  return h("dl.tiles", null,
    tile(METRICS[metric] ?? metric, score ? percent(score.value, 1) : "–",
      score ? `Likely ${range(score)}, on ${count(score.rows, "row")}` : "Too few random rows to tell"),
    tile("Labels", count(labels), `${count(random)} at random, ${count(labels - random)} chosen`
      + (agreement ? `. People agree on ${percent(agreement.value)}` : "")),
    tile(`With ${count(next?.more ?? 100)} more labels`, next ? `${points(next.gain)} points` : "–",
      next ? `Likely ${points(next.gain_low)} to ${points(next.gain_high)}` : "Too early for a forecast"),
    tile("What the rules add", rules ? `${points(rules.value)} points` : "–",
      rules ? `Likely ${points(rules.low)} to ${points(rules.high)}`
      : live.state.rules ? "Shown once there is a score" : h("a", { href: "#explore" }, "Write a first rule")));
}

function curve({ labels, history, forecast }) {
  if (!history.length) {
    return panel("Score as labels grow", nothing([
      "The score comes from rows drawn at random, which are mixed in as you label. ",
      h("a", { href: "#label" }, labels ? "Label some more texts." : "Label your first texts."),
    ]));
  }
  const ahead = forecast.map((point) => ({ ...point, labels: labels + point.more }));
  return panel("Score as labels grow", chart(history, ahead), h("p.muted.legend", null,
    h("span.measured", null, "Measured, with its interval"),
    ahead.map((point) => h("span.forecast", null, `Forecast at ${count(point.labels)}: ${range(point)}`))));
}

function byClass({ classes }) {
  if (!classes.length) return panel("By class", nothing("No classes yet. Add them as you label."));
  const share = (value) => h("td", null, value == null ? "–" : percent(value));
  const weakestFirst = [...classes].sort((a, b) => (a.f1 ?? 2) - (b.f1 ?? 2));
  const head = ["Class", "Labels", "Scored", "Precision", "Recall", "F1"];
  return panel("By class, the weakest first", h("div.scroll", { tabindex: 0, role: "region", "aria-label": "Scores by class", "data-key": "classes" },
    h("table", null,
      h("thead", null, h("tr", null, head.map((name) => h("th", { scope: "col" }, name)))),
      h("tbody", null, weakestFirst.map((each) => h("tr", null,
        h("th", { scope: "row" }, named(each.name)), h("td", null, count(each.labels)), h("td", null, count(each.scored)),
        share(each.precision), share(each.recall),
        h("td", null, each.f1 != null && h("progress", { value: each.f1, "aria-hidden": "true" }), each.f1 == null ? "–" : percent(each.f1))))))));
}

function confused({ confused: pairs }) {
  const item = ({ label, prediction, ids }) => {
    const title = ["labelled ", named(label), " and taken for ", named(prediction)];
    return h("li", null, h("a.line", { href: "#explore", "data-key": `${label} ${prediction}`, onclick: () => explore.show({ ids, title }) },
      h("span", null, named(label), h("span.muted", null, " taken for "), named(prediction)),
      h("span.chip", null, count(ids.length, "text"))));
  };
  return panel("Confused pairs", pairs.length
    ? h("ul.plain.pairs", null, pairs.slice(0, 8).map(item))
    : nothing("Classes that the model mixes up will appear here, each leading to its texts."));
}

/** A suspect leaves the list at once, as a new score takes a while. */
function settle(row, entry) {
  settled.set(row.id, entry);
  render();
}

function suspects(doubted) {
  const rows = doubted.filter(({ id }) => !settled.has(id) || settled.get(id).status === "refused");
  const item = (row) => {
    const button = (kind, text, onclick) => h("button", { "data-key": `${kind} ${row.id}`, onclick }, text);
    return h("li", null, h("p.text", { dir: "auto" }, shortened(row.text, 400)), h("div.buttons", null,
      button("keep", ["Keep ", named(labelText(row.names))], () => settle(row, outbox.label(row, row.names, row.names))),
      button("mend", ["Change to ", named(labelText(row.suggestion))], () => settle(row, outbox.label(row, row.suggestion, row.names))),
      button("other", "Other…", () => relabel(row, (entry) => settle(row, entry)))));
  };
  return panel("Suspect labels", rows.length
    ? h("ul.plain.suspects", null, rows.map(item))
    : nothing("No label looks wrong so far. Any that does will appear here, to confirm or mend."));
}

const load = coalesced(async () => {
  const { value, problem } = (await api("jobs/status").catch(() => null)) ?? {};
  if (problem) return fill($("advice"), h("span.problem", null, `There is no new score. ${problem}`));
  if (!value) return fill($("advice"), h("span.muted", null, "Working out the score…"));
  report = value;
  render();
});

// The advice is written for the command line, where rows come on sheets.
const advice = ({ advice: words }) =>
  words.replace("a first sheet", "your first texts").replace(/\(--random-share 1\)/, "(tick “Only random texts”)");

function render() {
  const { status } = report;
  const scrolled = [...$("report").querySelectorAll(".scroll, .suspects")].map((box) => box.scrollTop);
  fill($("advice"), advice(status));
  fill($("report"), tiles(status), h("div.panels", null, curve(status), confused(status), byClass(status), suspects(report.suspects)));
  $("report").querySelectorAll(".scroll, .suspects").forEach((box, place) => (box.scrollTop = scrolled[place] ?? 0));
}

const showSaves = coalesced(async () => {
  const lines = [];
  for (const [job, what] of Object.entries(SAVES)) {
    const { value, problem, busy, warnings } = (await api(`jobs/${job}`).catch(() => null)) ?? {};
    $(`save-${job}`).setAttribute("aria-disabled", Boolean(busy));
    if (busy) lines.push(h("p.card", null, `Saving ${what}…`));
    else if (problem) lines.push(h("p.card.problem", null, `Could not save ${what}. ${problem}`));
    else if (value) lines.push(h("p.card.good", null, `Saved ${what} as `, h("code", null, value), warnings.map((words) => `. ${words}`)));
  }
  fill($("saved"), lines);
});

for (const job of Object.keys(SAVES)) {
  $(`save-${job}`).addEventListener("click", () =>
    api(`jobs/${job}`, {}).then(refresh, (error) => toast(`Nothing was saved. ${error.message}`)));
}

export const enter = () => {};

export function update({ jobs, changes }) {
  $("report").classList.toggle("updating", jobs.status.busy);
  if (live.link !== "up") return workChanged(null);
  if (workChanged(changes)) api("jobs/status", {}).catch(() => workChanged(null));
  if (reportChanged(jobs.status.number)) load();
  if (savesChanged(jobs.model, jobs.table)) showSaves();
}
