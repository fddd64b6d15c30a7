// The form in which a rule is written, with what it would do.

import { editRules, live, refresh } from "./api.js";
import { $, count, fill, h, named, percent, setOptions, toast } from "./dom.js";
import { quoted, readPhrases, writePhrases } from "./phrases.js";

const LISTS = ["words", "contains", "all", "unless"];
const FIELDS = [...LISTS, "regex", "name"];
const form = $("editor");
const field = (name) => $(`rule-${name}`);

let original = {}; // the rule that the form was filled from
let filled = {}; // what the fields held then
let saved = null; // `{name, table}` if that rule is in the file
let onDraft = () => {};

const voteOf = (table) => table.label ?? table.against;

/** The rule in the form. What was not touched stays as the file has it, keys without a field too. */
export function draft() {
  const table = { ...original };
  const touched = (name) => field(name).value !== (filled[name] ?? "");
  if (touched("target") || touched("stance") || voteOf(table) == null) {
    const vote = touched("target") ? field("target").value : voteOf(table);
    delete table.label;
    delete table.against;
    if (vote) table[field("stance").value] = vote;
  }
  for (const name of FIELDS.filter(touched)) {
    const { value } = field(name);
    table[name] = LISTS.includes(name) ? readPhrases(value, name === "all") : value.trim() && value;
    if (!table[name].length) delete table[name];
  }
  const { name, label, against, ...conditions } = table;
  if (Object.keys(conditions).every((key) => key.startsWith("unless"))) return null;
  return JSON.parse(JSON.stringify({ name, label, against, ...conditions }));
}

export const replacing = () => saved?.name ?? null;

export function update() {
  const names = live.state.classes.map(({ name }) => name);
  const own = voteOf(original) == null ? [] : [[voteOf(original)].flat().join(", ")];
  const first = ["", names.length ? "Choose a class" : "No classes yet"];
  setOptions(field("target"), [first, ...[...new Set([...names, ...own])].map((name) => [name, name])]);
}

/** Fill the form from a rule. `name` is given for one that is in the file. */
export function open(table = {}, name = null) {
  [original, saved] = [table, name === null ? null : { name, table }];
  update();
  field("stance").value = table.against == null ? "label" : "against";
  field("target").value = [voteOf(table) ?? ""].flat().join(", ");
  for (const key of LISTS) field(key).value = writePhrases(table[key]);
  field("regex").value = [table.regex ?? []].flat().join("|");
  field("name").value = table.name ?? "";
  filled = Object.fromEntries([...FIELDS, "stance", "target"].map((key) => [key, field(key).value]));
  const others = Object.keys(table).filter((key) => ![...FIELDS, "label", "against"].includes(key));
  fill($("editor-kept"), others.length > 0 && `It keeps its other keys: ${others.join(", ")}.`);
  fill($("editor-title"), saved ? ["Edit ", named(name)] : "New rule");
  $("editor-more").open = ["contains", "all", "regex"].some((key) => key in table);
  $("delete-rule").hidden = !saved;
  fill($("clear-rule"), saved ? "Cancel" : "Clear");
  onDraft();
}

export const focus = () => field(field("target").value ? "words" : "target").focus();

export function addWords(words) {
  const before = field("words").value.replace(/[\s,]+$/, "");
  field("words").value = [before, quoted(words)].filter(Boolean).join(", ");
  onDraft();
  focus();
}

const figure = (title, value, ...lines) =>
  h("div", null, h("dt", null, title), h("dd.value", null, value), lines.map((words) => h("dd.muted", null, words)));

export function showPreview(preview, problem) {
  fill($("editor-problem"), problem);
  if (!preview) {
    const first = live.state.classes.length ? "" : "Add a class on the Label screen first. ";
    const hint = `${first}Type a word, or select words in a text, to see what the rule would do.`;
    return fill($("preview"), !problem && h("p.muted", null, hint));
  }
  const { matches, rows, new: added, judged, right, low, high, conflicts } = preview;
  const hasVote = Boolean(field("target").value);
  fill($("preview"),
    h("dl.figures", null,
      figure("Coverage", percent(matches / (rows || 1), 1), count(matches, "text"), `${count(added)} with no other rule`),
      judged
        ? figure("Precision", percent(right / judged), `Likely ${percent(low)} to ${percent(high)}`, `Right on ${right} of ${count(judged, "label")}`)
        : figure("Precision", "–", hasVote ? "Label a few matches to measure it" : "Choose a class")),
    hasVote && matches > 0 && h("p.muted.conflicts", null, conflicts.length
      ? ["Conflicts with ", ...conflicts.slice(0, 5).map(([name, shared]) =>
        h("span.chip.rule", null, named(name), h("span.word", null, count(shared)))),
      conflicts.length > 5 && `and ${conflicts.length - 5} more`]
      : "No rule conflicts with it."));
}

async function write(change, ...done) {
  const problem = await editRules(change);
  if (problem) return fill($("editor-problem"), `Not saved. ${problem}`);
  toast(...done);
  open();
  field("target").focus();
  refresh();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const rule = draft();
  if (!rule) return fill($("editor-problem"), "Give the rule some words to look for.");
  if (voteOf(rule) == null) return fill($("editor-problem"), "Choose the class that it votes on.");
  write({ old: saved?.table, new: rule }, "Saved the rule.");
});
form.addEventListener("input", () => onDraft());
$("clear-rule").addEventListener("click", () => open());
$("delete-rule").addEventListener("click", async () => {
  const { name, table } = saved;
  await write({ old: table }, "Deleted ", named(name), ". Save it again to bring it back.");
  if (!saved) open(table);
});

export const listen = (listener) => (onDraft = listener);
