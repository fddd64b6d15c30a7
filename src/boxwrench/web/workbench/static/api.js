// Talking to the server, and what it last said of the project.

const POLL_MS = 700;
const PATIENCE_MS = 30_000;

/** The server understood, and said no. */
export class Refusal extends Error {}

/** `link` is "up", "down", or "locked" if another server has taken this one's place. */
export const live = { state: null, link: "up" };

const listeners = [];
export const onChange = (listener) => listeners.push(listener);
export const announce = () => live.state && listeners.forEach((listener) => listener(live.state));

function lost(link) {
  live.link = link;
  announce();
  return new Error("The server does not answer.");
}

export async function api(path, body) {
  let response, answer;
  try {
    response = await fetch(`/api/${path}`, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: { "Content-Type": "application/json", "X-Project": live.state?.project ?? "" },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    answer = await response.json().catch((error) => {
      if (response.ok) throw error;
    });
  } catch {
    throw lost("down");
  }
  if (response.status === 403) throw lost("locked");
  if (!response.ok) throw new Refusal(answer?.error ?? "The server failed. Its terminal says why.");
  return answer;
}

/** Add, change or remove a rule. Gives the reason if that failed. */
export const editRules = (change) =>
  api("rules", change).then(({ problem }) => problem, ({ message }) => message);

let asked = 0;

export async function refresh() {
  const turn = ++asked;
  const state = await api("state").catch(() => null);
  if (!state || turn !== asked) return;
  Object.assign(live, { state, link: "up" });
  announce();
}

export async function poll() {
  await refresh();
  setTimeout(poll, POLL_MS);
}

/** `load`, run one call at a time. Of the calls that arrive meanwhile, one runs afterwards. */
export function coalesced(load) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await load(() => wanted);
      }
    } finally {
      running = false;
    }
  };
}

/** A function of a value that tells whether it differs from the last one. */
export function watcher() {
  let last;
  return (...values) => last !== (last = JSON.stringify(values));
}
