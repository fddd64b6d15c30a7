// The list of texts on the Explore screen, and starting a rule from words selected in it.

import { $, fill, h, labelText, named, percent, shortened } from "./dom.js";
import { relabel } from "./relabel.js";

const MOST_SELECTED = 80;
const MOST_RULES = 3;
const opened = new Set();

const chip = (kind, word, name, more) => h(`span.chip.${kind}`, null, h("span.word", null, word), named(name), more);

function item(row) {
  const marked = row.pieces.map((piece, place) => (place % 2 ? h("mark", null, piece) : piece));
  const isCut = row.pieces.join("") !== row.text;
  const text = h("p.text", { dir: "auto" }, opened.has(row.id) ? row.text : marked);
  const toggle = (event) => {
    if (!opened.delete(row.id)) opened.add(row.id);
    fill(text, opened.has(row.id) ? row.text : marked);
    fill(event.target, opened.has(row.id) ? "Show less" : "Show all");
  };
  const more = row.rules.length - MOST_RULES;
  return h("li.line", null, h("div", null, text, h("div.facts", null,
    row.names && chip(row.wrong ? "wrong" : "given", row.wrong ? "Rule is wrong: label" : "Label", labelText(row.names)),
    row.prediction && chip("model", "Model", row.prediction, h("span.word", null, percent(row.confidence))),
    row.rules.slice(0, MOST_RULES).map((name) => chip("rule", "Rule", name)),
    more > 0 && h("span.muted", null, `and ${more} more`),
    isCut && h("button.quiet", { "data-key": `all ${row.id}`, onclick: toggle }, opened.has(row.id) ? "Show less" : "Show all"))),
  h("button.quiet", { "data-key": row.id, onclick: () => relabel(row) }, row.names ? "Relabel" : "Label"));
}

export function showRows(rows, whenEmpty) {
  fill($("results"), rows.length ? rows.map(item) : h("li.empty.muted", null, whenEmpty));
}

/** The selected words, if they lie in one text of the list. */
export function selected() {
  const selection = getSelection();
  if (selection.isCollapsed) return "";
  const node = selection.getRangeAt(0).commonAncestorContainer;
  const words = selection.toString().trim().replace(/\s+/g, " ");
  const within = (node.parentElement && node.closest ? node : node.parentElement)?.closest("#results .text");
  return within && words.length <= MOST_SELECTED ? words : "";
}

export function offerSelection(start) {
  const button = $("rule-from-selection");
  document.addEventListener("selectionchange", () => {
    const words = $("editor").hidden ? "" : selected();
    button.hidden = !words;
    if (!words) return;
    const box = getSelection().getRangeAt(0).getBoundingClientRect();
    fill(button, "Use “", named(shortened(words, 30)), "” in a rule");
    button.style.left = `${box.left + scrollX}px`;
    button.style.top = `${box.bottom + scrollY + 6}px`;
  });
  button.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the selection
  button.addEventListener("click", () => {
    const words = selected();
    getSelection().removeAllRanges();
    start(words);
  });
}
