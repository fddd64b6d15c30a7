// Choosing a row's classes: number keys for up to nine, and type-ahead for all.

import { api, live, refresh } from "./api.js";
import { NONE, fill, h, named, percent, toast } from "./dom.js";

const KEYS = 9;

const folded = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[_\s]+/g, " ").toLowerCase().trim();

/** Lower is better: the whole name, its start, the starts of its words, anywhere. Or null. */
function rank(name, typed) {
  const plain = folded(name);
  const parts = typed.split(" ");
  if (!parts.every((part) => plain.includes(part))) return null;
  if (plain.startsWith(typed)) return plain === typed ? 0 : 1;
  return parts.every((part) => ` ${plain}`.includes(` ${part}`)) ? 2 : 3;
}

export class Picker {
  likeliest = new Map();
  chosen = new Set();
  active = -1;

  /** `onPick` gets the names, and none for `(none)`. */
  constructor(root, onPick) {
    this.onPick = onPick;
    this.list = h("div.options", { id: `${root.id}-options`, role: "listbox", "aria-label": "Classes", tabindex: -1 });
    this.input = h("input", {
      role: "combobox", "aria-label": "Class", "aria-controls": this.list.id, "aria-expanded": "true",
      "aria-autocomplete": "list", autocomplete: "off", spellcheck: "false", dir: "auto", maxlength: 200,
      oninput: () => this.render(this.isSure() ? 0 : -1),
      onkeydown: (event) => this.press(event),
    });
    this.done = h("button.primary", { onclick: () => this.finish() });
    this.hint = h("p.muted.hint");
    root.classList.add("picker");
    root.append(h("div.line", null, this.input, this.done), this.hint, this.list);
  }

  /** Start on a row. `likeliest` holds `[name, probability]`, and `names` are ticked. */
  reset(likeliest = [], names = []) {
    this.likeliest = new Map(likeliest);
    this.chosen = new Set(live.state.several ? names : []);
    this.input.value = "";
    this.render(-1);
    this.list.scrollTop = 0;
  }

  /** With nothing typed. Few classes keep their keys from text to text, which fingers learn. */
  keyed() {
    const names = live.state.classes.map(({ name }) => name);
    const proper = names.filter((name) => name !== NONE);
    if (proper.length && proper.every((name) => /^\d$/.test(name))) {
      return [...proper.map((name) => ({ name, key: name })), { name: NONE }];
    }
    const none = { name: NONE, key: "0" };
    const likely = [...this.likeliest.keys()].filter((name) => proper.includes(name));
    const asAdded = [...live.state.classes].sort((a, b) => a.order - b.order).map(({ name }) => name);
    const first = proper.length <= KEYS ? asAdded.filter((name) => name !== NONE) : likely.slice(0, KEYS);
    return [
      ...first.map((name, place) => ({ name, key: String(place + 1) })),
      ...(first.length ? [none] : []),
      ...proper.filter((name) => !first.includes(name)).map((name) => ({ name, rest: true })),
      ...(first.length ? [] : [{ ...none, rest: true }]),
    ];
  }

  matching(typed) {
    const chance = (name) => this.likeliest.get(name) ?? 0;
    const found = [...new Set([...live.state.classes.map(({ name }) => name), NONE])]
      .map((name) => ({ name, rank: rank(name, folded(typed)) }))
      .filter((option) => option.rank !== null)
      .sort((a, b) => a.rank - b.rank || chance(b.name) - chance(a.name));
    return found[0]?.rank === 0 ? found : [...found, { name: typed, isNew: true }];
  }

  /** Whether Enter takes the first option at once. A slip of the finger must not add a class. */
  isSure() {
    const typed = this.input.value.trim();
    return Boolean(typed) && !(this.matching(typed)[0].isNew && live.state.classes.length);
  }

  render(active = this.active) {
    const { classes, several } = live.state;
    const typed = this.input.value.trim();
    const about = new Map(classes.map(({ name, description }) => [name, description]));
    this.options = typed ? this.matching(typed) : this.keyed();
    this.active = Math.min(active, this.options.length - 1);
    const best = [...this.likeliest.keys()][0];
    fill(this.list, this.options.map((option, place) => {
      const { name, key, isNew, rest } = option;
      const chance = this.likeliest.get(name);
      const looks = [place === this.active && "active", name === best && "best", rest && "rest", isNew && "new"];
      return h(["div.option", ...looks.filter(Boolean)].join("."), {
        id: `${this.list.id}-${place}`, role: "option", title: about.get(name) || null,
        "aria-selected": String(several ? this.chosen.has(name) : place === this.active),
        "aria-keyshortcuts": key, onclick: () => this.take(option),
      },
      key && h("kbd", { "aria-hidden": "true" }, key),
      h("span.name", null, isNew ? ["Add the class “", named(name), "”"] : named(name)),
      chance >= 0.01 && h("span.chance", null, percent(chance)));
    }));
    this.list.classList.toggle("typed", Boolean(typed));
    this.list.setAttribute("aria-multiselectable", several);
    this.input.setAttribute("aria-activedescendant", this.list.children[this.active]?.id ?? "");
    this.list.children[this.active]?.scrollIntoView({ block: "nearest" });
    this.input.placeholder = classes.length ? "Type to find a class, or to add one" : "Type the name of your first class";
    this.done.hidden = !several;
    this.done.disabled = !this.chosen.size;
    fill(this.done, "Save label ", h("kbd", { "aria-hidden": "true" }, "↵"));
    fill(this.hint, this.advice(classes, several));
  }

  advice(classes, several) {
    if (classes.length && this.options[0].isNew) {
      return `No class has this name. Press Enter ${this.active < 0 ? "twice" : "again"} to add it.`;
    }
    if (this.chosen.size) return [...this.chosen].map((name) => h("span.chip.given", null, named(name)));
    if (!classes.length) return "No classes yet. Read the text, type a name for its kind, and press Enter.";
    if (this.input.value) return "Enter takes the highlighted class. The arrow keys move to another.";
    if (several) return "Tick every class that applies, then press Enter. Press 0 if none does.";
    return this.options.some(({ key }) => key === "1")
      ? "Press a number, or type a few letters and press Enter."
      : "Type a few letters of any word in the name, and press Enter. Press 0 for no class.";
  }

  press(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const keyed = !this.input.value && this.options.find(({ key }) => key === event.key);
    if (step) this.render(Math.max(this.active + step, -1));
    else if (event.key === "Escape" && (this.input.value || this.active >= 0)) this.clear();
    else if (!keyed && event.key !== "Enter") return;
    else if (event.repeat) toast("A key that is held down labels one text only.");
    else if (keyed || this.active >= 0) this.take(keyed || this.options[this.active]);
    else if (this.input.value.trim()) this.render(0);
    else if (this.chosen.size) this.finish();
    event.preventDefault();
  }

  clear() {
    this.input.value = "";
    this.render(-1);
  }

  async take({ name, isNew }) {
    this.input.focus({ preventScroll: true });
    if (this.adding) return toast("That key did nothing: the new class is still being added.");
    if (isNew && !(await this.addClass(name))) return;
    if (name === NONE) return this.onPick([]);
    if (!live.state.several) return this.onPick([name]);
    if (!this.chosen.delete(name)) this.chosen.add(name);
    this.clear();
  }

  /** Meanwhile the keys are off, as the row that gets this class must not change. */
  async addClass(name) {
    this.adding = true;
    try {
      await api("classes", { name });
      await refresh();
      toast("Added the class ", named(name), ".");
      return true;
    } catch (error) {
      toast(`No class was added. ${error.message}`);
      return false;
    } finally {
      this.adding = false;
    }
  }

  finish() {
    this.input.focus({ preventScroll: true });
    this.onPick([...this.chosen]);
  }
}
