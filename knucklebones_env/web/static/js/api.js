// The server, which knows the rules. The page only draws what it is told.

import { waitFor } from "./waiting.js";

export const RETRY = 1500; // milliseconds
const GATEWAY = [502, 503, 504]; // what a proxy says when the server behind it is down
const listeners = { return: [], answer: [] };
let down = false;
let probe;

/** `listener` is called whenever the server answers again after a silence. */
export const onReturn = (listener) => listeners.return.push(listener);

/** `listener(route)` is called whenever a request succeeds. A route is the last part of its path. */
export const onAnswer = (listener) => listeners.answer.push(listener);

/** Requests of which only the latest matters. */
export class Latest {
  /** Cancels the requests so far, and gives the signal for the next. */
  next() {
    this.cancel();
    this.controller = new AbortController();
    return this.controller.signal;
  }

  cancel() {
    this.controller?.abort();
  }
}

/**
 * GET, or with a body POST. An error has the `route`, and a `status` that is 0 if the server is out
 * of reach. A call that `signal` cancels never settles, so nothing that awaits it goes on.
 */
export async function call(path, body, signal) {
  const route = path.split("/").at(-1);
  const refused = (message, status) => Object.assign(new Error(message), { status, route });
  const headers = { "content-type": "application/json" };
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  const done = waitFor(route);
  const response = await fetch(`api/${path}`, { ...request, signal }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  done();
  if (signal?.aborted) return new Promise(() => {});
  clearTimeout(probe);
  if (!response || GATEWAY.includes(response.status)) {
    down = true;
    probe = setTimeout(() => attempt("setup"), RETRY);
    throw refused("The server does not answer. Start `knucklebones serve` again, and the page will go on.", 0);
  }
  if (down) {
    down = false;
    // Once the caller has had this answer, which a listener might otherwise cancel or undo.
    for (const listener of listeners.return) setTimeout(listener);
  }
  if (!response.ok || !answer) {
    throw refused(answer?.error ?? `The server failed (${response.status}). Its terminal has the cause.`, response.status);
  }
  for (const listener of listeners.answer) listener(route);
  return answer;
}

/** As `call`, but an error is returned. */
export const attempt = (...request) => call(...request).catch((error) => error);

/** Resolves once `rules`, which have no judge now, have one. It never settles if `signal` cancels it. */
export async function judgeMade(rules, signal) {
  do await new Promise((resolve) => setTimeout(resolve, RETRY));
  while (!signal.aborted && (document.hidden || !(await attempt("agents", { rules }, signal)).coach));
  if (signal.aborted) await new Promise(() => {});
}

/** Has the server take up a game where its record stops. */
export const reopen = ({ record, agents, seed }, signal) => call("records", { record, agents, seed }, signal);

/** Calls one of a game's routes, and reopens the game first if the server has forgotten it. */
export async function callGame(game, route, body, signal) {
  try {
    return await call(`games/${game.id}/${route}`, body, signal);
  } catch (error) {
    // 409: the server made a move whose answer never arrived, so it is ahead of the page.
    if (![404, 409].includes(error.status)) throw error;
    game.id = (await reopen(game, signal)).id;
    return call(`games/${game.id}/${route}`, body, signal);
  }
}
