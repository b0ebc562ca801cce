// The server, which knows the rules. The page only draws what it is told.

export const RETRY = 1500; // milliseconds
const GATEWAY = [502, 503, 504]; // what a proxy says when the server behind it is down
const listeners = [];
let down = false;
let probe;

class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** `listener` is called whenever the server answers again after a silence. */
export const onReturn = (listener) => listeners.push(listener);

/** GET, or with a body POST. An error's `status` is 0 if the server is out of reach. */
export async function call(path, body) {
  const headers = { "content-type": "application/json" };
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  const response = await fetch(`api/${path}`, request).catch(() => null);
  clearTimeout(probe);
  if (!response || GATEWAY.includes(response.status)) {
    down = true;
    probe = setTimeout(() => call("setup").catch(() => {}), RETRY);
    throw new Refused("The server does not answer. Start `knucklebones serve` again, and the page will go on.", 0);
  }
  if (down) {
    down = false;
    for (const listener of listeners) listener();
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const fallback = `The server failed (${response.status}). Its terminal has the cause.`;
  throw new Refused(answer?.error ?? fallback, response.status);
}

/** As `call`, but an error is returned. */
export const attempt = (path, body) => call(path, body).catch((error) => error);

/** Has the server take up a game where its record stops. */
export const reopen = ({ record, agents, seed }) => call("records", { record, agents, seed });

/** Calls one of a game's routes, and reopens the game first if the server has forgotten it. */
export async function callGame(game, route, body) {
  try {
    return await call(`games/${game.id}/${route}`, body);
  } catch (error) {
    // 409: the server made a move whose answer never arrived, so it is ahead of the page.
    if (![404, 409].includes(error.status)) throw error;
    game.id = (await reopen(game)).id;
    return call(`games/${game.id}/${route}`, body);
  }
}
