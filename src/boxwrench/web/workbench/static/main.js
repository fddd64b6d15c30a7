// The frame around the screens: which one shows, what the server is doing, and what is wrong.

import { live, onChange, poll, watcher } from "./api.js";
import { $, count, fill, h, notice, percent } from "./dom.js";
import * as explore from "./explore.js";
import * as label from "./label.js";
import * as outbox from "./outbox.js";
import * as progress from "./progress.js";

const SCREENS = { label, explore, progress };
const LOST = {
  down: "The server has stopped. Start it again with boxwrench open, and keep this tab open.",
  locked: "The server was started again. Open the address that it printed, here or in a new tab.",
};
const screenChanged = watcher();
const troublesChanged = watcher();
const warned = new Set();
const isFirst = watcher();

function showTroubles(state) {
  const unsaved = outbox.waiting.length;
  const held = unsaved ? ` Not saved yet: ${count(unsaved, "change")}, to be sent when it is back.` : "";
  const troubles = live.link === "up" ? state.problems : [LOST[live.link] + held];
  for (const words of state.warnings.filter((each) => !warned.has(each))) {
    warned.add(words);
    notice(words, null, "warning");
  }
  if (troublesChanged(troubles)) fill($("troubles"), troubles.map((words) => h("div.alert", null, h("p", null, words))));
}

function showWork({ work }) {
  if (live.link !== "up" || !work) return fill($("work"));
  const { step, done, total } = work;
  fill($("work"), total
    ? [`${step}: ${percent(done / total)}`, h("progress", { value: done, max: total, "aria-label": step })]
    : [h("span.pulse"), `${step}…`]);
}

function render(state) {
  if (isFirst(true)) outbox.resume();
  const name = Object.hasOwn(SCREENS, location.hash.slice(1)) ? location.hash.slice(1) : "label";
  document.title = `${state.name} · boxwrench`;
  fill($("project-name"), state.name);
  showTroubles(state);
  $("not-yet").hidden = state.supported;
  document.querySelector("nav").hidden = !state.supported;
  if (!state.supported) return;
  fill($("counts"), `${count(state.labels)} of ${count(state.rows)} labelled`);
  showWork(state);
  for (const each of Object.keys(SCREENS)) {
    $(each).hidden = each !== name;
    document.querySelector(`nav a[href="#${each}"]`).setAttribute("aria-current", each === name && "page");
  }
  SCREENS[name].update(state);
  if (screenChanged(name)) {
    scrollTo(0, 0);
    SCREENS[name].enter();
  }
  if (live.link === "up") outbox.flush();
}

// The token is a cookie by now, and need not stay in the history or in a screenshot.
history.replaceState(null, "", location.pathname + location.hash);
addEventListener("hashchange", () => live.state && render(live.state));
onChange(render);
poll();
