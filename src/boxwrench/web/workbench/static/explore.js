// The Explore screen. Its list follows the search box or the rule's form, whichever was used last.

import { api, coalesced, live, watcher } from "./api.js";
import { $, NONE, count, fill, setOptions } from "./dom.js";
import * as editor from "./editor.js";
import { offerSelection, selected, showRows } from "./results.js";
import * as rules from "./rules.js";

const PAGE = 20;
const MOST = 500;
// No class has a space at its edge, so these are no names.
const LABELLED = " labelled";
const UNLABELLED = " unlabelled";

const form = $("search");
const projectChanged = watcher();
let followsRule = false;
let only = null; // `{ids, title}` of some rows that another screen pointed to
let limit = PAGE;

function query() {
  const { text, by, label, prediction, rule, votes } = Object.fromEntries(new FormData(form));
  return {
    text: followsRule ? "" : text, by, ids: only?.ids,
    label: label.startsWith(" ") ? null : label || null,
    labelled: { [LABELLED]: true, [UNLABELLED]: false }[label],
    prediction: prediction || null, rule: rule || null, votes: votes || null,
  };
}

function title(total, { text, by }) {
  if (followsRule) return `The rule matches ${count(total, "text")}`;
  if (only) return [`${count(total, "text")} `, only.title];
  return by === "meaning" && text.trim() ? "The nearest in meaning" : count(total, "text");
}

const load = coalesced(async () => {
  const [asked, rule] = [query(), editor.draft()];
  let answer;
  try {
    answer = await api("search", { query: asked, rule, replacing: editor.replacing(), follows_rule: followsRule, limit });
  } catch (error) {
    return fill($("search-problem"), error.message);
  }
  editor.showPreview(answer.preview, answer.rule_problem);
  fill($("search-problem"), answer.problem);
  const { label, labelled, prediction, rule: fired, votes, text, by } = asked;
  const isNarrowed = [label, labelled, prediction, fired, votes, only, text || null].some((part) => part != null);
  $("clear-search").hidden = !isNarrowed && !followsRule;
  $("rule-from-search").hidden = !text.trim() || by === "meaning" || $("editor").hidden;
  $("results").classList.toggle("stale", !answer.rows);
  if (!answer.rows) return;
  fill($("found"), title(answer.total, asked), followsRule && isNarrowed && " within these filters");
  showRows(answer.rows, "No text matches. Try fewer words, or loosen the filters.");
  $("more").hidden = answer.rows.length >= Math.min(answer.total, MOST);
});

function restart() {
  limit = PAGE;
  load();
}

/** Clear the search, and show all rows or `some`. */
export function show(some = null) {
  form.reset();
  [only, followsRule] = [some, false];
  restart();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", (event) => {
  if (["text", "by"].includes(event.target.name)) followsRule = false;
  restart();
});
editor.listen(() => {
  followsRule = editor.draft() !== null;
  if (followsRule) only = null;
  restart();
});
offerSelection(editor.addWords);
$("clear-search").addEventListener("click", () => (show(), enter()));
$("to-editor").addEventListener("click", editor.focus);
$("more").addEventListener("click", () => ((limit += PAGE), load()));
$("rule-from-search").addEventListener("click", () => {
  const { text, by } = query();
  editor.open(by === "regex" ? { regex: text } : { words: [text.trim()] });
  editor.focus();
});

export const enter = () => form.elements.text.focus({ preventScroll: true });

export function update(state) {
  const names = [...new Set([...state.classes.map(({ name }) => name), NONE])].map((name) => [name, name]);
  setOptions(form.elements.label, [["", "Any"], [LABELLED, "Labelled"], [UNLABELLED, "Not labelled"], ...names]);
  setOptions(form.elements.prediction, [["", "Any"], ...names]);
  editor.update();
  rules.update(state);
  // A new list would take away the words that are being selected.
  if (live.link === "up" && !selected() && projectChanged(state.project, state.revision)) load();
}
