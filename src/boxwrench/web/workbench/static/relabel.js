// A dialog that labels one text from a list, or mends its label.

import { $, fill } from "./dom.js";
import * as outbox from "./outbox.js";
import { Picker } from "./picker.js";

let shown, done;

const picker = new Picker($("relabel-picker"), (names) => {
  $("relabel").close();
  done(outbox.label(shown, names, shown.names));
});

export function relabel(row, onDone = () => {}) {
  if (picker.adding) return;
  [shown, done] = [row, onDone];
  fill($("relabel-text"), row.text);
  $("relabel").showModal();
  picker.reset([], row.names ?? []);
  picker.input.focus();
}
