// The Label screen. A few texts are fetched ahead, so the next one is there at once.

import { Refusal, api, coalesced, live, watcher } from "./api.js";
import { $, fill, h, labelText, named, shortened, toast } from "./dom.js";
import * as outbox from "./outbox.js";
import { Picker } from "./picker.js";

const AHEAD = 3;
const LISTED = 8;
const STATUS = { waiting: "Saving…", saved: "Saved", refused: "Not saved" };

const queue = [];
const history = [];
const rowChanged = watcher();
const classesChanged = watcher();
const historyChanged = watcher();
const stockChanged = watcher();
let exhausted = false;
let problem = "";

const picker = new Picker($("label-picker"), (names) => advance((row) => outbox.label(row, names)));

const restock = coalesced(async () => {
  if (queue.length >= AHEAD) return;
  const held = () => [...queue, ...outbox.waiting.map(({ row }) => row)].map(({ id }) => id);
  try {
    const { rows } = await api("next", { size: AHEAD - queue.length, exclude: held(), at_random: $("at-random").checked });
    queue.push(...rows.filter(({ id }) => !held().includes(id)));
    [exhausted, problem] = [!rows.length, ""];
  } catch (error) {
    problem = error instanceof Refusal ? error.message : "";
  }
  render();
});

function advance(record) {
  if (!queue.length || picker.adding) return toast("That key did nothing: no text is ready.");
  history.push(record(queue.shift()));
  render();
  restock();
}

function undo() {
  if (picker.adding) return;
  const last = history.pop();
  if (!last) return toast("Nothing to undo in this tab.");
  if (last.status !== "refused") outbox.undo(last);
  queue.unshift(last.row);
  render();
}

function renderRow(row) {
  const isRandom = row.drawn === "random";
  fill($("row-drawn"),
    h(isRandom ? "span.chip" : "span.chip.accent", null, isRandom ? "Random" : "Chosen"),
    h("span.muted", null, isRandom
      ? "This label counts towards the score, so nothing is suggested."
      : "The model expects to learn much from this one."));
  fill($("row-text"), row.text);
  $("row-text").classList.toggle("long", row.text.length > 400);
  $("row-text").scrollTop = 0;
  $("row-more").hidden = !row.columns.length;
  fill($("row-columns"), row.columns.map(([name, value]) => [
    h("dt", { dir: "auto" }, name), h("dd", { dir: "auto" }, value ?? ""),
  ]));
  picker.reset(row.likeliest);
}

function renderEmpty() {
  const [title, words] = problem ? ["No text can be shown", problem]
    : live.link !== "up" ? ["Waiting for the server", "The next text will appear when it is back."]
    : exhausted ? ["Nothing is left to label", ["Every text is labelled, skipped or out on a sheet. ",
      h("a", { href: "#progress" }, "See the progress, and save the model.")]]
    : ["Fetching a text…", ""];
  if ($("label-empty").firstChild?.textContent === title) return;
  fill($("label-empty"), h("h2", null, title), h("p", null, words));
}

function renderHistory() {
  const shown = history.slice(-LISTED).reverse();
  if (!historyChanged(live.link, shown.map(({ key, status }) => [key, status]))) return;
  $("recent-empty").hidden = history.length > 0;
  fill($("recent"), shown.map(({ row, names, status }) => {
    const state = status === "waiting" && live.link !== "up" ? "refused" : status;
    return h("li", null,
      h("div.line", null,
        h("strong", null, names ? named(labelText(names)) : "Skipped"),
        h(`span.status.${state}`, null, STATUS[state])),
      h("p.muted", { dir: "auto" }, shortened(row.text, 120)));
  }));
}

function render() {
  const [row] = queue;
  $("row").hidden = !row;
  $("label-empty").hidden = Boolean(row);
  $("label-picker").classList.toggle("idle", !row);
  if (!row) renderEmpty();
  if (rowChanged(row?.id)) row ? renderRow(row) : picker.reset();
  renderHistory();
}

function press(event) {
  if ($("label").hidden || event.altKey || event.isComposing || event.defaultPrevented) return;
  const isUndo = (event.ctrlKey || event.metaKey) && event.key === "z";
  const page = { PageDown: 1, PageUp: -1 }[event.key];
  const arrow = !event.ctrlKey && !event.metaKey && { ArrowLeft: undo, ArrowRight: skip }[event.key];
  if (page) {
    $("row-text").scrollBy(0, page * 0.8 * $("row-text").clientHeight);
  } else if (!picker.input.value && (isUndo || arrow)) {
    if (!event.repeat) (arrow || undo)();
  } else {
    // Wherever the focus has gone, typing goes to the classes.
    if (event.target === picker.input || !/^\S$/u.test(event.key) || event.ctrlKey || event.metaKey) return;
    picker.input.focus();
    return picker.press(event);
  }
  event.preventDefault();
}

const skip = () => advance(outbox.skip);
addEventListener("keydown", press);
$("skip").addEventListener("click", () => (skip(), enter()));
$("at-random").addEventListener("change", () => {
  queue.splice(1);
  restock();
  enter();
});
$("undo").addEventListener("click", () => (undo(), enter()));

export const enter = () => picker.input.focus({ preventScroll: true });

export function update(state) {
  if (classesChanged(state.classes)) picker.render();
  if (stockChanged(live.link, state.revision) && live.link === "up") restock();
  render();
}
