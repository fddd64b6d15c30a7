// Labels on their way to the disk. They go in order, wait while the server is away, and outlive
// a reload of the tab.

import { Refusal, announce, api, coalesced, live, refresh } from "./api.js";
import { labelText, named, notice, shortened } from "./dom.js";

/** Each has `action` (label, skip or undo), `row`, and `status` (waiting, saved or refused). */
export const waiting = [];

const storageKey = () => `outbox ${live.state.project}`;

function remember() {
  const brief = ({ id, text, drawn }) => ({ id, drawn, text: shortened(text, 80) });
  const kept = waiting.map((entry) => ({ ...entry, row: brief(entry.row) }));
  sessionStorage.setItem(storageKey(), JSON.stringify(kept));
  announce();
}

export function resume() {
  waiting.push(...JSON.parse(sessionStorage.getItem(storageKey()) ?? "[]"));
  addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
}

function post(fields) {
  const entry = { ...fields, key: crypto.randomUUID(), status: "waiting" };
  waiting.push(entry);
  remember();
  flush();
  return entry;
}

/** `was` is the label that the person saw, so that one given meanwhile is not replaced unseen. */
export const label = (row, names, was = null) => post({ action: "label", row, names, was });
export const skip = (row) => post({ action: "skip", row });
export const undo = ({ row, key, change }) => post({ action: "undo", row, of: key, change });

function refuse(entry, reason, action) {
  const text = named(shortened(entry.row.text, 60));
  const what = entry.names ? ["the label ", named(labelText(entry.names))] : `the ${entry.action}`;
  entry.status = "refused";
  notice([["Not saved: "], what, " of “", text, "”. ", reason].flat(), action);
}

async function deliver(entry) {
  const { action, row, names, was } = entry;
  const body = action === "undo" ? { change: entry.change } : { id: row.id, drawn: row.drawn, names, was };
  if (action === "undo" && entry.change == null) {
    return refuse(entry, "This tab saved nothing there to take back.");
  }
  const { change, theirs } = await api(action, body);
  if (theirs) {
    const reason = ["It was labelled ", named(labelText(theirs)), " elsewhere meanwhile."];
    return refuse(entry, reason, ["Use mine", () => label(row, names, theirs)]);
  }
  Object.assign(entry, { change, status: "saved" });
  for (const later of waiting) if (later.of === entry.key) later.change = change;
}

export const flush = coalesced(async () => {
  if (!waiting.length) return;
  while (waiting.length) {
    try {
      await deliver(waiting[0]);
    } catch (error) {
      if (!(error instanceof Refusal)) return;
      const [entry] = waiting;
      refuse(entry, error.message, ["Try again", () => post(entry)]);
    }
    waiting.shift();
    remember();
  }
  refresh();
});
