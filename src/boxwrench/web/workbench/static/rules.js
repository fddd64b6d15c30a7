// The project's rules, and suggested ones to accept or reject.

import { api, coalesced, editRules, live, refresh, watcher } from "./api.js";
import { $, count, fill, h, named, percent, setOptions, toast } from "./dom.js";
import * as editor from "./editor.js";
import { writePhrases } from "./phrases.js";

const SUGGESTIONS_SHOWN = 5;
const rulesChanged = watcher();
const suggestionsChanged = watcher();
let written = [];
let suggested = null;

const signature = (table) => JSON.stringify(Object.entries(table).sort());
const storageKey = () => `rejected ${live.state.project}`;
const rejected = () => JSON.parse(localStorage.getItem(storageKey()) ?? "[]");
const evidence = ({ matches, right, judged }) =>
  count(matches, "text") + (judged ? `; right on ${right} of ${count(judged, "label")}` : "");

function edit(table, name) {
  editor.open(table, name);
  editor.focus();
}

const loadRules = coalesced(async () => {
  const answer = await api("rules").catch(() => null);
  if (!answer) return;
  const { rules, coverage, editable } = answer;
  written = rules.flatMap(({ table }) => (table ? [signature(table)] : []));
  $("editor").hidden = $("suggested").hidden = !editable;
  $("no-editor").hidden = editable;
  setOptions($("search").elements.rule, [["", "Any"], ...rules.map(({ name }) => [name, name])]);
  fill($("rules-title"), rules.length ? count(rules.length, "rule") : "Rules");
  fill($("rules-note"), rules.length
    ? `Together they cover ${percent(coverage)} of the texts.`
    : "No rules yet. Search for a word that gives a class away, and start a rule from it.");
  fill($("rules"), rules.map((rule) => h("li.line", null,
    h("div", null, h("strong", null, named(rule.name)), h("p.muted", null, evidence(rule))),
    rule.table && h("button.quiet", {
      "data-key": rule.name, "aria-label": `Edit ${rule.name}`, onclick: () => edit(rule.table, rule.name),
    }, "Edit"))));
  showSuggestions();
});

async function accept({ table }) {
  const problem = await editRules({ new: table });
  toast(problem ? `Not saved. ${problem}` : "Saved the rule.");
  refresh();
}

function reject({ table }) {
  localStorage.setItem(storageKey(), JSON.stringify([...rejected(), signature(table)]));
  showSuggestions();
}

function suggestion(each) {
  const { label, name, ...conditions } = each.table;
  const words = Object.entries(conditions).map(([key, value]) =>
    key === "and" ? value.map((part) => writePhrases(Object.values(part).flat())).join(" + ")
    : key === "all" ? writePhrases(value).replaceAll(", ", " + ") : writePhrases(value)).join(" + ");
  const button = (text, onclick) =>
    h("button.quiet", { "data-key": `${text} ${words}`, "aria-label": `${text} ${words}`, onclick }, text);
  return h("li", null,
    h("strong", null, named(words)), " → ", named(label),
    h("div.line", null, h("p.muted", null, evidence(each)),
      button("Try", () => edit(each.table)), button("Accept", () => accept(each)), button("Reject", () => reject(each))));
}

function showSuggestions() {
  const { busy } = live.state.jobs.suggest;
  const settled = new Set([...written, ...rejected()]);
  const left = (suggested?.value ?? []).filter(({ table }) => !settled.has(signature(table)));
  $("suggest").setAttribute("aria-disabled", busy);
  fill($("suggestions"), left.slice(0, SUGGESTIONS_SHOWN).map(suggestion));
  fill($("suggestions-note"), busy ? "Looking for rules…"
    : suggested?.problem ? suggested.problem
    : !suggested?.value ? "Find keywords that agree with the model, for texts that no rule covers."
    : left.length ? `${count(left.length, "suggestion")}, the most useful first.`
    : "No more suggestions. More labels may bring some.");
}

$("suggest").addEventListener("click", () =>
  api("jobs/suggest", {}).then(refresh, (error) => toast(error.message)));

export async function update(state) {
  if (rulesChanged(state.revision, live.link)) loadRules();
  if (!suggestionsChanged(state.jobs.suggest, live.link)) return;
  suggested = await api("jobs/suggest").catch(() => suggested);
  showSuggestions();
}
