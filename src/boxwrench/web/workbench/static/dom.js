// Elements are built from nodes and strings, never from markup, so a user's text stays text.

export const $ = (id) => document.getElementById(id);

const present = (children) => children.flat(2).filter((child) => child || child === 0);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

/** `h("p.muted", {title}, "text", child)`. Empty children are left out. */
export function h(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = build(document.createElement(name), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace an element's children. Focus returns to the control with the same `data-key`. */
export function fill(element, ...children) {
  const controls = () => [...element.querySelectorAll("[data-key]")];
  const place = controls().indexOf(document.activeElement);
  const key = document.activeElement?.dataset?.key;
  element.replaceChildren(...present(children));
  if (place < 0) return;
  const now = controls();
  (now.find((each) => each.dataset.key === key) ?? now[place] ?? now.at(-1))?.focus({ preventScroll: true });
}

/** Give a select these `[value, text]` options, unless it has them. Its choice stays. */
export function setOptions(select, options) {
  const signature = JSON.stringify(options);
  if (select.signature === signature) return;
  const chosen = select.value;
  select.signature = signature;
  fill(select, options.map(([value, text]) => h("option", { value }, text)));
  if (options.some(([value]) => value === chosen)) select.value = chosen;
}

/** A user's name within a sentence. It keeps its direction to itself, and may wrap after a _. */
export const named = (name) =>
  h("bdi", null, String(name).split(/(?<=_)/).map((part, place) => [place > 0 && h("wbr"), part]));

export const count = (number, noun = "") =>
  `${number.toLocaleString("en")} ${noun}${noun && number !== 1 ? "s" : ""}`.trim();

export function percent(share, digits = 0) {
  const least = 10 ** -digits;
  return share > 0 && 100 * share < least / 2 ? `<${least}%` : `${(100 * share).toFixed(digits)}%`;
}

export const shortened = (text, most) =>
  text.length > most ? `${[...text].slice(0, most).join("")}…` : text;

export const NONE = "(none)";
export const labelText = (names) => names.join(" | ") || NONE;

let toastTimer;

/** A passing word that needs no answer. */
export function toast(...message) {
  fill($("toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill($("toast")), 4000);
}

/** A message that stays until it is dismissed. `action` is `[its name, a function]`. */
export function notice(message, action, kind = "fault") {
  const button = (name, act) => h("button", { onclick: () => (box.remove(), act?.()) }, name);
  const box = h(`div.alert.${kind}`, null, h("p", null, message), action && button(...action), button("Dismiss"));
  $("notices").append(box);
}
